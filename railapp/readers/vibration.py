"""A vibration record from a table of time and one or more channels."""

import numpy as np

from railapp.errors import InputError
from railapp.readers.numbers import looks_numeric
from railapp.readers.table import Sheet
from railapp.results import Column, Table


def vibration_in(sheet: Sheet, name: str) -> Table:
    """Channels keep the unit that they are written in, as neither frequency nor damping depends on it."""
    clock = sheet.require({"time", "t"}, "time [s]")
    time = sheet.measured(clock, "s")
    if len(time) < 32:
        raise InputError("a record needs at least 32 samples")
    steps = np.diff(time)
    step = np.median(steps)
    if step <= 0 or np.abs(steps - step).max() > 0.6 * step:
        line = sheet.rows[np.abs(steps - step).argmax() + 1].line
        raise InputError(f"line {line}: the time does not rise in even steps")
    channels = [
        Column.of(heading.name or f"column {index + 1}", heading.unit, sheet.numbers(index))
        for index, heading in enumerate(sheet.headings)
        if index != clock and any(map(looks_numeric, sheet.texts(index)[:32]))
    ]
    if not channels:
        raise InputError("there is no column of numbers beside the time")
    return Table(title=name, columns=(Column.of("time", "s", time, 7), *channels), printed=False)
