import numpy as np
import pytest
import torch

from railapp.analyses.surrogate.dataset import Reference, Run, as_identified, plan, with_noise
from railapp.analyses.surrogate.model import Surrogate
from railapp.analyses.surrogate.pairing import outputs_of, pair_passages
from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.analyses.surrogate.settings import TestCase as Errors
from railapp.errors import Cancelled, InputError
from railapp.learning import intervals
from railapp.learning.alarm import watch
from railapp.learning.metrics import score
from railapp.learning.oscillators import Oscillators, basis_of
from railapp.learning.trainer import History
from railapp.mechanics.modes import Modes
from railapp.model import Train, library
from railapp.project import Project
from railapp.project.file import open_project, save_project
from railapp.readers.loggers import Options, read_record
from railapp.results import Column, Progress, Table
from railapp.study import Study
from railapp.study.file import load_study, save_study
from tests.support import girder, shared, signal

SMALL = {"speeds_kmh": [70, 80, 90, 100], "cars": [2, 3], "sampling_hz": [100], "held_out": 3, "epochs": 4}
TRAINS = ["ICE-2-cars", "ICE-3-cars"]
SPEEDS = [71.3, 96.0, 84.2, 77.7, 99.1, 90.4, 74.9, 87.6, 93.3, 80.8, 82.0, 95.1]


@pytest.fixture(scope="module")
def learned():
    return Project(study=girder(crossing=None, surrogate=SMALL)).run("surrogate")


def logged(runs, stiffness=1.0):
    """A logger's record of the passages, in mm and g with offsets and noise, and when each train entered."""
    study, rng, parts, entries = girder(), np.random.default_rng(5), [], []
    keys = ("bending_stiffness_Nm2", "shear_stiffness_N")
    bridge = study.bridge.changed(**{key: stiffness * getattr(study.bridge, key)[0] for key in keys})
    reference = Reference(SurrogateSettings(), bridge, study.track, None)
    for run in runs:
        parts.append(np.zeros((int(rng.integers(600, 900)), 2)))
        entries.append(sum(map(len, parts)) / 100)
        passage = run.passage(32, True)
        passage = type(passage)(passage.train, passage.motion, 100, passage.duration_s + 6, True)
        parts.append(reference._simulator.run(passage).sensors.samples.T)
    values = np.vstack([*parts, np.zeros((600, 2))])
    values += rng.normal(0, [1e-5, 5e-4], values.shape)
    columns = (
        Column.of("time", "s", np.arange(len(values)) / 100, digits=9),
        Column.of("mid_disp", "mm", 1e3 * values[:, 0] + 7),
        Column.of("mid_acc", "g", values[:, 1] / 9.80665 + 1),
    )
    return Table(title="log", columns=columns, printed=False), entries


def runs_at(speeds):
    return [Run(library.find(TRAINS[index % 2]), speed, 100) for index, speed in enumerate(speeds)]


@pytest.fixture(scope="module")
def log():
    return logged(runs_at(SPEEDS))


@pytest.fixture(scope="module")
def measured(log):
    """No bridge is described: only the span is known."""
    settings = {"records": "log", "trains": TRAINS, "spans_m": 32, "epochs": 4}
    return Project(study=Study.parse({"surrogate": settings, "records": {"log": log[0]}})).run("surrogate")


def test_the_basis_transforms_match_quadrature():
    network = Oscillators.holding({"basis": basis_of((8.0, 5.0), False), "sleeper_m": 0.0})
    kappa = np.array([0, 0.3, np.pi / 8, 7.0])
    shapes = network.shapes(torch.tensor(kappa)).numpy()
    for index, (start, length, _, count, cosine) in enumerate(network.basis.tolist()):
        x = np.linspace(0, length, 4001)
        wave = (np.cos if cosine else np.sin)(count * np.pi * x / length)
        exact = np.trapezoid(wave * np.exp(-1j * np.outer(kappa, x + start)), x)
        np.testing.assert_allclose(shapes[:, index], exact, atol=1e-4)


def test_it_finds_the_bridges_own_mode_under_moving_forces():
    study = girder(crossing=None, surrogate=SMALL | {"model": "moving-forces", "epochs": 7})
    result = Project(study=study).run("surrogate").results["surrogate"]
    frequency, damping = (column.values[0] for column in result.tables["oscillators"].columns)
    assert frequency == pytest.approx(Modes(study.bridge, 1).frequencies_hz[0], rel=2e-3)
    assert damping == pytest.approx(2, abs=0.1)


def test_it_is_the_default_and_predicts_held_out_coupled_passages(learned):
    summary = learned.results["surrogate"].summary
    assert summary["acceleration_lowest_pearson"] > 0.99 > 0.8 > summary["linear_acceleration_pearson"]
    assert summary["displacement_apve_percent"] < 0.3
    low, true, high = (
        signal(learned.results["surrogate"], f"acceleration {name}", "histories")
        for name in ("predicted, low", "simulated", "predicted, high")
    )
    assert 0.5 < np.mean((low <= true) & (true <= high)) < 1


