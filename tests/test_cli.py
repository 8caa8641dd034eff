import json
import re
import signal
import subprocess
import sys

import pytest

from railapp import selftest
from railapp.cli import main
from railapp.learning import trainer
from railapp.paths import DOCS
from railapp.project.file import open_project, save_project
from railapp.study.file import example, save_study
from tests.support import ROOT, TINY_SURROGATE, girder


def test_run_writes_the_report_and_a_project(tmp_path, capsys):
    out, project = tmp_path / "out", tmp_path / "a.railapp"
    assert main(["run", str(example("crossing")), "--out", str(out), "--save", str(project)]) == 0
    header = (out / "crossing" / "response.csv").read_text().splitlines()[0]
    assert header == "time [s],mid_disp [m],mid_acc [m/s2],quarter_strain [m/m]"
    summary = json.loads((out / "summary.json").read_text())
    assert summary["crossing"]["first_frequency_hz"] == pytest.approx(5.12, abs=0.005)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["crossing", "report.pdf", "summary.json"]

    assert main(["run", str(project), "--out", str(tmp_path / "again")]) == 0
    assert "crossing: up to date" in capsys.readouterr().err
    assert json.loads((tmp_path / "again" / "summary.json").read_text()) == summary

    assert main(["inspect", str(out / "crossing" / "response.csv")]) == 0
    channels = json.loads(capsys.readouterr().out)["channels"]
    peak = pytest.approx(summary["crossing"]["mid_disp_peak_m"], rel=1e-3)
    assert channels[0] == {"name": "mid_disp", "unit": "m", "samples": 3704, "step_s": 0.001, "peak": peak}
    assert len(channels) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ICE-8-cars", "HSLM-A11", 'crossing: there is no train "HSLM-A11"'),
        ("position_m = 8.0", "position_m = 80", "off the 32 m bridge"),
        ("[crossing]", "[prediction]\ntrain = 'ICE2'\nspeed_kmh = 9\n[crossing]", "no [surrogate] section"),
    ],
)
def test_bad_input_exits_2_with_one_line(old, new, cause, tmp_path, capsys):
    (path := tmp_path / "bad.toml").write_text(example("crossing").read_text().replace(old, new))
    assert main(["run", str(path), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line
    assert cause in line


def test_an_interrupted_training_goes_on(tmp_path, monkeypatch):
    save_study(girder(crossing=None, surrogate=TINY_SURROGATE | {"epochs": 6}), tmp_path / "a.toml")
    command, epochs, real = ["run", str(tmp_path / "a.toml"), "--out", str(tmp_path)], [], trainer.train

    def counted(task, schedule, progress, _):
        def on_epoch(history):
            epochs.append(len(history.training))
            if epochs == [1, 2]:
                signal.raise_signal(signal.SIGINT)

        return real(task, schedule, progress, on_epoch)

    monkeypatch.setattr(trainer, "train", counted)
    assert (main(command), main(command)) == (130, 0)
    assert epochs == [1, 2, 3, 4, 5, 6]


def test_a_model_moves_to_another_study(trained, tmp_path):
    save_project(trained.model_only(), tmp_path / "model.railapp")
    save_study(trained.study.changed(surrogate=None, crossing=None), tmp_path / "a.toml")
    arguments = ["--model", str(tmp_path / "model.railapp"), "--save", str(tmp_path / "b.railapp")]
    assert main(["run", str(tmp_path / "a.toml"), "--out", str(tmp_path), *arguments]) == 0
    moved = open_project(tmp_path / "b.railapp").results
    assert moved["surrogate"] == trained.results["surrogate"]
    assert moved["prediction"].summary == trained.results["prediction"].summary


def test_self_test_passes():
    subprocess.run([sys.executable, "-m", "railapp", "self-test"], check=True)


def test_self_test_fails_on_a_wrong_number(monkeypatch, capsys):
    monkeypatch.setattr(selftest, "ANALYSES", {})
    monkeypatch.setattr(selftest, "_window", lambda _: None)
    monkeypatch.setattr("railapp.mechanics.span.Span.simply_supported", lambda *_: 0.0)
    assert main(["self-test"]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_the_python_manual_runs(tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL))
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "report.pdf").exists()


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*build, "--target", tmp_path, ROOT], check=True)
    study = tmp_path / "railapp" / "resources" / "examples" / "crossing.toml"
    study.write_text(study.read_text().replace("ICE-8-cars", "ICE2").replace("coupled", "moving-forces"))
    script = f"""
import railapp.cli, railapp.paths
assert str(railapp.paths.RESOURCES).startswith({str(tmp_path)!r}) and (railapp.paths.DOCS / "window.md").exists()
raise SystemExit(railapp.cli.main(["run", {str(study)!r}, "--out", "out"]))"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "report.pdf").exists()


@pytest.mark.parametrize(("name", "cause"), [("a.toml", "ends in .railapp"), ("b.railapp", "would be lost")])
def test_save_destroys_neither_a_study_nor_a_trained_model(name, cause, trained, tmp_path, capsys):
    save_study(girder(), tmp_path / "a.toml")
    save_project(trained, tmp_path / "b.railapp")
    before = (tmp_path / name).read_bytes()
    assert main(["run", str(tmp_path / "a.toml"), "--out", str(tmp_path), "--save", str(tmp_path / name)]) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == before
