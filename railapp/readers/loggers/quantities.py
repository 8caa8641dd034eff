"""Units as loggers write them, and the response that each one measures."""

import unicodedata

import numpy as np

from railapp import units
from railapp.errors import InputError
from railapp.model.sensor import MEASURES
from railapp.results import Column

STANDARD_GRAVITY = 9.80665  # m/s2: the g of an accelerometer's calibration
_LOGGERS_OWN = {
    "um": ("displacement", 1e-6),
    "g": ("acceleration", STANDARD_GRAVITY),
    "mg": ("acceleration", STANDARD_GRAVITY / 1e3),
    "cm/s2": ("acceleration", 1e-2),
    "mm/s2": ("acceleration", 1e-3),
    "mm/m": ("strain", 1e-3),
}
RESPONSE_UNITS: dict[str, tuple[str, float]] = {  # unit: (quantity, size in the quantity's own unit)
    unit: (quantity, units.factor(unit, measure.unit))
    for quantity, measure in MEASURES.items()
    for unit in units.units_of(units.dimension_of(measure.unit))
} | _LOGGERS_OWN
_SPELLINGS = {unit: unit for unit in _LOGGERS_OWN} | {
    **dict.fromkeys(("um/m", "ue", "ustrain", "ustr"), "um/m"),
    **dict.fromkeys(("m/s/s", "ms-2", "m s-2", "m/sec2"), "m/s2"),
    "strain": "m/m",
    "gal": "cm/s2",
}


def spelled(text: str) -> str:
    """The usual spelling of a unit; one that is not known stays as it is written."""
    text = text.strip()
    plain = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u").replace("\\", "/").replace("^", "")
    if text == "nm":  # nanometres, which any other letter case would make newton metres
        return text
    return _SPELLINGS.get(plain) or units.recognise(text) or text


def response_of(channel: Column) -> tuple[str, float]:
    """The quantity that a channel measures, and the factor that brings it to that quantity's unit."""
    if channel.unit not in RESPONSE_UNITS:
        has = f'is in "{channel.unit}"' if channel.unit else "has no unit"
        raise InputError(f'channel "{channel.name}" {has}: import it in one of {", ".join(RESPONSE_UNITS)}')
    return RESPONSE_UNITS[channel.unit]


def typical(values: np.ndarray) -> float:
    """The median of up to a million evenly spread values, leaving out missing ones."""
    some = values[:: len(values) // 1_000_000 + 1]
    some = some[np.isfinite(some)]
    return float(np.median(some)) if len(some) else 0.0
