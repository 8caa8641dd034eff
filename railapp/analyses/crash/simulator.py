"""Runs of a trolley with a staged absorber, for use without finite-element runs or tests."""

from dataclasses import replace

import numpy as np

from railapp.analyses.crash.history import History, Trolley
from railapp.analyses.crash.settings import Simulator
from railapp.errors import InputError
from railapp.mechanics.impact import KNOTS, Law

_REFERENCE_SPEED, _FOLD_SPEED_RANGE = 10.0, 8.0  # m/s
_SAMPLES = 1500


def fold_length(absorber: Simulator, speed: float) -> float:
    growth = 1 + absorber.fold_change_percent / 100
    return absorber.fold_length_m * growth ** ((speed - _REFERENCE_SPEED) / _FOLD_SPEED_RANGE)


def staged_law(absorber: Simulator, speed: float) -> Law:
    """The tube buckles at its first peak and then folds; the honeycomb joins in; at the end both densify."""
    crush, fold = np.linspace(0, 1.1 * absorber.length_m, KNOTS), fold_length(absorber, speed)
    buckles = absorber.first_peak_N / absorber.stiffness_N_per_m
    phase = 2 * np.pi * (crush - buckles) / fold
    wave = 0.8 * np.cos(phase) + 0.2 * np.cos(2 * phase)  # sharp peaks, broad troughs
    folding = absorber.tube_force_N * (1 + absorber.fold_peak_ratio * wave)
    excess = max(absorber.first_peak_N - absorber.tube_force_N * (1 + absorber.fold_peak_ratio), 0)
    tube = folding + excess * np.exp(-(((crush - buckles) / (0.12 * absorber.fold_length_m)) ** 2))
    tube = np.where(crush < buckles, absorber.first_peak_N * np.sin(np.pi / 2 * crush / max(buckles, 1e-9)), tube)
    honeycomb = absorber.honeycomb_force_N * np.clip((crush - absorber.honeycomb_gap_m) / (0.1 * fold), 0, 1)
    packed = np.maximum(crush - absorber.length_m, 0) / (0.1 * absorber.length_m)
    dense = 4 * (absorber.tube_force_N + absorber.honeycomb_force_N) * packed**2
    viscous = tube * absorber.rate_factor / _REFERENCE_SPEED**absorber.rate_exponent
    stiffness = absorber.stiffness_N_per_m
    return Law(crush[-1], tube + honeycomb + dense, viscous, absorber.rate_exponent, stiffness, stiffness)


def simulate(absorber: Simulator, trolley: Trolley, speed: float) -> History:
    """Without noise, until a fifth of the contact time after the trolley has left the wall."""
    law, resistance = staged_law(absorber, speed), absorber.tube_force_N - trolley.mass * trolley.gravity
    if resistance <= 0:
        raise InputError("simulator.tube_force_N: the tube cannot carry the weight of the falling mass")
    seconds = min(trolley.mass * speed / resistance, law.depth / speed)
    while (trial := trolley.hit(law, speed, np.linspace(0, seconds, 4 * _SAMPLES))).ends_loaded:
        seconds *= 2
    return trolley.hit(law, speed, np.linspace(0, 1.2 * trial.duration, _SAMPLES))


def recorded(absorber: Simulator, trolley: Trolley, speed: float, seed: int) -> History:
    """With noise on the force while there is contact."""
    run = simulate(absorber, trolley, speed)
    noise = np.random.default_rng([seed, round(1e6 * speed)]).standard_normal(len(run.time))
    return replace(run, force=run.force + (run.force > 0) * noise * run.mean_force * absorber.noise_percent / 100)
