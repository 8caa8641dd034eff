import numpy as np
import pytest

from railapp.mechanics import shaking
from railapp.mechanics.earthquake import CAR, STEP_S, shake
from railapp.mechanics.viaduct import plane_of
from railapp.model.viaduct import Viaduct
from railapp.results import Progress

SHORT = Viaduct(spans=3)
SLOW = np.r_[np.sin(np.linspace(0, np.pi / 2, 6000)) ** 2, np.ones(1000)]  # up to 1 m/s2 in 12 s
MASS = 38_000 + 2796.3


def test_a_slow_vertical_load_bends_the_girder_as_a_simple_span():
    frequency = np.pi / (2 * 32.5**2) * np.sqrt(3.777e11 / MASS)
    assert plane_of(SHORT, False).first_hz == pytest.approx(frequency, rel=0.03)
    response = shake(SHORT, 0 * SLOW, SLOW, 0, 0, Progress())
    assert response.strain[-1, 24] == pytest.approx(MASS * 32.5**2 / 8 / 3.777e11 * 1.91, rel=0.01)
    assert response.deck_acceleration[-1, 1] == pytest.approx(1, rel=0.01)
    assert np.isnan(response.unloading)


def test_a_slow_lateral_load_on_a_standing_car_is_held_by_its_wheels():
    response, total = shake(SHORT, SLOW, 0 * SLOW, 1, 0, Progress()), 48_000 + 2 * 3200 + 4 * 2400
    heights = (48_000 * 1.66 + 6400 * 0.56 + 9600 * 0.46) / total
    assert response.unloading == pytest.approx(2 * heights / 1.5 / 9.81, rel=0.02)
    assert response.lateral_ratio == pytest.approx(2 / 9.81 / (1 + response.unloading), rel=0.02)


def test_a_slow_car_gives_the_static_moment():
    response = shake(SHORT, *np.zeros((2, 6000)), 1, 5.0, Progress())
    axles = CAR.axles_m + np.linspace(-10, 30, 800)[:, None]
    moment = 16_000 * 9.81 * np.maximum(16.25 - np.abs(axles - 16.25), 0).sum(1).max() / 2
    assert response.strain[:, 24].max() == pytest.approx(moment / 3.777e11 * 1.91, rel=0.03)


def test_sliding_bearings_cap_the_deck_acceleration():
    ground = 4 * shaking.sine(2, 6, STEP_S)
    sliding = shake(Viaduct(bearings="sliding", bearing_friction=0.05), ground, 0 * ground, 0, 0, Progress())
    held = shake(Viaduct(bearing_yield_N=1e8), ground, 0 * ground, 0, 0, Progress())
    assert np.abs(sliding.deck_acceleration[:, 0]).max() < 0.7 * np.abs(held.deck_acceleration[:, 0]).max()
    assert np.abs(held.bearings).max() < 0.002 < np.abs(sliding.bearings).max()


def test_a_yielding_case_agrees_with_opensees():
    pytest.importorskip("openseespy.opensees")
    from benchmarks.seismic import opensees, own

    ground = 3 * shaking.sine(4, 1.5, STEP_S)
    peaks = own(SHORT, ground)
    assert peaks[1] > 2 * SHORT.bearing_yield_m
    assert peaks == pytest.approx(opensees(SHORT, ground), rel=0.02)
