import random
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

from railapp.errors import InputError
from railapp.project import container
from railapp.project.file import InUse, ProjectFile, open_project, save_project
from railapp.project.recovery import Autosave
from railapp.results import Progress
from tests.support import ROOT


@pytest.fixture
def path(tmp_path, simulated):
    save_project(simulated, tmp_path / "桥 one.railapp")
    return tmp_path / "桥 one.railapp"


def retitled(project, title):
    return project.with_study(project.study.changed(project={"title": title}))


def test_everything_comes_back(trained, tmp_path):
    bridge = trained.study.bridge.changed(support_stiffness_N_per_m=[1e9, float("inf")])
    for project in (trained, trained.with_study(trained.study.changed(bridge=bridge))):
        save_project(project, tmp_path / "a.railapp")
        opened = open_project(tmp_path / "a.railapp")
        assert opened == project
        for ours, theirs in zip(opened.blocks(), project.blocks(), strict=True):
            np.testing.assert_array_equal(ours.load(), theirs.load())


def test_a_file_of_format_1_opens_whole():
    project = open_project(ROOT / "tests" / "project" / "format_1.railapp")
    assert list(project.current_results()) == ["crossing", "surrogate", "prediction"]
    stored = project.results["prediction"].summary["displacement_peak_m"]
    assert project.run("prediction").results["prediction"].summary["displacement_peak_m"] == pytest.approx(stored, 1e-3)


def test_foreign_newer_and_cut_files_are_refused_by_name(path, tmp_path):
    (tmp_path / "text.railapp").write_text("hello")
    (tmp_path / "cut.railapp").write_bytes(path.read_bytes()[:50_000])
    with h5py.File(tmp_path / "other.railapp", "w") as file:
        file["x"] = 1
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = container.FORMAT_VERSION + 1
    causes = {
        "text": "not a RailApp",
        "other": "not a RailApp",
        "cut": "damaged",
        path.stem: "newer",
        "gone": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=rf"{name}\.railapp: .*{cause}"):
            open_project(tmp_path / f"{name}.railapp")


def test_a_changed_byte_never_changes_the_project(path, simulated):
    data, rng, refused = path.read_bytes(), random.Random(1), 0
    for place in [*rng.sample(range(12_000), 40), *rng.sample(range(len(data)), 20)]:
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x5A]) + data[place + 1 :])
        try:
            assert open_project(path) == simulated
        except InputError:
            refused += 1
    assert refused > 40


SAVE = """
import sys
from railapp.project.file import open_project, save_project
project = open_project(sys.argv[1])
project = project.with_study(project.study.changed(project={"title": "new"}))
"""


def test_a_kill_during_a_save_leaves_a_whole_file(path, simulated):
    script = SAVE + "print(flush=True)\nwhile True: save_project(project, sys.argv[1])"
    for delay in (0.004, 0.05, 0.13):
        with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            time.sleep(delay)
            saver.kill()
        assert open_project(path) in (simulated, retitled(simulated, "new"))
    save_project(simulated, path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files with setrlimit")
@pytest.mark.parametrize("room", [100, 30_000, -10])
def test_a_full_disk_leaves_the_old_file(path, room):
    before, limit = path.read_bytes(), room if room > 0 else path.stat().st_size - 2000
    script = SAVE + f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))\n"
    done = subprocess.run(
        [sys.executable, "-c", script + "save_project(project, sys.argv[1])", path],
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].endswith("one.railapp: File too large")
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_second_window_cannot_write(path, simulated):
    with ProjectFile(path), pytest.raises(InUse):
        save_project(retitled(simulated, "second"), path)
    assert open_project(path) == simulated


def test_a_save_from_another_computer_is_not_overwritten(path, simulated, tmp_path, monkeypatch):
    with ProjectFile(path) as file:
        file.save(file.open())
        monkeypatch.setenv("RAILAPP_HOME", str(tmp_path / "elsewhere"))
        save_project(retitled(simulated, "theirs"), path)
        with pytest.raises(InputError, match="someone else has saved"):
            file.save(retitled(simulated, "mine"))
    assert open_project(path).study.project.title == "theirs"


def test_data_read_on_demand_follows_save_as(path, simulated, tmp_path):
    lazy, _ = container.read(path, Progress(), kept_bytes=0)
    save_project(lazy, tmp_path / "copy.railapp")
    path.unlink()
    for ours, theirs in zip(lazy.blocks(), simulated.blocks(), strict=True):
        np.testing.assert_array_equal(ours.load(), theirs.load())


def test_autosave_keeps_only_what_the_file_lacks(path, simulated, trained):
    autosave = Autosave.new()
    with ProjectFile(path) as file:
        file.open()
        autosave.write(trained, file)
    assert len(list(autosave.folder.glob("*.npy"))) == len(set(trained.blocks()) - set(simulated.blocks()))
    assert Autosave.abandoned() is None  # its window is still open
    autosave.release()
    found = Autosave.abandoned()
    assert found.recover() == (trained, path)
    path.unlink()
    project, _ = found.recover()
    assert (project.study, list(project.results)) == (trained.study, ["surrogate", "prediction"])
    assert found.lost == ["crossing"]
    found.discard()
    assert Autosave.abandoned() is None
