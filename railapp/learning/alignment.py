"""Lays a trained network's prediction over a measured passage, whose timing is known only roughly."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from railapp.learning.oscillators import Crossing, Oscillators
from railapp.results import Progress

_NUDGE = 1e-5
_REACH = np.array([0.1, 0.003, 0.015])  # of one step: s, and shares of the speed and the frequency
_FACTORS = np.log([0.8, 0.85, 0.9, 0.94, 0.97, 1, 1.04, 1.09])


class Aligned(NamedTuple):
    crossing: Crossing
    predicted: np.ndarray
    frequency_factor: float
    gains: np.ndarray  # [output]: measured over predicted


def align(
    network: Oscillators,
    crossing: Crossing,
    measured: np.ndarray,
    progress: Progress,
    changed: bool = False,
    timed: bool = False,
) -> Aligned:
    """Fit the entry time and the speed, unless the passage is `timed` exactly.

    For a bridge that may have `changed`, fit a factor on its frequencies and a gain for each output too.
    """

    def trial(values: np.ndarray) -> Aligned:
        late, faster, higher = values.tolist()
        moved = replace(crossing, entry_s=crossing.entry_s + late, speed=crossing.speed * math.exp(faster))
        predicted = network.predict(moved, math.exp(higher), progress.check)
        gains = (predicted * measured).sum(0) / (np.square(predicted).sum(0) + 1e-300)
        return Aligned(moved, predicted * gains if changed else predicted, math.exp(higher), gains)

    def descend(starts: list[np.ndarray], free: list[int], outputs: np.ndarray) -> tuple[np.ndarray, Aligned]:
        def misfit(aligned: Aligned) -> np.ndarray:
            return ((measured - aligned.predicted) / (measured.std(0) + 1e-300))[:, outputs].ravel()

        def cost(aligned: Aligned) -> float:
            return float(np.square(misfit(aligned)).sum())

        values, best = min(((start, trial(start)) for start in starts), key=lambda pair: cost(pair[1]))
        for _ in range(10 * bool(free)):
            slopes = [(misfit(best) - misfit(trial(values + _NUDGE * unit))) / _NUDGE for unit in np.eye(3)[free]]
            step = np.linalg.lstsq(np.column_stack(slopes), misfit(best))[0] @ np.eye(3)[free]
            step /= max(np.abs(step / _REACH).max(), 1)
            before, tried = cost(best), trial(values + step)
            if cost(tried) < before:
                values, best = values + step, tried
            if cost(tried) > 0.98 * before:
                break
        return values, best

    # Static responses have one minimum where a vibration has one in every cycle, so they go first.
    values, static = np.zeros(3), network.orders.numpy() == 0
    if static.any() and not static.all() and not timed:
        values, _ = descend([values], [0, 1], static)
    starts = [values + np.array([0, 0, factor]) for factor in (_FACTORS if changed else [0.0])]
    return descend(starts, [0, 1] * (not timed) + [2] * changed, np.ones_like(static))[1]
