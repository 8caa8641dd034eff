"""An imported record becomes a run: in SI units, from first contact, completed, and checked by its balances."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from railapp.analyses.crash.history import History, Trolley, integral
from railapp.analyses.crash.settings import UNIT_SYSTEMS
from railapp.errors import InputError
from railapp.readers.impact_runs import MIN_SAMPLES
from railapp.results import Table
from railapp.units import number

REFUSED_BEYOND = 0.25  # friction, hourglass energy and wheel inertia explain less than this
MAX_SAMPLES = 200_000
_MAX_STROKE_M, _MAX_SECONDS = 20.0, 5.0
_POWERS = {  # of length, time and mass
    "time": (0, 1, 0),
    "force": (1, -2, 1),
    "displacement": (1, 0, 0),
    "velocity": (1, -1, 0),
    "acceleration": (1, -2, 0),
    "energy": (2, -2, 1),
}
_IMPULSE = "the force column holds an impulse, which only ever grows: export its rate of change instead"


class Checked(NamedTuple):
    history: History
    balances: dict[str, float]  # momentum, travel and energy, as far as there are channels; 1 is perfect


def checked_run(record: Table, speed: float | None, trolley: Trolley, system: str) -> Checked:
    """Refuses a run that does not balance, and names a unit system in which it would."""
    bare = [column.name for column in record.columns if not column.unit]
    if bare and system not in UNIT_SYSTEMS:
        raise InputError(f"its {bare[0]} has no unit: set unit_system to one of {', '.join(UNIT_SYSTEMS)}")
    try:
        return _checked(record, speed, trolley, system)
    except InputError as error:
        for other in UNIT_SYSTEMS if bare else ():
            with suppress(InputError):
                _checked(record, speed, trolley, other)
                error.args = (f'{error}; it balances with unit_system "{other}"',)
                break
        raise


def _checked(record: Table, speed: float | None, trolley: Trolley, system: str) -> Checked:
    given = {
        column.name: column.values * (1 if column.unit else np.power(UNIT_SYSTEMS[system], _POWERS[column.name]).prod())
        for column in record.columns
    }
    measured_force = "force" in given or "acceleration" in given
    given = _from_contact(given, trolley)
    time, force = given["time"], given["force"]
    impulse, balances = integral(force, time), dict[str, float]()
    if "velocity" in given:
        velocity = given["velocity"] * np.sign(given["velocity"][0])
        speed = speed or float(velocity[0])
        if not speed or abs(velocity[0] / speed - 1) > 0.05:
            raise InputError(f"its velocity at first contact is {number(velocity[0])} m/s, not its stated speed")
        lost = trolley.mass * (velocity[0] + trolley.gravity * time - velocity)
        balances |= {"momentum": _ratio(impulse.max(), lost.max())} if measured_force else {}
    elif speed is None:
        raise InputError("it has no velocity channel, so its speed_m_s is required")
    else:
        velocity = speed + trolley.gravity * time - impulse / trolley.mass
    displacement = integral(velocity, time)
    if "displacement" in given:
        moved = given["displacement"] - given["displacement"][0]
        moved *= np.sign(moved[max(displacement.argmax() // 2, 1)])
        balances["travel"], displacement = _ratio(moved.max(), displacement.max()), moved
    energy = integral(force, displacement)
    if "energy" in given:
        stored = given["energy"] - given["energy"][0]
        balances["energy"], energy = _ratio(stored.max(), energy.max()), stored
    history = History(speed, time, displacement, velocity, force, energy)
    _judge(history, balances, float(impulse.max() / (trolley.mass * (speed + trolley.gravity * time[-1]))))
    return Checked(history, balances)


def _ratio(value: float, expected: float) -> float:
    return float(value / expected) if expected > 0 else np.inf


def _from_contact(given: dict[str, np.ndarray], trolley: Trolley) -> dict[str, np.ndarray]:
    """Even samples from the foot of the first rise in force to half the pulse's length after it."""
    time = given["time"]
    if "force" in given or "acceleration" in given:
        force = given["force"] if "force" in given else trolley.mass * given["acceleration"]
        force = force * np.sign(integral(force, time)[-1])
    else:
        force = trolley.mass * (trolley.gravity - np.gradient(given["velocity"] * np.sign(given["velocity"][0]), time))
    if force.max() <= 0:
        raise InputError("its force is zero throughout")
    # The pulse is where the impulse grows faster than 2 % of the usual force would make it. Unlike a threshold on
    # the force, that keeps a soft first stage and the gap after it, and ignores spikes of noise.
    level = float(integral(np.maximum(force, 0) ** 2, time)[-1] / integral(np.maximum(force, 0), time)[-1])
    excess = integral(force - 0.02 * level, time)
    last = int((excess - np.minimum.accumulate(excess)).argmax())
    first = int(excess[: last + 1].argmin())
    while first and force[first] > 1e-3 * level and force[first - 1] < force[first]:
        first -= 1
    kept = time[first:][time[first:] <= time[first] + 1.5 * (time[last] - time[first])]
    if len(kept) < MIN_SAMPLES:
        raise InputError(f"the impact has fewer than {MIN_SAMPLES} samples")
    if np.diff(kept).max() > max(0.05 * np.ptp(kept), 2.5 * np.median(np.diff(kept))):
        raise InputError(f"samples are missing after {number(kept[np.diff(kept).argmax()])} s")
    even = np.linspace(kept[0], kept[-1], min(len(kept), MAX_SAMPLES))
    resampled = {name: np.interp(even, time, values) for name, values in (given | {"force": force}).items()}
    return resampled | {"time": even - even[0]}


def _judge(run: History, balances: dict[str, float], momentum_share: float) -> None:
    causes = {
        "momentum": "the impulse of the force is {} times the momentum lost",
        "travel": "the displacement is {} times what the motion gives",
        "energy": "the internal energy is {} times the work of the force",
    }
    problems = [
        f"{causes[name].format(number(ratio, 3))}: check the unit system, the mass and the channels"
        for name, ratio in balances.items()
        if not abs(ratio - 1) <= REFUSED_BEYOND
    ]
    if not 0.02 <= momentum_share <= 2.1:
        problems.append(
            f"the impulse of the force is {number(momentum_share, 3)} times the momentum at impact: "
            "check the unit system, the mass and the speed"
        )
    if not (0 < run.stroke <= _MAX_STROKE_M and run.time[run.turn] <= _MAX_SECONDS):
        problems.append(f"it crushes {number(run.stroke)} m in {number(run.time[run.turn])} s: check the unit system")
    only_grows = np.abs(np.diff(run.force)).sum() < 1.2 * (run.force[-1] - run.force[0])
    if only_grows and (problems or not balances.keys() & {"momentum", "energy"}):
        raise InputError(_IMPULSE)
    if problems:
        raise InputError(problems[0])
