"""An event as the weighing methods see it: strain in short cells of time, and where each axle is in each cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railapp.analyses.weighing.axles import Passage
from railapp.analyses.weighing.settings import WeighingSettings
from railapp.analyses.weighing.signals import Event

CELL_M = 0.2
_CELLS_AT_ONCE = 512
# The error of the model in each cell, as a share of a gauge's peak: under axles, and under bogies, whose
# wheelbase is not known and changes the shape of a short influence line.
_MODEL_ERROR = {"girder": (0.015, 0.015), "cross-beam": (0.015, 0.15), "deck": (0.015, 0.3)}


class Scene:
    """A cell is the time in which the fastest axle moves `CELL_M`. Axles are numbered through all passages."""

    def __init__(self, event: Event, passages: list[Passage], settings: WeighingSettings) -> None:
        self.passages, self.temperature, self.span = passages, event.temperature, settings.span_m
        travels = [passage.travel for passage in passages if passage.travel]
        self.speeds = np.concatenate([t.speed(p.times) for t, p in zip(travels, passages, strict=True)])
        samples = max(CELL_M * event.rate / self.speeds.max(), 1.0)
        edges = np.arange(0, event.strain.shape[1], samples)
        sums = np.cumsum(np.pad(event.strain, ((0, 0), (1, 0))), axis=1)
        whole = edges.astype(int)
        self.strain = np.diff(sums[:, whole] + (edges - whole) * event.strain[:, whole]) / samples  # [gauge, cell]
        self.time, self.step = (edges[:-1] + samples / 2 - 0.5) / event.rate, samples / event.rate
        self.noise = event.noise / np.sqrt(samples)
        bogies = any(passage.bogies for passage in passages)
        self.model_error = np.array([_MODEL_ERROR[gauge.role][bogies] for gauge in settings.gauges])
        counts = [len(passage.behind) for passage in passages]
        self.owner, self.first = np.repeat(np.arange(len(passages)), counts), np.cumsum([0, *counts])
        self._behind = np.concatenate([passage.behind for passage in passages])
        self._direction = np.array([passage.direction for passage in passages])[self.owner]
        self._leads, self._start = np.array([travel.at(self.time) for travel in travels]).T, settings.span_start_m
        ends = np.sort(self._direction[:, None] * (self._start + np.array([0, self.span]))) + self._behind[:, None]
        cells = [np.searchsorted(self._leads[:, owner], own) for owner, own in zip(self.owner, ends, strict=True)]
        self.enters, self.leaves = np.array(cells).T  # each axle's first cell on the span, and its first one off it

    def places(self, cells: slice) -> tuple[np.ndarray, np.ndarray]:
        """The axles that are on the span during these cells, and their places [cell, axle] as shares of it."""
        axles = np.flatnonzero((self.enters < cells.stop) & (self.leaves > cells.start))
        x = self._direction[axles] * (self._leads[cells][:, self.owner[axles]] - self._behind[axles])
        return axles, (x - self._start) / self.span

    def stretches(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        for first in range(self.enters.min(), self.leaves.max(), _CELLS_AT_ONCE):
            cells = slice(first, min(first + _CELLS_AT_ONCE, self.leaves.max()))
            yield cells, *self.places(cells)

    def peak(self, gauge: int, position: float, axles: slice) -> float:
        """The largest strain, averaged over three cells, while these axles pass the gauge."""
        lead, own = self._leads[:, self.owner[axles.start]], self._behind[axles]
        first, last = np.searchsorted(lead, self._direction[axles.start] * position + own[[0, -1]])
        cells = self.strain[gauge, max(first - 3, 0) : last + 3]
        return float(np.abs(np.convolve(cells, np.full(3, 1 / 3))).max()) if cells.size else 0.0

    def vehicles(self) -> list[slice]:
        return [
            slice(first + own.start, first + own.stop)
            for passage, first in zip(self.passages, self.first, strict=False)
            for own, _ in passage.vehicles
        ]


@dataclass(frozen=True)
class Lines:
    """Influence lines in µm/m for each kN, straight between evenly spaced knots over the span."""

    knots: np.ndarray  # [gauge, knot]

    def at(self, places: np.ndarray) -> np.ndarray:
        """[gauge, cell, axle]"""
        index, left, right = hats(places, self.knots.shape[1])
        return self.knots[:, index] * left + self.knots[:, index + 1] * right


def hats(places: np.ndarray, knots: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The knot before each place, its weight and the next one's. Off the span both are zero."""
    on, scaled = (places >= 0) & (places < 1), places * (knots - 1)
    index = np.clip(scaled.astype(int), 0, knots - 2)
    return index, on * (index + 1 - scaled), on * (scaled - index)


def least_squares(scene: Scene, lines: Lines, weights: np.ndarray) -> np.ndarray:
    """Moses's method: the constant axle loads whose static strain best fits the gauges, as weighted."""
    normal, right = np.zeros((len(scene.owner),) * 2), np.zeros(len(scene.owner))
    for cells, axles, places in scene.stretches():
        if axles.size:
            rows = (weights[:, None, None] * lines.at(places)).reshape(-1, len(axles))
            normal[np.ix_(axles, axles)] += rows.T @ rows
            right[axles] += rows.T @ (weights[:, None] * scene.strain[:, cells]).ravel()
    normal[np.diag_indices_from(normal)] += 1e-10 * normal.diagonal().mean() + 1e-300
    return np.linalg.solve(normal, right)
