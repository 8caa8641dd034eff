import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from railapp.analyses.crash.history import Trolley
from railapp.analyses.crash.settings import Simulator
from railapp.analyses.crash.simulator import simulate
from railapp.analyses.crash.trainset import moving_mean, pulse_mean
from railapp.errors import InputError
from railapp.mechanics.cfc import cfc_filter
from railapp.mechanics.impact import KNOTS, Law, collide
from railapp.project import Project
from railapp.study.file import example, load_study
from tests.crash.runs import truth

CRUSH, NONE = np.linspace(0, 1, KNOTS), np.zeros(KNOTS)


def test_an_elastic_plastic_absorber_meets_its_closed_form():
    mass, speed, force, stiffness = 1000, 10, 1e5, 1e7
    law = Law(1, np.minimum(stiffness * CRUSH, force), NONE, 1, stiffness)
    run = Trolley(mass, 0).hit(law, speed, np.linspace(0, 0.2, 4000))
    assert run.stroke == pytest.approx(mass * speed**2 / (2 * force) + force / (2 * stiffness), rel=1e-4)
    assert run.velocity[-1] == pytest.approx(-force / math.sqrt(stiffness * mass), rel=1e-3)


def test_a_damper_under_gravity_meets_its_closed_form():
    time = np.linspace(0, 0.2, 500)
    run = Trolley(10, 9.81).hit(Law(1, NONE, NONE + 200, 1, 1e6), 5, time)
    assert run.velocity == pytest.approx(0.4905 + (5 - 0.4905) * np.exp(-20 * time), rel=2e-3)


def test_absorbers_in_line_and_side_by_side_act_as_one_does_on_its_share():
    law, time = Law(1, np.minimum(1e7 * CRUSH, 1e5), 3e4 * CRUSH, 0.5, 1e7), np.linspace(0, 0.2, 500)
    both = collide((3000, 3000), (20, 0), [law.combined(3, 2)], time)
    assert both.crush[:, 0] / 2 == pytest.approx(Trolley(1000, 0).hit(law, 10, time).displacement, abs=1e-4)


def test_the_simulator_matches_the_papers_run():
    run = truth(16.21)
    assert (run.stroke, run.energy.max(), run.force.max()) == pytest.approx((0.464, 199e3, 1598e3), rel=0.002)
    assert run.duration == pytest.approx(0.06, abs=0.002)
    assert len(find_peaks(-run.force[: run.turn], prominence=1e5)[0]) == 8  # a trough for each fold
    assert run.force[run.displacement > 0.1].max() > 1.25 * run.mean_force
    assert -1 < run.velocity[-1] < 0


@given(st.floats(2, 25), st.floats(300, 3000), st.floats(0, 1))
def test_the_simulator_conserves_energy(speed, mass, rate):
    run = simulate(Simulator(rate_factor=rate), Trolley(mass, 0), speed)
    assert run.energy + mass * run.velocity**2 / 2 == pytest.approx(mass * speed**2 / 2, rel=1e-3)
    assert -speed < run.velocity[-1] <= 0


@pytest.mark.parametrize(("frequency_class", "half_power_hz"), [(60, 100), (180, 300), (600, 1000), (1000, 1668)])
def test_each_filter_halves_the_power_where_it_should_without_delay(frequency_class, half_power_hz):
    wave = np.sin(2 * np.pi * half_power_hz * np.arange(20_000) * 1e-5)
    assert cfc_filter(wave, 1e-5, frequency_class)[8000:12_000] == pytest.approx(wave[8000:12_000] / 2**0.5, abs=0.005)


def test_a_filter_beyond_the_sampling_is_refused():
    with pytest.raises(InputError, match="choose a lower class"):
        cfc_filter(np.ones(50), 1e-3, 600)


def test_mean_decelerations_of_a_square_pulse():
    time = np.linspace(0, 0.2, 801)
    velocity = 10 - 40 * np.minimum(time, 0.06)
    assert pulse_mean(velocity, time) == pytest.approx(40)
    assert [moving_mean(velocity, time, window).min() for window in (0.03, 0.12)] == pytest.approx([-40, -20])


@pytest.fixture(scope="module")
def collided():
    project = Project(study=load_study(example("collision"))).run("crash")

    def run(**settings):
        study = project.study.changed(collision=project.study.collision.changed(**settings))
        return project.with_study(study).run("collision").results["collision"]

    return run


@pytest.mark.parametrize("settings", [{}, {"obstacle": "wagon", "speed_kmh": 15}, {"car_masses_kg": 5e4}])
def test_a_collision_keeps_momentum_and_absorbs_what_a_plastic_one_does(collided, settings):
    result = collided(**settings)
    masses, velocity = result.tables["cars"]["mass"].values, result.tables["velocity"]
    before, after = (np.array([column.values[row] for column in velocity.columns[1:]]) for row in (0, -1))
    assert masses @ after == pytest.approx(masses @ before)
    assert result.summary["energy_J"] == pytest.approx(masses @ (before**2 - after**2) / 2, rel=1e-3)
    plastic = masses @ before**2 / 2 - (masses @ before) ** 2 / (2 * masses.sum())
    assert 0.93 * plastic < result.summary["energy_J"] <= plastic
    assert result.summary["verdict"] == "pass"


@pytest.mark.parametrize(
    ("settings", "verdict", "cause"),
    [
        ({"short_limit_g": 1}, "fail", "against a limit of 1 g"),
        ({"coupler_force_N": 5e5}, "fail", "The coupler"),
        ({"speed_kmh": 36}, "no verdict", "deeper than in any run"),
        ({"speed_kmh": 10}, "no verdict", "outside the runs"),
    ],
)
def test_a_collision_passes_only_within_its_limits_and_the_runs(collided, settings, verdict, cause):
    result = collided(**settings)
    assert result.summary["verdict"] == verdict
    assert any(cause in one.text for one in result.verdicts if one.level == "fail")
    assert verdict == "fail" or all(one.level != "pass" for one in result.verdicts)
