import csv
import json

import numpy as np
import pytest

from railapp.cli import main
from railapp.errors import InputError
from railapp.readers.impact_files import read_channels
from railapp.readers.impact_runs import WhichChannel, run_record
from railapp.study import run_analysis
from railapp.study.file import load_study, save_study
from tests.crash.runs import TITLE, csv_run, dyna_run, result_of, study_of, table, truth
from tests.support import shared

NAMES = {  # the channels of expected.csv, under the names that they have here
    "first curve: A8874": "A8874 Z-acceleration",
    "first curve: (unnamed)": "curve 1 Z-acceleration",
    "24NECKUP00P2MOZP (Nm)": "24NECKUP00P2MOZP",
}


def test_real_files_give_their_expected_values(capsys):
    listing = shared("data/crash/formats/expected.csv")
    rows = list(csv.DictReader(listing.read_text().splitlines()))
    rows = [row for row in rows if not row["file"].endswith(("binout", "curveplot_1"))]
    assert len(rows) == 13
    for row in rows:
        path, name = listing.parent / row["file"], NAMES.get(row["channel"], row["channel"])
        channels = {channel.name: channel for channel in read_channels(path)}
        assert main(["inspect", str(path)]) == 0
        printed = {channel["name"]: channel for channel in json.loads(capsys.readouterr().out)["channels"]}
        if row["rows"] == "0":
            assert channels == printed == {}
            continue
        time, values = channels[name].time, channels[name].values
        at = np.abs(values).argmax()
        expected = [float(row[key]) for key in ("rows", "first_time", "last_time", "signed_peak", "time_of_peak")]
        assert [len(values), time[0], time[-1], values[at], time[at]] == pytest.approx(expected, rel=1e-6, abs=1e-30)
        assert printed[name]["peak"] == abs(values[at])
        assert printed[name]["step_s"] == (1e-4 if "isomme" in row["file"] else None)


@pytest.mark.parametrize(("file", "cause"), [("sphere_plate/binout", "l2a"), ("helmet_r16/secforc", "only glstat")])
def test_other_databases_are_refused_with_a_way_out(file, cause):
    with pytest.raises(InputError, match=cause):
        read_channels(shared(f"data/crash/formats/mit/{file}"))


def test_bare_exponents_restarts_and_a_file_that_is_still_being_written(tmp_path):
    path = dyna_run(tmp_path, 12) / "nodout"
    whole = {channel.name: channel for channel in read_channels(path)}
    assert whole["node 7 y-disp"].values[0] == -7.6672e-110
    steps = path.read_text().removeprefix(TITLE).split("\n n o d a l")[1:]
    path.write_text(TITLE + "".join(f"\n n o d a l{step}" for step in steps[:50] + steps[40:])[:-30])
    again = {channel.name: channel for channel in read_channels(path)}
    assert again["node 7 x-vel"].values.tolist() == whole["node 7 x-vel"].values[:-1].tolist()


def test_parts_keep_their_own_energies(tmp_path):
    steps = (
        f"\n time ={t:13.4E}\n"
        + "".join(f" mat.#={part:5}   inten={t * part:13.4E}   kinen={-t:13.4E}\n\n" for part in (12, 3))
        for t in (0, 1, 2)
    )
    (tmp_path / "matsum").write_text(TITLE + "".join(steps))
    found = {channel.name: channel.values.tolist() for channel in read_channels(tmp_path)}
    assert (found["part 12 inten"], found["part 3 inten"]) == ([0, 12, 24], [0, 3, 6])


def test_a_second_node_is_asked_about_and_the_answer_carries_over(tmp_path):
    channels = read_channels(dyna_run(tmp_path, 12, nodes=(7, 8)))
    with pytest.raises(WhichChannel) as raised:
        run_record(channels, {})
    assert raised.value.choices == ["node 7 x-disp", "node 8 x-disp"]
    assert "node 8 x-vel" in run_record(channels, {"displacement": "Node 8 X-disp"}).title


def test_solver_folders_predict_the_run_between_them_and_export(tmp_path):
    runs = [{"file": dyna_run(tmp_path, speed)} for speed in (10, 14, 18)]
    study = study_of(tmp_path, [*runs, {"file": dyna_run(tmp_path, 16), "use": "test"}], unit_system="mm-ms-kg")
    summary = run_analysis(study, "crash").summary
    assert summary["stroke_m"] == pytest.approx(truth(16).stroke, rel=0.01)
    assert summary["energy_J"] == pytest.approx(0.95 * truth(16).energy.max(), rel=0.01)
    assert summary["force_curve_error_percent"] < 5
    save_study(study, tmp_path / "again.toml")
    assert run_analysis(load_study(tmp_path / "again.toml"), "crash").summary == summary
    assert main(["inspect", str(tmp_path / "again-run-1.csv")]) == 0


@pytest.mark.parametrize("system", ["m-s-kg", "mm-s-t", "mm-ms-g", "in-s-lbf"])
@pytest.mark.parametrize("only", [{}, dict.fromkeys(("displacement", "velocity", "energy"), "none")])
def test_a_wrong_unit_system_is_caught_and_the_right_one_named(tmp_path, system, only):
    with pytest.raises(InputError, match=r'v12: .*it balances with unit_system "mm-ms-kg"'):
        result_of(tmp_path, [{"file": dyna_run(tmp_path, 12), "speed_m_s": 12, **only}], unit_system=system)


@pytest.mark.parametrize(
    ("settings", "run", "cause"),
    [
        ({"unit_system": None}, {}, "no unit: set unit_system"),
        ({"mass_kg": None}, {}, "moving mass is required"),
        ({"mass_kg": 3030}, {}, "0.5 times the momentum lost"),
        ({}, {"speed_m_s": 43.2}, "12 m/s, not its stated speed"),
        ({}, {"velocity": "none"}, "speed_m_s is required"),
        ({}, {"force": "slave 3 force"}, 'did you mean "slave 3 . force"'),
        ({}, {"use": "test"}, "at least one must"),
        ({}, {"sped_m_s": 1}, r"crash.runs\[1\].sped_m_s: unknown key"),
    ],
)
def test_bad_runs_name_their_cause(tmp_path, settings, run, cause):
    with pytest.raises(InputError, match=cause):
        result_of(tmp_path, [{"file": dyna_run(tmp_path, 12), **run}], **{"unit_system": "mm-ms-kg"} | settings)


@pytest.mark.parametrize("with_velocity", [True, False])
def test_an_impulse_is_not_taken_for_a_force(tmp_path, with_velocity):
    run = truth(12)
    columns = {"time [s]": run.time, "force [N]": 1515 * (12 - run.velocity)}
    path = table(tmp_path / "a.csv", columns | ({"velocity [m/s]": run.velocity} if with_velocity else {}))
    with pytest.raises(InputError, match="holds an impulse"):
        result_of(tmp_path, [{"file": path, "speed_m_s": 12}])


def test_a_noisy_laboratory_channel_is_cut_to_the_impact(tmp_path):
    time = np.arange(6000) * 1e-4 - 0.1
    deceleration = -truth(14).at(time - 0.003)[2] / 1515 + np.random.default_rng(1).normal(0, 3, len(time))
    header = {
        "Channel code": "M0MBARCG0000ACXP",
        "Unit": "m/(s*s)",
        "Sampling interval": "0.0001",
        "Time of first sample": "-0.1",
        "Number of samples": "6000",
    }
    (tmp_path / "Channel").mkdir()
    (tmp_path / "test.mme").write_text("Data format edition number  :1.6\n")
    text = "".join(f"{key:28}:{value}\n" for key, value in header.items()) + "".join(f"{a:E}\n" for a in deceleration)
    (tmp_path / "Channel" / "test.001").write_text(text)
    result = result_of(tmp_path, [{"file": "test.mme", "speed_m_s": 14}])
    assert result.tables["runs"]["stroke"].values[0] == pytest.approx(1e3 * truth(14).stroke, rel=0.02)
    assert result.tables["run_1"]["time"].values[-1] < 0.1
    (tmp_path / "Channel" / "test.001").write_text(text[:-200])
    with pytest.raises(InputError, match="header says 6000"):
        read_channels(tmp_path)


def test_a_simulation_is_held_against_its_test(tmp_path):
    runs = [{"file": csv_run(tmp_path, speed), "speed_m_s": speed} for speed in (12, 16)]
    (tmp_path / "lab").mkdir()
    for scale, level in ((1.05, "pass"), (1.15, "fail")):
        test = {"file": csv_run(tmp_path / "lab", 16, scale), "speed_m_s": 16, "use": "test"}
        result = result_of(tmp_path, [*runs, test], speed_m_s=14)
        assert [v.level for v in result.verdicts if "10 % of the test lab/v16.csv" in v.text] == [level]
        assert "force_error_percent" not in result.summary  # a speed that was learned tests no prediction
    with pytest.raises(InputError, match="both at 16 m/s"):
        result_of(tmp_path, [*runs, test | {"use": "training"}])


def test_a_soft_first_stage_and_the_gap_after_it_belong_to_the_impact(tmp_path):
    time = np.arange(0, 0.3, 1e-4)
    force = 4e4 * ((time > 0.05) & (time < 0.08)) + 4e5 * ((time > 0.09) & (time < 0.125))
    path = table(tmp_path / "a.csv", {"time [s]": time, "crush force [N]": force})
    result = result_of(tmp_path, [{"file": path, "speed_m_s": 10}])
    between = 10 - 4e4 * 0.03 / 1515
    stroke = (10 + between) / 2 * 0.03 + between * 0.01 + 1515 * between**2 / 8e5
    assert result.tables["runs"]["stroke"].values[0] == pytest.approx(1e3 * stroke, rel=0.01)


@pytest.mark.parametrize(("mass", "warning"), [(1000, "unusually fast"), (2500, "does not stop")])
def test_a_wrong_mass_shows_even_where_there_is_only_a_force(tmp_path, mass, warning):
    result = result_of(tmp_path, [{"file": csv_run(tmp_path, 12), "speed_m_s": 12}], mass_kg=mass)
    assert any(warning in verdict.text for verdict in result.verdicts)


@pytest.mark.parametrize("separator", ",;\t")
def test_prepost_curves_take_their_quantity_from_the_title(tmp_path, separator):
    text = "Nodal History,X-velocity\nTime,A7,\n" + "".join(f"  {t}.0e-03,  {9 - t}.5,\n" for t in range(3))
    (tmp_path / "a.csv").write_text(text.replace(",", separator))
    (channel,) = read_channels(tmp_path / "a.csv")
    assert (channel.name, channel.quantity, channel.values.tolist()) == ("A7 X-velocity", "velocity", [9.5, 8.5, 7.5])


def test_a_long_contact_file_loses_no_line_between_its_pieces(tmp_path, monkeypatch):
    path = dyna_run(tmp_path, 12) / "rcforc"
    whole = [(channel.name, channel.values.tolist()) for channel in read_channels(path)]
    monkeypatch.setattr("railapp.readers.dyna._PIECE", 1000)
    assert [(channel.name, channel.values.tolist()) for channel in read_channels(path)] == whole
    assert 2 * len(whole[0][1]) == path.read_text().count(" time")