def test_a_saved_model_predicts_the_same_and_a_resumed_training_ends_the_same(learned, tmp_path):
    save_project(learned, tmp_path / "a.railapp")
    result = open_project(tmp_path / "a.railapp").results["surrogate"]
    (again,) = Surrogate.from_result(result).predict(plan(learned.study.surrogate, ()).test[:1])
    np.testing.assert_allclose(again[:, 1], signal(result, "acceleration predicted", "histories"), atol=1e-12)
    saved, fresh = [], Project(study=learned.study)
    stopping = Progress(on_checkpoint=lambda made: (saved.append(made), len(saved) == 2 and stopping.cancel()))
    with pytest.raises(Cancelled):
        fresh.run("surrogate", stopping)
    resumed = fresh.run("surrogate", Progress(resume_from=saved[-1])).results["surrogate"]
    np.testing.assert_allclose(resumed.arrays["weights"].load(), result.arrays["weights"].load(), atol=1e-12)


def test_outside_its_training_the_simulator_gives_the_peaks(learned):
    study = learned.study.changed(prediction={"train": "ICE-2-cars", "speed_kmh": 250})
    result = learned.with_study(study).run("prediction").results["prediction"]
    assert result.summary["peaks"] == "simulated"
    assert result.summary["acceleration_peak_m_s2"] == abs(signal(result, "acceleration simulated", "histories")).max()


def test_intervals_follow_an_error_that_grows_with_speed():
    rng, speeds = np.random.default_rng(0), np.linspace(20, 100, 12)
    cases = [intervals.Case(np.sin(np.arange(2000.0))[:, None], 100, speed) for speed in speeds]
    laws = intervals.fit(cases, [case.predicted + rng.normal(0, case.speed / 1e3, (2000, 1)) for case in cases])
    for case in (cases[1], cases[-2]):
        assert intervals.half_widths(laws, case).mean() == pytest.approx(1.645 * case.speed / 1e3, rel=0.08)


def test_passages_are_paired_with_their_trains_speeds_and_times(measured, log):
    found = measured.results["surrogate"].tables["found"]
    assert list(found["train"].texts) == TRAINS * 6
    np.testing.assert_allclose(found["speed"].values, SPEEDS, rtol=3e-3)
    np.testing.assert_allclose(found["time"].values, log[1], atol=0.03)


def test_it_learns_from_a_record_without_a_bridge(measured):
    study = measured.study.changed(prediction={"train": "ICE-5-cars", "speed_kmh": 88})
    result = measured.with_study(study).run("prediction").results["prediction"]
    reference = Reference(SurrogateSettings(), girder().bridge, girder().track, None)
    (true,) = reference.simulate([Run(library.ice(5), 88, 100)], True, Progress())
    assert measured.results["surrogate"].summary["acceleration_lowest_pearson"] > 0.98
    assert result.summary["acceleration_peak_m_s2"] == pytest.approx(abs(true[:, 1]).max(), rel=0.08)
    assert score(signal(result, "mid_disp predicted", "histories"), true[:, 0]).pearson > 0.999


def test_without_a_model_an_extrapolation_is_marked_everywhere_and_with_one_it_is_simulated(measured):
    study = measured.study.changed(prediction={"train": "ICE-2-cars", "speed_kmh": 200})
    result = measured.with_study(study).run("prediction").results["prediction"]
    assert all("extrapolated" in column.name for table in result.tables.values() for column in table.columns[1:])
    assert all(curve.label == "extrapolated" for figure in result.figures for curve in figure.curves)
    assert all("extrapolated" in value.name for value in result.headlines if value.unit)
    study = study.changed(bridge=girder().bridge, sensors=girder().sensors, surrogate=study.surrogate.changed(epochs=1))
    assert Project(study=study).run("surrogate").run("prediction").results["prediction"].summary["peaks"] == "simulated"


def test_a_study_with_records_is_exported_and_read_back(measured, tmp_path):
    save_study(measured.study, tmp_path / "a.toml")
    assert load_study(tmp_path / "a.toml").fingerprint("surrogate") == measured.study.fingerprint("surrogate")


def test_a_study_names_a_file_or_lists_it_under_imports(tmp_path):
    (tmp_path / "a.csv").write_text("time [s],e\n0,1\n1,2\n")
    text = '[[imports]]\nfile = "a.csv"\nname = "b"\nchannels = [{column = "e", unit = "mm"}]\n'
    (tmp_path / "a.toml").write_text(text + '[surrogate]\nrecords = ["a.csv", "b"]\n')
    assert {name: table["e"].unit for name, table in load_study(tmp_path / "a.toml").records.items()} == {
        "a.csv": "",
        "b": "mm",
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trains": ["HSLM-A1"]}, "no listed train fits"),
        ({"trains": []}, "name the trains"),
        ({"channels": ["mid_acc"]}, "accelerations alone"),
        ({"channels": ["mid_dsp"]}, 'did you mean "mid_disp"'),
        ({"pairing": "in-order"}, "2 entries for 12 passages"),
        ({"spans_m": []}, "give the spans"),
        ({"records": ["other"]}, "has not been imported"),
    ],
)
def test_records_that_cannot_be_paired_are_refused_with_the_cause(measured, changes, message):
    with pytest.raises(InputError, match=message):
        Project(study=measured.study.changed(surrogate=measured.study.surrogate.changed(**changes))).run("surrogate")


