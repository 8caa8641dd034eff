import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railapp.analyses.surrogate import SurrogateSettings
from railapp.analyses.surrogate.dataset import Run, plan
from railapp.analyses.surrogate.loads import LoadHistory
from railapp.analyses.surrogate.model import Surrogate
from railapp.errors import InputError
from railapp.model import Train, library
from railapp.project import Project
from railapp.results import Progress
from tests.support import TINY_SURROGATE, girder, signal


@pytest.mark.parametrize(("name", "size"), [("A", 25), ("B", 50), ("C", 100), ("D", 150), ("E", 200)])
def test_the_papers_datasets_keep_their_held_out_passages_apart(name, size):
    passages = plan(SurrogateSettings(dataset=name), ())
    assert len(set(passages.training)) == size
    assert passages.test[0] == Run(library.ice(4, 2.3), 50, 150)
    sets = [{(run.train, run.speed_kmh) for run in part} for part in vars(passages).values()]
    assert len(set.union(*sets)) == sum(map(len, sets))


def test_the_seed_changes_a_sampled_dataset_but_not_the_test_set():
    first, second = (plan(SurrogateSettings(dataset="A", seed=seed), ()) for seed in (1, 2))
    assert first.training != second.training
    assert first.test == second.test


def test_a_test_case_on_the_grid_is_taken_out_of_training():
    passages = plan(SurrogateSettings.parse({"test": {"speed_kmh": 60, "cars": 8, "wheelbase_m": 2.5}}), ())
    assert len(passages.training) == 98


def test_ranges_with_nothing_to_hold_out_are_refused():
    with pytest.raises(InputError, match="two different speeds"):
        plan(SurrogateSettings.parse({"speeds_kmh": 80, "cars": 4, "wheelbases_m": 2.5}), ())


def test_nodal_loads_by_hand():
    train = Train(name="two", positions_m=(0, 3), loads_N=(1000, 4000))
    row = LoadHistory.of(Run(train, 36, 100), 8, 4)[35:36][0]  # the axles are at 3.5 and 0.5 m
    np.testing.assert_allclose(row, [3000, 1000 + 250, 750, 0, 0, 10, 0.35], rtol=1e-6)


@given(st.floats(20, 300), st.floats(20, 300), st.integers(2, 250))
def test_nodal_loads_keep_force_and_moment_at_varying_speed(speed, exit_speed, elements):
    history = LoadHistory.of(Run(library.ice(2), speed, 100, exit_speed), 32.0, elements)
    rows = history[:].astype(float)
    x = history.motion.at(np.arange(len(rows)) / 100)[0][:, None] - history.behind
    on = ((x >= 0) & (x <= 32)) * history.loads
    np.testing.assert_allclose(rows[:, :-2].sum(1), on.sum(1), rtol=1e-5)
    np.testing.assert_allclose(rows[:, :-2] @ np.linspace(0, 32, elements + 1), (on * x).sum(1), rtol=1e-5, atol=1)
    np.testing.assert_allclose(np.diff(x[:, 0]), (rows[1:, -2] + rows[:-1, -2]) / 200, rtol=1e-5)  # equation 13


def test_the_surrogate_learns_and_its_headlines_are_those_of_its_curves(trained):
    result = trained.results["surrogate"]
    assert signal(result, "training", "loss")[-1] < 0.5 * signal(result, "training", "loss")[0]
    assert result.summary["displacement_pearson"] > 0.97
    assert result.summary["acceleration_pearson"] > result.summary["linear_acceleration_pearson"]
    true, guess = (signal(result, f"acceleration {source}", "histories") for source in ("simulated", "predicted"))
    assert result.summary["acceleration_pearson"] == pytest.approx(np.corrcoef(true, guess)[0, 1])
    assert result.summary["acceleration_apve_percent"] == pytest.approx(
        100 * abs(1 - abs(guess).max() / abs(true).max())
    )


def test_a_stored_model_predicts_as_it_did_when_trained(trained):
    result = trained.results["surrogate"]
    (again,) = Surrogate.from_result(result).predict(plan(trained.study.surrogate, ()).test[:1])
    np.testing.assert_allclose(again[:, 0], signal(result, "displacement predicted", "histories"), atol=1e-8)


def test_a_prediction_outside_the_training_range_is_marked(trained):
    assert trained.results["prediction"].summary["extrapolated"] == "no"
    study = trained.study.changed(prediction={"train": "ICE2", "speed_kmh": 200})
    result = trained.with_study(study).run("prediction").results["prediction"]
    assert "speed 200 km/h (trained on 80 to 100)" in result.verdicts[0].text
    assert "axle load" in result.verdicts[0].text
    assert all(figure.curves[1].label == "extrapolated" for figure in result.figures)


def test_a_model_of_another_bridge_does_not_predict(trained):
    changed = trained.with_study(trained.study.changed(bridge=trained.study.bridge.changed(spans_m=30)))
    with pytest.raises(InputError, match="up-to-date surrogate"):
        changed.run("prediction")
    with pytest.raises(InputError, match="another bridge"):
        Project(study=changed.study).with_model_of(trained)


def test_a_checkpoint_resumes_only_the_same_training():
    settings = {
        "trains": ["ICE3-VelaroE-8car"],
        "speeds_kmh": [200, 250, 300],
        "model": "moving-forces",
        "epochs": 2,
    }
    settings |= {key: TINY_SURROGATE[key] for key in ("network", "units", "layers", "load_elements", "held_out")}
    project, saved, live = Project(study=girder(surrogate=settings)), [], []
    project.run("surrogate", Progress(on_checkpoint=saved.append, on_live=live.append))
    assert {"loss", "histories"} == set(live[0].tables)

    def epochs_run(**changes):
        made, changed = [], project.with_study(project.study.changed(surrogate=settings | changes))
        changed.run("surrogate", Progress(on_checkpoint=made.append, resume_from=saved[-1]))
        return len(made)

    assert (epochs_run(epochs=3), epochs_run(epochs=3, seed=2)) == (1, 3)
    with pytest.raises(InputError, match="has done 2 epochs"):
        epochs_run(epochs=1)
