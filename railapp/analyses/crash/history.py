"""The four curves of one impact, and the figures that an engineer reads from them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from railapp.mechanics.cfc import cfc_filter
from railapp.mechanics.impact import Law, collide

CURVES = {"displacement": "m", "velocity": "m/s", "force": "N", "energy": "J"}


def integral(values: np.ndarray, over: np.ndarray) -> np.ndarray:
    """Cumulative, by the trapezoidal rule."""
    return np.r_[0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(over))]


@dataclass(frozen=True, eq=False)
class History:
    """In SI units, at even times from first contact. Crush, approach and compression are positive."""

    speed: float
    time: np.ndarray
    displacement: np.ndarray
    velocity: np.ndarray
    force: np.ndarray
    energy: np.ndarray

    @property
    def curves(self) -> np.ndarray:
        return np.array([self.displacement, self.velocity, self.force, self.energy])

    def at(self, time: np.ndarray) -> np.ndarray:
        """The curves at other times. After the record, the mass coasts."""
        curves = np.array([np.interp(time, self.time, curve) for curve in self.curves])
        after = np.maximum(time - self.time[-1], 0)
        curves[0] += after * self.velocity[-1]
        curves[2, after > self.time[1]] = 0
        return curves

    def filtered(self, name: str) -> "History":
        if name == "none":
            return self
        return replace(self, force=cfc_filter(self.force, self.time[1], int(name.removeprefix("CFC "))))

    @cached_property
    def turn(self) -> int:
        """The sample of deepest crush."""
        return int(self.displacement.argmax())

    @cached_property
    def work(self) -> np.ndarray:
        return integral(self.force, self.displacement)

    @property
    def stroke(self) -> float:
        return float(self.displacement[self.turn])

    @property
    def mean_force(self) -> float:
        """Work over stroke. The mean over time is another number."""
        return float(self.work[self.turn] / self.stroke)

    @property
    def restitution(self) -> float:
        return float(-self.velocity.min() / self.speed)

    @property
    def stops(self) -> bool:
        return self.restitution > -0.05

    @cached_property
    def duration(self) -> float:
        """Until the force has gone after the deepest crush, or else the record ends."""
        free = np.flatnonzero(self.force[self.turn :] < 0.02 * self.mean_force)
        return float(self.time[self.turn + free[0] if free.size else -1])

    @property
    def ends_loaded(self) -> bool:
        return not self.stops or self.duration == self.time[-1]


class Trolley(NamedTuple):
    mass: float
    gravity: float  # along the travel

    def hit(self, law: Law, speed: float, time: np.ndarray) -> History:
        """Run into a rigid wall behind an absorber."""
        motion = collide((self.mass, math.inf), (speed, 0.0), (law,), time, self.gravity)
        return History(speed, time, motion.crush[:, 0], motion.velocity[:, 0], motion.force[:, 0], motion.work[:, 0])
