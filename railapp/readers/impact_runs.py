"""From the channels of a run to its record: the few histories that the crash analysis uses, on one clock."""

from collections.abc import Mapping, Sequence

import numpy as np

from railapp import units
from railapp.errors import InputError, suggestion
from railapp.readers.dyna import Channel
from railapp.results import Column, Table

SI = {"time": "s", "force": "N", "displacement": "m", "velocity": "m/s", "acceleration": "m/s2", "energy": "J"}
QUANTITIES = tuple(SI)[1:]
NO_CHANNEL = "none"
_SUFFICIENT = ("force", "acceleration", "velocity")  # any one of them gives the other curves
MIN_SAMPLES, MAX_SAMPLES = 10, 2_000_000


class WhichChannel(InputError):
    """Several channels could hold a quantity. The window asks which; nothing guesses it."""

    def __init__(self, quantity: str, choices: list[str]) -> None:
        self.quantity, self.choices = quantity, choices
        listed = ", ".join(f'"{name:.40}"' for name in choices[:8]) + ", …" * (len(choices) > 8)
        super().__init__(f'say which channel holds the {quantity}, as in {quantity} = "{choices[0]:.40}": {listed}')


def _named(channels: Sequence[Channel], quantity: str, name: str) -> Channel:
    found = [channel for channel in channels if channel.name.casefold().split() == name.casefold().split()]
    if len(found) > 1:
        raise InputError(f'{quantity}: several channels are named "{name}": give each its own name')
    if not found:
        raise InputError(f'{quantity}: there is no channel "{name}"{suggestion(name, [c.name for c in channels])}')
    return found[0]


def _evident(channels: Sequence[Channel], quantity: str, sources: set[str]) -> Channel | None:
    """The largest direction of the only source, or of a source that is in use already."""
    strongest: dict[str, Channel] = {}
    candidates = [channel for channel in channels if channel.quantity == quantity and channel.values.any()]
    for channel in sorted(candidates, key=lambda channel: -np.abs(channel.values).max()):
        strongest.setdefault(channel.source, channel)
    found = [channel for source, channel in strongest.items() if source in sources] or list(strongest.values())
    if len(found) > 1:
        raise WhichChannel(quantity, [channel.name for channel in found])
    return _named(channels, quantity, found[0].name) if found else None


def _choose(channels: Sequence[Channel], names: Mapping[str, str]) -> dict[str, Channel]:
    chosen = {key: _named(channels, key, name) for key, name in names.items() if name.casefold() != NO_CHANNEL}
    for quantity in QUANTITIES:
        needless = {"force": "acceleration", "acceleration": "force"}.get(quantity) in chosen
        if quantity not in names and not needless:
            sources = {"model", *(channel.source for channel in chosen.values())}
            if found := _evident(channels, quantity, sources):
                chosen[quantity] = found
    if not chosen.keys() & set(_SUFFICIENT):
        unknown = [channel.name for channel in channels if not channel.quantity and channel.values.any()]
        if unknown and (unasked := [quantity for quantity in _SUFFICIENT if quantity not in names]):
            raise WhichChannel(unasked[0], unknown)
        raise InputError("a run needs a force, an acceleration or a velocity; for LS-DYNA, import the run's folder")
    return chosen


def _in_si(quantity: str, name: str, unit: str, values: np.ndarray) -> tuple[str, np.ndarray]:
    """Values without a unit stay as they are: the study's unit system applies to them."""
    if not unit:
        return "", values
    known, allowed = units.recognise(unit), units.units_of(units.dimension_of(SI[quantity]))
    if known not in allowed:
        raise InputError(f'"{name}": the unit "{unit}" is not one of {", ".join(allowed)}, so it is no {quantity}')
    return SI[quantity], values * units.factor(str(known), SI[quantity])


def run_record(channels: Sequence[Channel], names: Mapping[str, str]) -> Table:
    """`names` gives the channel of each quantity that is not evident. The title tells which were taken."""
    chosen = _choose(channels, names)
    clocks = {key: _in_si("time", "time", channel.time_unit, channel.time) for key, channel in chosen.items()}
    if len({unit for unit, _ in clocks.values()}) > 1:
        raise InputError("some channels state their unit of time and some do not: state it for all")
    if short := [channel.name for channel in chosen.values() if len(channel.time) < MIN_SAMPLES]:
        raise InputError(f'"{short[0]}" has fewer than {MIN_SAMPLES} samples')
    time_unit, time = max(clocks.values(), key=lambda clock: len(clock[1]))
    start, end = max(at[0] for _, at in clocks.values()), min(at[-1] for _, at in clocks.values())
    time = np.unique(time[(time >= start) & (time <= end)])
    if not MIN_SAMPLES <= len(time) <= MAX_SAMPLES:
        raise InputError(f"the channels must share from {MIN_SAMPLES} to {MAX_SAMPLES} times, not {len(time)}")
    columns = [Column.of("time", time_unit, time)]
    for quantity in filter(chosen.__contains__, QUANTITIES):
        channel = chosen[quantity]
        unit, values = _in_si(quantity, channel.name, channel.unit, channel.values)
        if not np.isfinite(values).all():
            raise InputError(f'"{channel.name}" holds values that are missing or not numbers')
        columns.append(Column.of(quantity, unit, np.interp(time, clocks[quantity][1], values)))
    return Table(title=", ".join(channel.name for channel in chosen.values()), columns=tuple(columns), printed=False)
