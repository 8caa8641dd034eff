"""Modes that another program computed, in place of the beam's."""

import numpy as np

from railapp.errors import InputError
from railapp.mechanics.modes import Deck, Modes, spans_of
from railapp.model import Bridge, Sensor
from railapp.results import Table

_END_M = 0.05  # how far the table may reach past the bridge, or a span


class ImportedDeck(Deck):
    """Vertical shapes along the track, joined by a cubic spline in each span, and at named output points.

    The table is as `railapp.readers.modes` leaves it: the same places for each mode, in rising frequency.
    """

    forces = ()

    def __init__(self, bridge: Bridge, table: Table) -> None:
        from scipy.interpolate import CubicSpline

        count = len(set(table["mode"].values))
        column = {name: table[name].values.reshape(count, -1) for name in (c.name for c in table.columns)}
        self.spans, self.omega = spans_of(bridge), 2 * np.pi * column["frequency"][:, 0]
        typed = np.nan if bridge.damping_ratio is None else bridge.damping_ratio
        self.damping = np.nan_to_num(column["damping"][:, 0] / 100, nan=typed)
        shapes, x, names = (
            (column["shape"] / np.sqrt(column["modal mass"])).T,
            column["position"][0],
            column["point"][0],
        )
        if x.min() < -_END_M or x.max() > bridge.length_m + _END_M:
            raise InputError(
                f"modes_file: its positions run from {x.min():g} to {x.max():g} m, beyond the bridge's 0 to "
                f"{bridge.length_m:g} m: measure them from the first support, and check bridge.spans_m"
            )
        self._points = {name: (float(x[row]), shapes[row]) for row, name in enumerate(names) if name}
        self._splines = []
        for number, span in enumerate(self.spans, start=1):
            end = span.start + span.length
            inside = (names == "") & (x > span.start - _END_M) & (x < end + _END_M)
            rows = np.flatnonzero(inside)[np.argsort(x[inside])]
            if len(rows) < 5 or np.diff(np.r_[span.start, x[rows], end]).max() > span.length / 4 + 1e-6:
                raise InputError(
                    f"modes_file: span {number}, from {span.start:g} to {end:g} m, needs at least five points along "
                    "the track, no more than a quarter of it apart"
                )
            self._splines.append(CubicSpline(x[rows], shapes[rows]))

    @property
    def points(self) -> dict[str, tuple[float, np.ndarray]]:
        return {name: (x, shapes[: len(self.omega)]) for name, (x, shapes) in self._points.items()}

    def lowest(self, count: int) -> "ImportedDeck":
        if count > len(self.omega):
            raise InputError(f"modes: {count} are asked for, and modes_file holds {len(self.omega)}")
        return super().lowest(count)

    def half_waves(self, span: int) -> float:
        shapes = self.shapes("displacement", span, self._splines[span].x)
        return float((np.diff(np.sign(shapes[1:-1]), axis=0) != 0).sum(0).max() + 1)

    def shapes(self, quantity: str, span: int, x: np.ndarray) -> np.ndarray:
        return self._splines[span](x)[:, : len(self.omega)]

    def influences(self, quantity: str, home: int, at: np.ndarray, span: int, x: np.ndarray) -> np.ndarray:
        """Only the modes are known, so the static deflection is theirs."""
        return -self.shapes(quantity, span, x) @ (self.shapes(quantity, home, at) / self.omega**2).T

    def reading(self, sensor: Sensor) -> np.ndarray:
        """A sensor with the name of an output point reads that point; any other reads the track."""
        if sensor.quantity not in ("displacement", "acceleration"):
            raise InputError(f'sensor "{sensor.name}": imported modes hold no {sensor.quantity}, only displacements')
        for name, (x, shapes) in self.points.items():
            if name.casefold() == sensor.name.casefold():
                if abs(x - sensor.position_m) > _END_M:
                    raise InputError(f'sensor "{sensor.name}": its output point in modes_file is at {x:g} m')
                return shapes
        return super().reading(sensor)


class ImportedModes(Modes):
    def __init__(self, bridge: Bridge, table: Table, count: int | None = None) -> None:
        deck = ImportedDeck(bridge, table)
        self.bridge, self.decks = bridge, [deck.lowest(count) if count else deck]
        self.frequencies_hz, self.damping = self.decks[0].omega / (2 * np.pi), self.decks[0].damping
