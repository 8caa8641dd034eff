"""Scores of a predicted history against the true one: equations 22 to 32 of the LSTM paper."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Scores(NamedTuple):
    """Errors are in the signal's unit, or its square. A score that a constant signal lacks is NaN."""

    pearson: float
    apve_percent: float  # error of the largest absolute value
    r2: float
    mae: float
    mse: float
    rmse: float
    weighted_r2: float  # these four weigh each sample by its true absolute value
    wmae: float
    wmse: float
    wrmse: float


def score(predicted: np.ndarray, true: np.ndarray) -> Scores:
    predicted, true = np.asarray(predicted, float), np.asarray(true, float)
    error, spread, peak = predicted - true, true - true.mean(), np.abs(true).max()

    def errors(weight: np.ndarray) -> tuple[float, float, float, float]:
        mse = weight @ error**2 / weight.sum()
        return (
            1 - weight @ error**2 / (weight @ spread**2),
            weight @ np.abs(error) / weight.sum(),
            mse,
            mse**0.5,
        )

    with np.errstate(divide="ignore", invalid="ignore"):
        pearson = (predicted - predicted.mean()) @ spread / (len(true) * predicted.std() * true.std())
        apve = 100 * abs(peak - np.abs(predicted).max()) / peak
        values = (pearson, apve, *errors(np.ones(len(true))), *errors(np.abs(true) / peak))
    return Scores(*(float(value) if np.isfinite(value) else np.nan for value in values))


def relative_error(predicted: Sequence[np.ndarray], true: Sequence[np.ndarray], floor: float = 1e-30) -> float:
    """The geometric mean, over sequences and outputs, of the squared error relative to the variance.

    Under a plain mean, one resonant passage or the hardest output would choose the epoch alone.
    """
    pairs = zip(predicted, true, strict=True)
    relative = [np.mean((guess - right) ** 2, axis=0) / (right.var(axis=0) + floor) for guess, right in pairs]
    return float(np.exp(np.log(np.array(relative) + 1e-12).mean()))
