from dataclasses import replace

import numpy as np
import pytest

from railapp.analyses.crash import CrashSettings, selection
from railapp.analyses.crash.campaign import gather
from railapp.analyses.crash.history import History, integral
from railapp.analyses.crash.predictors import learn_force_law
from railapp.analyses.crash.selection import PLAIN, Trial, improved_fit, train, trial
from railapp.errors import Cancelled
from railapp.results import Progress
from railapp.study import Study, run_analysis
from tests.crash.runs import TROLLEY, study_of, truth
from tests.support import shared


def predict(**settings):
    return run_analysis(Study.parse({"crash": {"predictor": "force-law", **settings}}), "crash")


@pytest.fixture(scope="module")
def default():
    return predict(predictor="auto")


def test_the_default_has_at_most_half_the_papers_errors(default):
    for name, paper in (("velocity", 3.78), ("displacement", 4.31), ("force", 3.4), ("energy", 1.0)):
        assert default.summary[f"{name}_error_percent"] <= paper / 2
    errors = default.tables["test_errors"]
    plain = errors["force curve"].values[errors["predictor"].texts.index(PLAIN)]
    assert default.summary["force_curve_error_percent"] < plain / 5
    assert any("simulated" in verdict.text for verdict in default.verdicts)


def test_the_cascade_fits_its_runs_about_as_well_as_the_papers(default):
    row = [column.values[0] for column in default.tables["fit"].columns]
    assert row[:3] == ["cascade", "training", "R²"]
    assert (np.array(row[3:]) > [0.99, 0.99, 0.8, 0.99]).all()


def test_the_four_curves_agree_and_the_band_holds_most_of_the_true_force(default):
    time, crush, velocity, force, energy = (column.values for column in default.tables["prediction"].columns[:5])
    assert integral(velocity, time) == pytest.approx(crush, abs=1e-4)
    assert 16 - integral(force, time) / 1515 == pytest.approx(velocity, abs=0.02)
    assert integral(force, crush) == pytest.approx(energy, abs=300)
    low, high = (default.tables["prediction"][f"force {edge}"].values for edge in ("low", "high"))
    true = truth(16).at(time)[2]
    assert np.mean((low <= true) & (true <= high)) > 0.9
    assert np.median(high - low) < 0.25 * truth(16).mean_force


def test_errors_follow_their_definitions():
    run = truth(12)
    errors = Trial(run, replace(run, force=1.1 * run.force, velocity=0.98 * run.velocity)).errors()
    assert errors == pytest.approx([0, 2, 10, 0, 10, 10])
    assert improved_fit(np.array([0.5, -3, -3]), np.array([0.01, 0.05, 0.5])) == pytest.approx([0.5, 0.45, 1])


def test_the_force_law_finds_the_change_in_fold_length():
    assert np.exp(learn_force_law([truth(v) for v in (10, 12, 14, 18)]).stretch) == pytest.approx(1.05, abs=0.01)


def test_a_speed_left_out_plays_no_part_in_its_own_prediction():
    runs, settings = [truth(v) for v in (10, 12, 14, 18)], CrashSettings(epochs=2)
    changed = [replace(run, force=run.force * (1.2 if run.speed == 12 else 1)) for run in runs]
    first, second = (train(each, TROLLEY, settings, Progress()).left_out for each in (runs, changed))
    for name in first:
        assert first[name][0].predicted.force == pytest.approx(second[name][0].predicted.force, abs=2e3), name


def test_two_runs_are_interpolated_and_no_error_is_claimed():
    result = predict(predictor="auto", speed_m_s=12, simulator={"speeds_m_s": [12, 18]})
    assert result.summary["predictor"] == "crush-interpolation"
    assert result.summary["stroke_m"] == pytest.approx(truth(12).stroke, rel=0.005)
    assert not [name for name in result.summary if "error" in name]


@pytest.mark.parametrize("settings", [{"speed_m_s": 9}, {"speed_m_s": 18.5}, {"simulator": {"speeds_m_s": 16}}])
def test_nothing_is_predicted_outside_the_runs(settings):
    result = predict(**settings)
    assert (result.summary["prediction"], result.verdicts[0].level) == ("not valid", "fail")
    assert "prediction" not in result.tables
    assert "stroke_m" not in result.summary


def test_nothing_is_predicted_deeper_than_the_runs():
    cut = History(18, truth(18).time[:400], *truth(18).curves[:, :400])
    surrogate = train([truth(10), cut], TROLLEY, CrashSettings(predictor="force-law"), Progress())
    assert surrogate.predict(12).stroke < cut.stroke
    soft = replace(surrogate, predictors={"force-law": lambda speed, _: truth(speed)})
    assert "deeper than any run" in soft.predict(17)


def test_the_bottoming_speed_is_where_the_simulator_uses_its_stroke(default):
    assert "bottoming_speed_m_s" not in default.summary
    assert truth(default.summary["bottoming_speed_estimate_m_s"]).stroke == pytest.approx(0.6, rel=0.02)
    result = predict(speed_m_s=19, simulator={"speeds_m_s": [14, 17, 20]})
    assert truth(result.summary["bottoming_speed_m_s"]).stroke == pytest.approx(0.6, rel=0.01)
    assert "bottoms out" in result.verdicts[0].text
    assert predict(available_stroke_m=0.464).summary["bottoming_speed_m_s"] == pytest.approx(16.21, rel=0.005)


def test_a_filter_lowers_the_peak_and_leaves_the_energy(default):
    summary = predict(filter="CFC 60").summary
    assert summary["peak_force_N"] < 0.5 * default.summary["peak_force_N"]
    assert summary["energy_J"] == default.summary["energy_J"]


def test_training_can_be_cancelled():
    progress = Progress(on_step=lambda _, text: progress.cancel() if "epoch 2" in text else None)
    with pytest.raises(Cancelled):
        run_analysis(Study.parse({"crash": {"seed": 2}}), "crash", progress=progress)


@pytest.mark.parametrize(
    ("name", "mass", "baseline"),
    [("cognifly_drop", 0.241, (9.3, 26.2, 23.1, 3.6)), ("sprung_cone_water_entry", 0.5228, (0.1, 0.2, 5.3, 5.4))],
)
def test_on_measured_drops_the_default_is_no_worse_than_plain_interpolation(name, mass, baseline, tmp_path):
    files = [{"file": path} for path in sorted(shared(f"data/crash/{name}").glob("mean_v*.csv"))]
    study = study_of(tmp_path, files, mass_kg=mass, drop_test=True, predictor="auto", epochs=10)
    campaign = gather(study.crash, study.inputs("crash")["impacts"], Progress())
    runs, errors = campaign.histories("training"), []
    for test in runs[1:-1]:
        surrogate = selection.train([run for run in runs if run is not test], campaign.trolley, study.crash, Progress())
        time = np.linspace(0, test.time[-1], round(1e3 * test.time[-1]) + 1)  # the baseline's grid of 1 ms
        coarse = History(test.speed, time, *test.at(time))
        errors.append([trial(surrogate.predictors[key], coarse).errors()[:4] for key in (surrogate.chosen, PLAIN)])
    chosen, plain = np.mean(errors, 0)
    assert (chosen <= plain).all()
    assert plain == pytest.approx(baseline, abs=0.06)


def test_a_rough_prediction_near_the_end_of_the_stroke_is_no_pass():
    simulator = {"speeds_m_s": [3, 8, 18.3]}
    result = predict(predictor="time-interpolation", speed_m_s=18, simulator=simulator)
    assert result.verdicts[0].level == "warning"
    assert "may bottom out" in result.verdicts[0].text
