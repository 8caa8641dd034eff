"""Units as files and people spell them, and numbers as people read them."""

import math
import unicodedata

GRAVITY = 9.81  # m/s2

# unit: (what it measures, its size in SI)
_UNITS: dict[str, tuple[str, float]] = {
    "m": ("length", 1.0),
    "km": ("length", 1e3),
    "cm": ("length", 1e-2),
    "mm": ("length", 1e-3),
    "ft": ("length", 0.3048),
    "in": ("length", 0.0254),
    "N": ("force", 1.0),
    "kN": ("force", 1e3),
    "MN": ("force", 1e6),
    "t": ("force", 1e3 * GRAVITY),  # axle loads are often given as masses
    "kg": ("force", GRAVITY),
    "kip": ("force", 4448.2216),
    "s": ("time", 1.0),
    "ms": ("time", 1e-3),
    "min": ("time", 60.0),
    "h": ("time", 3600.0),
    "m/s": ("velocity", 1.0),
    "mm/s": ("velocity", 1e-3),
    "km/h": ("velocity", 1 / 3.6),
    "J": ("energy", 1.0),
    "kJ": ("energy", 1e3),
    "g": ("acceleration", 9.80665),
    "m/s2": ("acceleration", 1.0),
    "N m": ("moment", 1.0),
    "kN m": ("moment", 1e3),
    "m/m": ("strain", 1.0),
    "um/m": ("strain", 1e-6),
    "m2/Hz": ("displacement density", 1.0),
    "mm2/Hz": ("displacement density", 1e-6),
}
_SPELLINGS = {unit.casefold(): unit for unit in _UNITS} | {
    **dict.fromkeys(("metre", "metres", "meter", "meters"), "m"),
    **dict.fromkeys(("tonne", "tonnes"), "t"),
    **dict.fromkeys(("sec", "seconds"), "s"),
    **dict.fromkeys(("m/s^2", "m_s2"), "m/s2"),
    **dict.fromkeys(("μm/m", "microstrain", "με"), "um/m"),
    **dict.fromkeys(("m_s", "mm/ms"), "m/s"),
    "kips": "kip",
    "nm": "N m",
    "knm": "kN m",
}
_PRETTY = {"um/m": "µm/m", "N m": "N·m", "kN m": "kN·m", "N m2": "N·m²", "kg m2": "kg·m²", "N s/m": "N·s/m"}
_PRETTY |= {"C": "°C", "C/m": "°C/m", "1/C": "1/°C", "kg/m3": "kg/m³"}
_PRETTY["um/m/kN"] = "µm/m per kN"


def recognise(text: str) -> str | None:
    """The unit that `text` spells, in any letter case, or None."""
    text = unicodedata.normalize("NFKC", text).strip()
    return None if text in ("mN", "Mm") else _SPELLINGS.get(text.casefold())  # in these two the case matters


def dimension_of(unit: str) -> str:
    return _UNITS[unit][0]


def units_of(dimension: str) -> list[str]:
    return [unit for unit, (kind, _) in _UNITS.items() if kind == dimension]


def factor(unit: str, target: str) -> float:
    """Multiply a value in `unit` by this to get it in `target`."""
    if unit == target:
        return 1.0
    (kind, size), (target_kind, target_size) = _UNITS[unit], _UNITS[target]
    if kind != target_kind:
        raise ValueError(f"cannot convert {unit} to {target}")
    return size / target_size


def pretty(unit: str) -> str:
    """A unit for print; files keep the plain ASCII spelling."""
    return _PRETTY.get(unit) or unit.replace("2", "²").replace("4", "⁴")


def heading(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def number(value: float, digits: int = 4) -> str:
    """`value` to `digits` significant figures; whole digits are never rounded away below ten million."""
    if math.isnan(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return _short_exponent(f"{value + 0.0:.{digits}g}")


def exact(value: float) -> str:
    """The shortest text that reads back as `value`, as an engineer would type it."""
    for digits in range(1, 18):
        text = f"{value:.{digits}g}"
        if float(text) == value:
            break
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e6 else _short_exponent(text)


def _short_exponent(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa
