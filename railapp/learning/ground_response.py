"""Ground motion to the whole response: a linear filter, fed also with learned nonlinear terms."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, signal

from railapp.learning.filters import cross, delayed, filtered, gram, r2, ridge, rms
from railapp.learning.hysteresis import hysteretic
from railapp.results import Progress

Pair = tuple[np.ndarray, np.ndarray]  # an event's inputs and outputs; the first input is the main ground motion
Terms = Callable[[np.ndarray], np.ndarray]
Level = Callable[[np.ndarray], int]
RIDGES = (1e-8, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
MOST_WEIGHTS, MOST_TAPS = 1000, 150
_SUBSTEPS, _LEAD, _TAPER = 4, 8, 3.0
_BIN, _WIDTHS = 0.2, (np.inf, 1.0, 0.2)  # of the logarithm of an event's amplitude
_ENVELOPE_S, _SEARCHED = 0.3, 20_000


def _spring(fine: np.ndarray, step: float, law: np.ndarray) -> np.ndarray:
    force = np.empty((len(fine) // _SUBSTEPS, 2))
    hysteretic(fine, step, law, force, _SUBSTEPS)
    return force


def _without_drift(signals: np.ndarray) -> np.ndarray:
    return signal.lfilter([1, -1], [1, -0.9], signals, axis=0)


def _leading(signals: np.ndarray, count: int) -> np.ndarray:
    return np.linalg.eigh(signals.T @ signals)[1][:, -count:]


def learn_oscillator(events: Sequence[Pair], step: float, progress: Progress) -> np.ndarray:
    """The frequency, damping, yield level and hardening whose force explains most of what a filter cannot."""
    events = [(x[:_SEARCHED, :1], y[:_SEARCHED]) for x, y in sorted(events, key=lambda pair: -rms(pair[0][:, 0]))]
    events = events[: int(np.searchsorted(np.cumsum([len(y) for _, y in events]), _SEARCHED)) + 1]
    fines, sizes = [signal.resample_poly(x[:, 0], _SUBSTEPS, 1) for x, _ in events], [rms(y) for _, y in events]
    lagged = np.vstack([np.hstack([delayed(x, lag) for lag in range(-4, 80)]) / rms(y) for x, y in events])
    basis = np.linalg.qr(lagged)[0].astype(np.float32)
    left = np.vstack([_without_drift(y) / rms(y) for _, y in events])
    left -= basis @ (basis.T @ left)
    left, peak = left @ _leading(left, 3), max(np.abs(fine).max() for fine in fines)

    def loss(logs: np.ndarray) -> float:
        progress.check()
        force = np.concatenate([_spring(f, step, np.exp(logs))[:, 0] / s for f, s in zip(fines, sizes, strict=True)])
        force = _without_drift(force)
        own = 1.001 * force @ force - np.sum((force.astype(np.float32) @ basis) ** 2)
        return -float(np.sum((force @ left) ** 2) / own)

    lows, highs = [min(0.5, 0.02 / step), 0.01, 0.1 * peak, 0.01], [0.2 / step, 0.2, 4 * peak, 0.6]
    bounds = optimize.Bounds(np.log(lows), np.log(highs))
    found = optimize.differential_evolution(loss, bounds, popsize=7, maxiter=20, rng=0, polish=False)
    return np.exp(optimize.minimize(loss, found.x, method="Nelder-Mead", bounds=bounds, options={"maxfev": 150}).x)


class Filter:
    """A ridge regression on the delayed inputs and `terms`. `plain` is the causal filter with an even prior."""

    def __init__(
        self, inputs: int, step: float, terms: Terms | None = None, level: Level | None = None, plain: bool = False
    ) -> None:
        self._level = level or (lambda _: 0)
        self.taps = min(max(round(3 / step), 2 * _LEAD), MOST_TAPS, MOST_WEIGHTS // inputs)
        self._terms, self._lead, self._weight = terms, 0 if plain else _LEAD, RIDGES[0]
        self._prior = np.exp(-(0 if plain else _TAPER) * np.abs(np.arange(self.taps) - self._lead) / self.taps)
        self._sums: dict[int, Pair] = {}  # X'X and X'Y of the events of each amplitude
        self._solved: dict[tuple[int, float], np.ndarray] = {}

    def _inputs(self, x: np.ndarray) -> np.ndarray:
        """Eased in at the start and continued at the end, since a jump would ring through the filter."""
        inputs = np.hstack([x, self._terms(x)]) if self._terms else x
        inputs = inputs - inputs[0] * np.exp(-((np.arange(len(x))[:, None] / 25) ** 2))
        return np.pad(inputs, ((0, self._lead), (0, 0)), "reflect", reflect_type="odd")

    def add(self, events: Sequence[Pair], progress: Progress) -> None:
        for x, y in events:
            progress.check()
            inputs, outputs = self._inputs(x)[: len(y)] / rms(y), delayed(y, self._lead) / rms(y)
            matrix, right = self._sums.get(level := self._level(x), (0, 0))
            self._sums[level] = matrix + gram(inputs, self.taps), right + cross(inputs, outputs, self.taps)
        self._solved = {}

    def choose_ridge(self, validation: Sequence[Pair], progress: Progress) -> None:
        inputs = [self._inputs(x) for x, _ in validation]

        def score(weight: float) -> float:
            progress.check()
            weights, pairs = self._solve(0, np.inf, weight), zip(inputs, validation, strict=True)
            return sum(np.nansum(r2(filtered(x, weights)[self._lead :], y)) for x, (_, y) in pairs)

        self._weight, self._solved = max(RIDGES, key=score), {}

    def _solve(self, level: int, width: float, weight: float) -> np.ndarray:
        distance = np.array([(_BIN * (one - level) / width) ** 2 for one in self._sums])
        shares = list(zip(np.exp(distance.min() - distance) + 0.003, self._sums.values(), strict=True))
        matrix, right = (np.asarray(sum(share * sums[part] for share, sums in shares)) for part in (0, 1))
        prior = np.repeat(self._prior, len(matrix) // self.taps)[:, None]
        return prior * ridge(prior * matrix * prior.T, prior * right, weight)

    def predict(self, x: np.ndarray, width: float = np.inf) -> np.ndarray:
        """An event counts the less, the more its amplitude differs from that of `x` on the scale of `width`."""
        if (key := (self._level(x) if width < np.inf else 0, width)) not in self._solved:
            self._solved[key] = self._solve(*key, self._weight)
        return filtered(self._inputs(x), self._solved[key])[self._lead :]


def linear_filter(training: Sequence[Pair], validation: Sequence[Pair], step: float, progress: Progress) -> Filter:
    """The baseline."""
    model = Filter(training[0][0].shape[1], step, plain=True)
    model.add(training, progress)
    model.choose_ridge(validation, progress)
    model.add(validation, progress)
    return model


class ResponseModel:
    """Filters without further terms, with yielding and with softening, averaged by their errors in validation."""

    def __init__(self, training: Sequence[Pair], validation: Sequence[Pair], step: float, progress: Progress) -> None:
        progress.step(0, "Learning the response to the ground")
        self.law, self._step, width = learn_oscillator(training, step, progress), step, training[0][0].shape[1]
        self._main = _leading(np.vstack([y / rms(y) for _, y in training]), 1)
        self._core = Filter(width, step)
        self._core.add(training, progress)
        self._core.choose_ridge(validation, progress)
        self._filters = [Filter(width + 2, step, terms, self._level) for terms in (self._yielding, self._softening)]
        self._filters.append(Filter(width, step, level=self._level, plain=True))
        for number, model in enumerate(self._filters):
            progress.step((1 + number) / 5, "Learning the response to the ground")
            model.add(training, progress)
            model.choose_ridge(validation, progress)
        errors = np.zeros((len(_WIDTHS) * len(self._filters), training[0][1].shape[1]))
        for x, y in validation:
            progress.check()
            errors += [np.log(np.nan_to_num(1 - r2(member, y)) + 1e-12) for member in self._members(x)]
        shares = np.exp(6 * (errors.min(0) - errors) / len(validation))
        self._shares = shares / shares.sum(0)
        for model in self._filters:
            model.add(validation, progress)

    def _level(self, x: np.ndarray) -> int:
        """Of the peak force in the oscillator, had it stayed elastic."""
        force = _spring(signal.resample_poly(x[:, 0], _SUBSTEPS, 1), self._step, np.r_[self.law[:3], 1.0])[:, 0]
        return round(np.log(np.abs(force).max() + 1e-300) / _BIN)

    def _yielding(self, x: np.ndarray) -> np.ndarray:
        """The oscillator's force and slip."""
        return _spring(signal.resample_poly(x[:, 0], _SUBSTEPS, 1), self._step, self.law)

    def _softening(self, x: np.ndarray) -> np.ndarray:
        """The linear response times the logarithm of its envelope: a stiffness that changes with amplitude."""
        response, keep = self._core.predict(x) @ self._main, np.exp(-self._step / _ENVELOPE_S)
        return 0.05 * response * np.log(signal.lfilter([1 - keep], [1, -keep], response**2, axis=0) + 1e-3)

    def _members(self, x: np.ndarray) -> np.ndarray:
        return np.array([model.predict(x, width) for model in self._filters for width in _WIDTHS])

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.sum(self._members(x) * self._shares[:, None], axis=0)
