"""Z-scores, and the linear model that a network has to beat."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class ZScore(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, chunks: Iterable[np.ndarray]) -> "ZScore":
        """Over the rows of all chunks, one chunk in memory at a time. A constant column scales by one."""
        count, total, squares, origin = 0, np.zeros(1), np.zeros(1), np.zeros(1)
        for chunk in chunks:
            origin = origin if count else chunk[0]
            shifted = chunk - origin
            count, total = count + len(chunk), total + shifted.sum(0, dtype=float)
            squares = squares + np.square(shifted).sum(0, dtype=float)
        mean, deviation = origin + total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        return cls(mean.astype(np.float32), np.where(deviation > 0, deviation, 1).astype(np.float32))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation

    def undo(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.deviation + self.mean


def fit_linear(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Lightly ridged least-squares weights from Z-scored inputs to Z-scored outputs."""
    gram, moment = np.zeros((1, 1)), np.zeros((1, 1))
    for inputs, outputs in pairs:
        gram, moment = gram + inputs.T @ inputs, moment + inputs.T @ outputs
    return np.linalg.solve(gram + 1e-4 * np.diag(gram).mean() * np.eye(len(gram)), moment)
