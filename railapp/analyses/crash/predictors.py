"""Predictors of the four curves at a new speed. Each is made from runs in order of speed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from railapp.analyses.crash.history import History, Trolley
from railapp.mechanics.impact import KNOTS, Law
from railapp.results import Block

Predictor = Callable[[float, np.ndarray], History]  # from a speed and even times
_MAX_STRETCH = 0.2


def neighbours(runs: Sequence[History], speed: float) -> tuple[History, History, float]:
    """The runs on either side of a speed, and the weight of the faster."""
    above = min(max(int(np.searchsorted([run.speed for run in runs], speed)), 1), len(runs) - 1)
    slow, fast = runs[above - 1], runs[above]
    return slow, fast, (speed - slow.speed) / ((fast.speed - slow.speed) or 1)


def in_time(runs: Sequence[History], speed: float, time: np.ndarray) -> History:
    """Plain interpolation: linear in the speed, at equal times."""
    slow, fast, weight = neighbours(runs, speed)
    return History(speed, time, *((1 - weight) * slow.at(time) + weight * fast.at(time)))


def in_crush(runs: Sequence[History], trolley: Trolley, speed: float, time: np.ndarray) -> History:
    """The force is interpolated at equal crush, and the motion follows from it."""
    slow, fast, weight = neighbours(runs, speed)
    crush = np.linspace(0, max(slow.stroke, fast.stroke), KNOTS)
    weights = np.array([(1 - weight + 1e-9) * (crush <= slow.stroke), (weight + 1e-9) * (crush <= fast.stroke)])
    force = np.average([_against_crush(run, run.force, crush) for run in (slow, fast)], 0, weights)
    law = Law(crush[-1], np.maximum(force, 0), np.zeros(KNOTS), 1.0, _unloading((slow, fast), crush, force))
    return _with_losses(trolley.hit(law, speed, time), (slow, fast))


def aligns_in_crush(slow: History, fast: History) -> bool:
    """Whether the force peaks of two runs coincide better at equal crush than at equal times."""
    crush = np.linspace(0, min(slow.stroke, fast.stroke), KNOTS)
    time = np.linspace(0, min(run.time[run.turn] for run in (slow, fast)), KNOTS)
    by_crush = np.corrcoef([_against_crush(run, run.force, crush) for run in (slow, fast)])[0, 1]
    return bool(by_crush > np.corrcoef([run.at(time)[2] for run in (slow, fast)])[0, 1])


def _against_crush(run: History, values: np.ndarray, crush: np.ndarray) -> np.ndarray:
    loading = slice(run.turn + 1)
    return np.interp(crush, np.maximum.accumulate(run.displacement[loading]), values[loading])


def _unloading(runs: Sequence[History], crush: np.ndarray, static: np.ndarray) -> float:
    """The stiffness k for which F²/2k, with F at each run's deepest crush, gives back the energy that they did."""
    squares = sum(np.interp(run.stroke, crush, static) ** 2 for run in runs)
    returned = sum(run.work[run.turn] - run.work[run.turn :].min() for run in runs)
    stiffest = 1e3 * static.max() / crush[-1]
    return float(min(squares / (2 * returned), stiffest) if returned > 0 and squares > 0 else stiffest)


def _with_losses(predicted: History, runs: Sequence[History]) -> History:
    """Friction and hourglass modes keep a solver's internal energy below the work, by the share that the runs show."""
    share = sum(run.energy.max() for run in runs) / sum(run.work.max() for run in runs)
    return replace(predicted, energy=share * predicted.energy)


