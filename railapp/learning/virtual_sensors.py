"""Any channel from the others, by a two-sided filter. One inverse serves every set of failed channels."""

from collections.abc import Sequence

import numpy as np

from railapp.learning.filters import filtered, gram, r2, ridge, rms
from railapp.results import Progress

RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
MOST_WEIGHTS, NEAREST = 800, 3


def _gram(events: Sequence[np.ndarray], reach: int) -> np.ndarray:
    return np.sum([gram(event / rms(event), 2 * reach + 1) for event in events], axis=0)


class _Rebuilder:
    def __init__(self, matrix: np.ndarray, reach: int, weight: float) -> None:
        self._inverse, self._reach = ridge(matrix, np.eye(len(matrix)), weight), reach

    def rebuild(self, event: np.ndarray, wanted: Sequence[int], failed: Sequence[int]) -> np.ndarray:
        width, columns = event.shape[1], []
        for channel in wanted:
            out = np.flatnonzero(np.isin(np.arange(len(self._inverse)) % width, [channel, *failed]))
            target = (out == self._reach * width + channel).astype(float)
            columns.append(-self._inverse[:, out] @ np.linalg.solve(self._inverse[np.ix_(out, out)], target))
            columns[-1][out] = 0
        padded = np.pad(np.nan_to_num(event), ((0, self._reach), (0, 0)))
        return filtered(padded, np.column_stack(columns))[self._reach :]


class VirtualSensors:
    """Each wanted channel gets the reach and ridge that do best on the validation events."""

    def __init__(
        self,
        training: Sequence[np.ndarray],
        validation: Sequence[np.ndarray],
        wanted: Sequence[int],
        progress: Progress,
        static: bool = False,
    ) -> None:
        self._wanted, longest = np.array(wanted), min(25, MOST_WEIGHTS // (2 * training[0].shape[1]))
        reaches = [0] if static else sorted({min(2, longest), longest // 2, longest})
        designs, scores, grams = [(reach, weight) for reach in reaches for weight in RIDGES], [], {}
        for number, (reach, weight) in enumerate(designs):
            progress.step(number / len(designs), "Learning the virtual sensors")
            if reach not in grams:
                grams[reach] = _gram(training, reach)
            model = _Rebuilder(grams[reach], reach, weight)
            scores.append(sum(np.nan_to_num(r2(model.rebuild(one, wanted, ()), one[:, wanted])) for one in validation))
        self._reach, self._matrix = reaches[-1], grams[reaches[-1]]
        self._choice, self._models = np.argmax(scores, axis=0), {}
        for index in set(self._choice):
            reach, weight = designs[index]
            self._models[index] = _Rebuilder(grams[reach] + _gram(validation, reach), reach, weight)

    def predict(self, event: np.ndarray) -> np.ndarray:
        """Each wanted channel as if it had failed, from those that have no gaps."""
        failed, rebuilt = np.flatnonzero(np.isnan(event).any(axis=0)), np.empty((len(event), len(self._wanted)))
        for index, model in self._models.items():
            chosen = self._choice == index
            rebuilt[:, chosen] = model.rebuild(event, self._wanted[chosen].tolist(), failed.tolist())
        return rebuilt

    def from_nearest(self, event: np.ndarray) -> np.ndarray:
        """Each wanted channel from the few that tell most about it.

        A filter on all channels leans on the dynamics between them, which change once the structure yields.
        """
        width, matrix = event.shape[1], self._matrix
        weights, working = np.zeros((len(matrix), len(self._wanted))), np.flatnonzero(np.isfinite(event).all(axis=0))

        def fit(sources: list[int], channel: int) -> tuple[float, np.ndarray, np.ndarray]:
            rows = np.flatnonzero(np.isin(np.arange(len(matrix)) % width, sources))
            right = matrix[rows, self._reach * width + channel]
            solved = ridge(matrix[np.ix_(rows, rows)], right, 1e-2)
            return float(solved @ right), rows, solved

        for column, channel in enumerate(self._wanted):
            chosen, others = list[int](), [int(other) for other in working if other != channel]
            for _ in range(min(NEAREST, len(others))):
                chosen.append(others.pop(int(np.argmax([fit([*chosen, other], channel)[0] for other in others]))))
            _, rows, weights_of_rows = fit(chosen, channel)
            weights[rows, column] = weights_of_rows
        return filtered(np.pad(np.nan_to_num(event), ((0, self._reach), (0, 0))), weights)[self._reach :]
