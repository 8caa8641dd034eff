import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railapp.mechanics.modes import Modes
from railapp.model import Bridge
from tests.support import girder


def beam(spans, **more):
    return Bridge.parse({"spans_m": spans, "bending_stiffness_Nm2": 3e10, "mass_kg_per_m": 18000, **more})


def test_the_papers_girder():
    assert Modes(girder().bridge, 2).frequencies_hz.round(2).tolist() == [5.12, 17.04]


@given(st.floats(2, 150), st.floats(8, 12), st.none() | st.floats(1e9, 1e11), st.integers(1, 60))
def test_a_simple_span_has_the_closed_form_frequencies(length, exponent, shear, count):
    stiffness, k = 10**exponent, np.arange(1, count + 1) * np.pi / length
    right = k**2 * np.sqrt(stiffness / 18000 / (1 + stiffness * k**2 / (shear or np.inf))) / (2 * np.pi)
    modes = Modes(beam(length, bending_stiffness_Nm2=stiffness, shear_stiffness_N=shear), count)
    np.testing.assert_allclose(modes.frequencies_hz, right, rtol=1e-5)


def test_three_spans_and_elastic_bearings_agree_with_opensees():
    np.testing.assert_allclose(Modes(beam([20, 25, 20]), 4).frequencies_hz, [4.1064, 6.2664, 7.7144, 15.711], 1e-4)
    elastic = beam(20, bending_stiffness_Nm2=2.07506e10, mass_kg_per_m=20000, support_stiffness_N_per_m=2e9)
    np.testing.assert_allclose(Modes(elastic, 3).frequencies_hz, [3.9003, 14.4263, 28.189], 1e-4)


def test_a_very_stiff_neighbour_clamps_a_span():
    modes = Modes(beam([20, 20], bending_stiffness_Nm2=[3e10, 3e15]), 1)
    assert modes.frequencies_hz[0] == pytest.approx(3.92660**2 / (2 * np.pi * 400) * np.sqrt(3e10 / 18000), 1e-4)


def test_modes_have_unit_modal_mass():
    x, shapes = Modes(beam([20, 25], shear_stiffness_N=5e9, support_stiffness_N_per_m=[1e9, np.inf, 3e9]), 6).outline(
        2001
    )
    np.testing.assert_allclose(
        18000 * np.trapezoid(shapes[:, :, None] * shapes[:, None], x, axis=0), np.eye(6), atol=1e-5
    )


def test_rayleigh_damping_is_anchored_within_each_simple_span():
    modes = Modes(beam([20, 20], continuous=False, damping_ratio=0.02, damping_model="rayleigh"), 3)
    np.testing.assert_allclose(modes.damping, 2 * [0.02, 0.02, 0.02 * (4 / 9 + 9) / 5])


def test_an_anchor_mode_need_not_be_kept():
    bridge = beam(20, damping_ratio=0.02, damping_model="rayleigh", rayleigh_modes=[2, 5])
    assert Modes(bridge, 1).damping == pytest.approx([0.02 * (4 * 25 + 1) / 29])


def test_influence_lines_of_two_equal_spans():
    deck, x = Modes(beam([20, 20])).decks[0], np.linspace(0, 20, 9)
    np.testing.assert_allclose(deck.influence("moment", 20, 0, x), -x * (400 - x**2) / 1600, atol=1e-9)
    assert deck.influence("displacement", 10, 0, np.array([10.0])) == pytest.approx(-23 * 20**3 / (1536 * 3e10))
    assert deck.influence("moment", 10, 0, np.array([10.0])) == pytest.approx(13 * 20 / 64)


@given(st.floats(0, 45), st.floats(0, 45))
def test_deflections_are_reciprocal(a, b):
    deck = Modes(beam([20, 25], shear_stiffness_N=[2e9, 4e9], support_stiffness_N_per_m=1e9)).decks[0]
    there, back = (deck.influence("displacement", p, deck.span_at(q), np.array([q])) for p, q in ((a, b), (b, a)))
    assert there == pytest.approx(back, abs=1e-17)