@dataclass(frozen=True)
class ForceLaw:
    """F = A(x / s) (1 - b + b (v / v_top)^p), in which s = exp(c u) stretches the folds with the impact speed.

    u runs from -1/2 at the slowest run to 1/2 at the fastest, v_top. Past the runs, A stays at its recent mean.
    """

    crush: np.ndarray
    shape: np.ndarray  # A
    stretch: float  # c
    rate_share: float  # b
    exponent: float  # p
    unloading: float
    slowest: float
    fastest: float

    def arrays(self) -> dict[str, Block]:
        return {f"force_law.{name}": Block.of(np.atleast_1d(value)) for name, value in vars(self).items()}

    @classmethod
    def of(cls, arrays: Mapping[str, Block]) -> "ForceLaw":
        crush, shape, *numbers = (arrays[f"force_law.{field.name}"].load() for field in fields(cls))
        return cls(crush, shape, *(value.item() for value in numbers))

    def scale(self, speed: float) -> float:
        place = (speed - self.slowest) / ((self.fastest - self.slowest) or 1)
        return math.exp(self.stretch * (min(max(place, 0), 1) - 0.5))

    def at(self, speed: float, depth: float | None = None) -> Law:
        """The law for an impact at this speed, tabulated to `depth`."""
        scale = self.scale(speed)
        crush = np.linspace(0, depth or 1.02 * self.crush[-1] * scale, KNOTS)
        force = np.interp(crush / scale, self.crush, self.shape, right=self.shape[-len(self.shape) // 5 :].mean())
        viscous = force * self.rate_share / self.fastest**self.exponent
        return Law(crush[-1], force * (1 - self.rate_share), viscous, self.exponent, self.unloading)


def learn_force_law(runs: Sequence[History]) -> ForceLaw:
    """For given c, b and p, the best A in each bin of crush is a weighted mean; c, b and p minimise what is left.

    A bin's force is its work over its length, which averages the noise away and keeps the energy exact.
    """
    from scipy.optimize import least_squares

    bins = min(max(max(run.turn for run in runs), 20), 1000)
    blank = ForceLaw(np.zeros(1), np.zeros(1), 0, 0, 1, 0, runs[0].speed, runs[-1].speed)
    loading = [
        (np.maximum.accumulate(run.displacement[: run.turn + 1]), run.work[: run.turn + 1], run.velocity)
        for run in runs
    ]

    def fit(stretch: float, rate_share: float, exponent: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scales = [replace(blank, stretch=stretch).scale(run.speed) for run in runs]
        edges = np.linspace(0, max(run.stroke / scale for run, scale in zip(runs, scales, strict=True)), bins + 1)
        covered, force, speed = np.empty((3, len(runs), bins))
        for row, ((crush, work, velocity), scale) in enumerate(zip(loading, scales, strict=True)):
            reached = np.minimum(edges * scale, crush[-1])
            covered[row] = np.diff(reached) / (edges[1] * scale)
            force[row] = np.diff(np.interp(reached, crush, work)) / np.maximum(np.diff(reached), 1e-12)
            speed[row] = np.interp((reached[1:] + reached[:-1]) / 2, crush, velocity[: len(crush)])
        rate = 1 - rate_share + rate_share * (np.maximum(speed, 0) / blank.fastest) ** exponent
        shape = (covered * rate * force).sum(0) / (covered * rate**2).sum(0)
        misfit = (force - shape * rate) * np.sqrt(covered / max(covered.sum() - bins, 1)) / runs[-1].mean_force
        return edges, shape, misfit.ravel()

    def misfits(values: np.ndarray) -> np.ndarray:
        return fit(*values)[2]

    best = [0.0, 0.0, 1.0]
    if len(runs) > 1:  # the folds give the misfit many minima in c, so scan before descending
        scan = np.linspace(-_MAX_STRETCH, _MAX_STRETCH, 41)
        start = scan[np.argmin([np.square(fit(stretch, 0.1, 0.5)[2]).sum() for stretch in scan])]
        bounds = [-_MAX_STRETCH, 0, 0.1], [_MAX_STRETCH, 0.95, 2]
        best = least_squares(misfits, [start, 0.1, 0.5], bounds=bounds, xtol=1e-4).x.tolist()
    edges, shape, _ = fit(*best)
    crush = np.r_[0, (edges[1:] + edges[:-1]) / 2, edges[-1]]
    shape = np.maximum(np.r_[2 * shape[0] - np.interp(edges[1], crush[1:-1], shape), shape, shape[-1]], 0)
    law = replace(blank, crush=crush, shape=shape, stretch=best[0], rate_share=best[1], exponent=best[2])
    return replace(law, unloading=_unloading(runs, crush, shape * (1 - law.rate_share)))


def quick_predictors(runs: Sequence[History], trolley: Trolley, law: ForceLaw) -> dict[str, Predictor]:
    """All but the cascade, plain interpolation first."""
    return {
        "time-interpolation": partial(in_time, runs),
        "crush-interpolation": partial(in_crush, runs, trolley),
        "force-law": lambda speed, time: _with_losses(trolley.hit(law.at(speed), speed, time), runs),
    }
