"""Prediction intervals, learned from the errors on held-out passages.

The size of the error is a power law of the speed and of the prediction's own size, now and over the passage. Its
factor is the quantile of the errors of each passage, scaled by the law fitted to the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NOMINAL = 0.9
_WINDOW_S, _POINTS = 1.0, 400
_RIDGE = 0.05  # keeps a few passages from giving steep laws


class Case(NamedTuple):
    predicted: np.ndarray  # [sample, output]
    sampling_hz: float
    speed: float


def _local_rms(values: np.ndarray, rate: float) -> np.ndarray:
    from scipy.ndimage import uniform_filter1d

    power = np.abs(uniform_filter1d(values**2, max(round(_WINDOW_S * rate), 1)))
    return np.sqrt(power + 0.01 * power.mean() + 1e-300)


def _features(case: Case, output: int) -> np.ndarray:
    values = case.predicted[:, output].astype(float)
    local, whole = np.log(_local_rms(values, case.sampling_hz)), 0.5 * np.log(np.mean(values**2) + 1e-300)
    return np.column_stack(np.broadcast_arrays(1.0, np.log(case.speed), whole, local - whole))


def _law(features: Sequence[np.ndarray], sizes: Sequence[np.ndarray]) -> np.ndarray:
    x, y = np.vstack(features)[:, 1:], np.concatenate(sizes)
    centred, ridge = x - x.mean(0), _RIDGE * _POINTS * np.eye(3)
    powers = np.linalg.solve(centred.T @ centred + ridge, centred.T @ (y - y.mean()))
    return np.r_[y.mean() - x.mean(0) @ powers, powers]


def fit(cases: Sequence[Case], true: Sequence[np.ndarray]) -> np.ndarray:
    """[output, coefficient]. Every passage counts the same, however long."""
    laws = []
    for output in range(true[0].shape[1]):
        features, sizes, errors = [], [], []
        for case, right in zip(cases, true, strict=True):
            error, at = (right - case.predicted)[:, output], np.linspace(0, len(right) - 1, _POINTS).astype(int)
            features.append(_features(case, output)[at])
            sizes.append(np.log(_local_rms(error, case.sampling_hz))[at])
            errors.append(np.abs(error[at]))
        scaled = []
        for index, own in enumerate(features):
            others = [i for i in range(len(cases)) if i != index] or [index]
            scaled.append(errors[index] / np.exp(own @ _law([features[i] for i in others], [sizes[i] for i in others])))
        law = _law(features, sizes)
        law[0] += np.log(np.quantile(scaled, NOMINAL) + 1e-300)
        laws.append(law)
    return np.array(laws)


def half_widths(laws: np.ndarray, case: Case) -> np.ndarray:
    return np.column_stack([np.exp(_features(case, output) @ law) for output, law in enumerate(laws)])
