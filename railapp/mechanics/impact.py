"""Masses in a line with crushing interfaces between them: a trolley against a wall, or two trains."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from railapp.compiled import kernel
from railapp.errors import InputError
from railapp.results import Progress

KNOTS = 2001
MAX_STEPS = 500_000_000  # time steps times interfaces
_STEPS_AT_ONCE = 2_000_000


class Law(NamedTuple):
    """While it crushes deeper, F = static(x) + viscous(x) v^exponent. It unloads and reloads along a straight line.

    The tables have `KNOTS` even steps from no crush to `depth`. Beyond it the force rises by `hardening`.
    An interface carries no tension. All in SI units.
    """

    depth: float
    static: np.ndarray
    viscous: np.ndarray
    exponent: float
    unloading: float
    hardening: float = 0.0

    def combined(self, side_by_side: int, in_line: int) -> "Law":
        """Several such absorbers. Those in line are taken to crush equally."""
        stiffer = side_by_side / in_line
        viscous = self.viscous * side_by_side / in_line**self.exponent
        return Law(
            self.depth * in_line,
            self.static * side_by_side,
            viscous,
            self.exponent,
            self.unloading * stiffer,
            self.hardening * stiffer,
        )


class Motion(NamedTuple):
    """A row for each time; a column for each mass (`velocity`) or each interface (the others)."""

    velocity: np.ndarray
    crush: np.ndarray
    force: np.ndarray
    work: np.ndarray


def collide(
    masses: Sequence[float],
    speeds: Sequence[float],
    laws: Sequence[Law],
    time: np.ndarray,
    gravity: float = 0.0,
    progress: Progress | None = None,
) -> Motion:
    """Integrate by velocity Verlet, and sample at `time`, which is even and starts at 0.

    Law i acts between masses i and i + 1. An infinite mass is a wall. `gravity` acts along the travel.
    """
    mobility, velocity = 1 / np.array(masses, float), np.array(speeds, float)
    tables = np.array([(law.static, law.viscous) for law in laws])
    constants = np.array([(law.depth, law.exponent, law.unloading, law.hardening) for law in laws], float)
    stiffest = constants[:, 2:].max(1) * (mobility[:-1] + mobility[1:])
    longest = min(0.02 / math.sqrt(stiffest.max()), constants[:, 0].min() / KNOTS / np.ptp(velocity))
    substeps = math.ceil(time[1] / longest)
    if substeps * len(time) * len(laws) > MAX_STEPS:
        raise InputError("the impact lasts too long for so stiff an absorber: check the masses and the speed")
    state = np.zeros((4, len(laws)))
    velocities, samples = np.empty((len(time), len(masses))), np.zeros((len(time), 3, len(laws)))
    velocities[0], rows = velocity, max(_STEPS_AT_ONCE // (substeps * len(laws)), 1)
    for first in range(1, len(time), rows):
        (progress or Progress()).step(first / len(time), "Integrating the motion")
        out = velocities[first : first + rows], samples[first : first + rows]
        _advance(mobility, gravity, tables, constants, time[1] / substeps, substeps, velocity, state, *out)
    return Motion(velocities, samples[:, 0], samples[:, 1], samples[:, 2])


@kernel
def _resistance(table: np.ndarray, constants: np.ndarray, crush: float, deepest: float, speed: float) -> float:
    depth, exponent, unloading, hardening = constants[0], constants[1], constants[2], constants[3]
    place = min(deepest / depth, 1.0) * (KNOTS - 1)
    knot = min(int(place), KNOTS - 2)
    share = place - knot
    force = table[0, knot] + share * (table[0, knot + 1] - table[0, knot]) + hardening * max(deepest - depth, 0.0)
    if crush < deepest or speed <= 0:  # the line reaches zero by the origin at the latest, so no energy is made
        return max(force - max(unloading, force / max(deepest, 1e-12)) * (deepest - crush), 0.0)
    return force + (table[1, knot] + share * (table[1, knot + 1] - table[1, knot])) * speed**exponent


@kernel
def _kick(mobility: np.ndarray, gravity: float, force: np.ndarray, step: float, velocity: np.ndarray) -> None:
    for index in range(len(velocity)):
        behind = force[index - 1] if index else 0.0
        ahead = force[index] if index < len(force) else 0.0
        if mobility[index]:
            velocity[index] += step * (gravity + mobility[index] * (behind - ahead))


@kernel
def _advance(
    mobility: np.ndarray,
    gravity: float,
    tables: np.ndarray,
    constants: np.ndarray,
    step: float,
    substeps: int,
    velocity: np.ndarray,
    state: np.ndarray,
    velocities: np.ndarray,
    samples: np.ndarray,
) -> None:
    crush, force, work, deepest = state[0], state[1], state[2], state[3]
    for row in range(len(samples)):
        for _ in range(substeps):
            _kick(mobility, gravity, force, step / 2, velocity)
            for gap in range(len(crush)):
                speed = velocity[gap] - velocity[gap + 1]
                crush[gap] += step * speed
                deepest[gap] = max(deepest[gap], crush[gap])
                now = _resistance(tables[gap], constants[gap], crush[gap], deepest[gap], speed)
                work[gap] += (force[gap] + now) / 2 * step * speed
                force[gap] = now
            _kick(mobility, gravity, force, step / 2, velocity)
        for index in range(len(velocity)):
            velocities[row, index] = velocity[index]
        for gap in range(len(crush)):
            for kind in range(3):
                samples[row, kind, gap] = state[kind, gap]
