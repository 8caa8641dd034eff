"""A track profile from a table of position and level."""

import numpy as np

from railapp.errors import InputError
from railapp.readers.table import Sheet
from railapp.results import Column, Table

MAX_LEVEL_M = 1.0
_LEVELS = ("level", "elevation", "height", "irregularity", "z")


def _level(sheet: Sheet) -> np.ndarray:
    """The model is planar, so a recording car's two rails give their mean."""
    sides = {
        side: {key for name in _LEVELS for key in (f"{side} {name}", f"{name} {side}")} for side in ("left", "right")
    }
    if sheet.find(_LEVELS) is None and any(sheet.find(keys) is not None for keys in sides.values()):
        rails = [sheet.measured(sheet.require(keys, f"{side} level [mm]"), "m") for side, keys in sides.items()]
        return (rails[0] + rails[1]) / 2
    return sheet.measured(sheet.require(_LEVELS, "level [mm]"), "m")


def profile_in(sheet: Sheet, name: str) -> Table:
    """Positions rise in the direction of travel, whichever way the rows run."""
    position = sheet.measured(sheet.require({"position", "x", "chainage", "distance"}, "position [m]"), "m")
    level = _level(sheet)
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
