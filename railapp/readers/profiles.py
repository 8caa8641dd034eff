"""A track profile from a table of position and level."""

import numpy as np

from railapp.errors import InputError
from railapp.readers.table import Sheet
from railapp.results import Column, Table

MAX_LEVEL_M = 1.0


def profile_in(sheet: Sheet, name: str) -> Table:
    """Positions rise in the direction of travel, whichever way the rows run."""
    position = sheet.measured(sheet.require({"position", "x", "chainage", "distance"}, "position [m]"), "m")
    level = sheet.measured(sheet.require({"level", "elevation", "height", "irregularity", "z"}, "level [mm]"), "m")
    order = np.argsort(position, kind="stable")
    position, level, steps = position[order], level[order], np.diff(position[order])
    if len(position) < 4:
        raise InputError("a profile needs at least four points")
    if steps.min() == 0:
        raise InputError(f"line {sheet.rows[order[steps.argmin() + 1]].line}: this position is given twice")
    if steps.max() > 10 * np.median(steps):
        raise InputError(f"there is a gap of {steps.max():g} m after position {position[steps.argmax()]:.10g} m")
    if np.abs(level).max() > MAX_LEVEL_M:
        line = sheet.rows[order[np.abs(level).argmax()]].line
        raise InputError(f"line {line}: a level beyond {MAX_LEVEL_M:g} m is no irregularity; check the unit")
    columns = Column.of("position", "m", position), Column.of("level", "m", level)
    return Table(title=name, columns=columns, printed=False)