def test_runs_of_another_program_need_no_static_channel():
    runs, study = runs_at(SPEEDS[:8]), girder()
    responses = Reference(SurrogateSettings(), study.bridge, study.track, None).simulate(runs, False, Progress())
    records = {
        f"run {n}": Table(
            title="run", columns=(Column.of("time", "s", np.arange(len(y)) / 100), Column.of("a", "m/s2", y[:, 1]))
        )
        for n, y in enumerate(responses)
    }
    settings = {"records": list(records), "pairing": "whole-records", "trains": TRAINS * 4, "speeds_kmh": SPEEDS[:8]}
    study = Study.parse({"surrogate": settings | {"spans_m": 32, "epochs": 3}, "records": records})
    assert Project(study=study).run("surrogate").results["surrogate"].summary["acceleration_pearson"] > 0.99


def test_one_lerelva_passage_gives_its_speed_and_a_fit_that_is_not_called_a_prediction():
    channels = [{"column": "Mod8/ai0", "sensor": "stringer", "unit": "m/m"}]
    record = read_record(
        shared("data/loggers/lerelva_rail/1603161045.txt"), Options.parse({"channels": channels})
    ).table
    positions = np.cumsum([0, 2.5, 14, 2.5, 5.125, 2.55, 13.975, 2.5]).tolist()
    train = Train(name="NSB 92", positions_m=positions, loads_N=[9.5 * 9810] * 4 + [14.575 * 9810] * 4)
    (found,) = pair_passages(
        {"a": record}, outputs_of({"a": record}, ()), [train], (), "identify", 3, [4.17], Progress()
    )
    assert found.run.speed_kmh / 3.6 == pytest.approx(20.97, abs=0.15)
    settings = {"records": "a", "trains": "NSB 92", "spans_m": 4.17, "epochs": 2}
    study = Study.parse({"trains": [train], "surrogate": settings, "records": {"a": record}})
    result = Project(study=study).run("surrogate").results["surrogate"]
    assert result.summary["fitted_strain_pearson"] > 0.98
    assert all(list(figure.series(result.tables)) for figure in result.figures)
    assert "strain_pearson" not in result.summary
    assert any("Nothing is validated" in verdict.text for verdict in result.verdicts)


def test_monitoring_flags_a_measured_loss_and_measures_it(measured):
    records = {"sound": logged(runs_at(SPEEDS[1:10]))[0], "weak": logged(runs_at(SPEEDS[2:7]), 0.94)[0]}
    study = measured.study.changed(
        records=measured.study.records | records, monitoring={"records": list(records), "baseline_passages": 8}
    )
    result = measured.with_study(study).run("monitoring").results["monitoring"]
    assert result.summary["alarm_passage"] == 12
    for name in ("frequency", "amplitude"):
        np.testing.assert_allclose(signal(result, f"stiffness from {name}", "passages"), [100] * 9 + [94] * 5, atol=1.5)


def test_the_alarm_ignores_one_wild_value_and_keeps_its_false_alarm_rate():
    values = 100 + np.random.default_rng(1).normal(0, 2, (60, 1020))
    assert sum(watch(row, 20, 5).first is not None for row in values[:12]) <= 1
    quiet = np.r_[100 + 0.1 * np.sin(np.arange(30)), 50, 100, 100, 100, 95, 95, 95]
    assert watch(quiet, 20, 5).first == 36


def test_identification_errors_stay_within_their_bounds():
    run = Run(library.ice(4), 50, 150)
    (behind, loads), (seen, weighed) = (
        run.train.axles(),
        as_identified(run, Errors(spacing_error_percent=5)).train.axles(),
    )
    assert 0.02 < np.abs(np.diff(seen) / np.diff(behind) - 1).max() <= 0.05
    np.testing.assert_array_equal(weighed, loads)
    assert with_noise(np.ones((9999, 1)), 5, np.random.default_rng(0)).std() == pytest.approx(0.05, rel=0.05)


def test_training_stalls_only_when_both_losses_do():
    flat, falling = [1, 1, 0.99, 1.2], [1, 0.5, 0.2, 0.1]
    assert History(flat, flat).stalled(3)
    assert not any(History(*losses).stalled(3) for losses in ((falling, flat), (flat, falling), (flat[:3], flat[:3])))
