"""The bridge: a planar beam over one or more spans."""

from collections.abc import Callable
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from railapp.errors import InputError
from railapp.model.fields import Real, Several, Spec, Whole, about, within
from railapp.model.section import Section

MAX_SPANS = 100
PER_SPAN = ("bending_stiffness_Nm2", "mass_kg_per_m", "shear_stiffness_N")
RIGID = float("inf")
MASS_BOUNDS = ("lower_mass_kg_per_m", "upper_mass_kg_per_m")


class Bridge(Spec):
    """A beam without overhangs, free to rotate on every support."""

    spans_m: Annotated[
        Several[Annotated[Real, within(0.5, 2000)]],
        Field(min_length=1, max_length=MAX_SPANS),
        about("Spans", "m", "Span lengths in the direction of travel."),
    ]
    bending_stiffness_Nm2: Annotated[
        Several[Annotated[Real, within(1e5, 1e16)]],
        about("Bending stiffness EI", "N m2", "One value for all spans, or one for each."),
    ]
    mass_kg_per_m: Annotated[
        Several[Annotated[Real, within(50, 1e7)]],
        about("Mass", "kg/m", "Structure, ballast and track. One value for all spans, or one for each."),
    ]
    lower_mass_kg_per_m: Annotated[
        Several[Annotated[Real, within(50, 1e7)]] | None,
        about("Lower mass", "kg/m", "For the code check: the least ballast, dry and clean.", blank="the mass"),
    ] = None
    upper_mass_kg_per_m: Annotated[
        Several[Annotated[Real, within(50, 1e7)]] | None,
        about("Upper mass", "kg/m", "For the code check: the most ballast, wet and dirty.", blank="the mass"),
    ] = None
    shear_stiffness_N: Annotated[
        Several[Annotated[Real, within(1e6, 1e16)]] | None,
        about(
            "Shear stiffness GAs",
            "N",
            "Makes the beam shear-flexible. One value for all spans, or one for each.",
            blank="rigid (Euler-Bernoulli)",
        ),
    ] = None
    continuous: Annotated[
        bool, about("Continuous over inner supports", help="Otherwise a row of independent simple spans.")
    ] = True
    support_stiffness_N_per_m: Annotated[
        Several[Annotated[float, Field(allow_inf_nan=True), within(1e5, RIGID)]] | None,
        about(
            "Support stiffness",
            "N/m",
            "Vertical. One value for all supports, or one for each, with inf for a rigid one. "
            "In a row of simple spans, each span end has a spring of this value.",
            blank="rigid",
        ),
    ] = None
    damping_ratio: Annotated[
        Annotated[Real, within(0, 0.3)] | None,
        about("Damping ratio", help="A fraction of critical: 0.02 is 2 %.", blank="not given"),
    ] = None
    damping_model: Annotated[
        Literal["modal", "rayleigh"],
        about("Damping model", help="Modal: that ratio in every mode. Rayleigh: in the two anchor modes."),
    ] = "modal"
    rayleigh_modes: Annotated[
        Several[Annotated[Whole, within(1, 50)]],
        about("Rayleigh anchor modes", help="Counted within each span in a row of simple spans.", rare=True),
    ] = (1, 2)
    section: Annotated[Section | None, about("Section", blank="none")] = None

    @model_validator(mode="wrap")
    @classmethod
    def _from_section(cls, data: Any, handler: Callable[[Any], Self]) -> Self:
        """Typed values win, and a section that they contradict is dropped, so that no report prints it."""
        if not isinstance(data, dict) or data.get("section") is None:
            return handler(data)
        try:
            given = Section.parse(data["section"]).properties()
        except InputError as error:
            raise ValueError(f"section: {error}") from None
        typed_mass = data.get("mass_kg_per_m") is not None
        bridge = handler({key: value for key, value in given.items() if not (typed_mass and key in MASS_BOUNDS)} | data)
        agrees = all(getattr(bridge, key) == value for key, value in given.items())
        return bridge if agrees else bridge.model_copy(update={"section": None})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        spans = len(self.spans_m)
        for key, count in (
            *((key, spans) for key in (*PER_SPAN, *MASS_BOUNDS)),
            ("support_stiffness_N_per_m", spans + 1),
        ):
            values = getattr(self, key)
            if values is not None and len(values) not in (1, count):
                each = "span" if count == spans else "support"
                raise ValueError(f"{key} has {len(values)} values: give one, or one for each {each} ({count})")
        for key, sign, side in zip(MASS_BOUNDS, (1, -1), ("above", "below"), strict=True):
            if any(
                sign * (bound - mass) > 0
                for bound, mass in zip(self.each(key), self.each("mass_kg_per_m"), strict=True)
            ):
                raise ValueError(f"{key} must not be {side} mass_kg_per_m")
        if len(self.rayleigh_modes) != 2 or len(set(self.rayleigh_modes)) != 2:
            raise ValueError("rayleigh_modes must be two different mode numbers")
        return self

    def applies(self, key: str) -> bool:
        if key == "section":
            return self.section is not None
        return {"continuous": len(self.spans_m) > 1, "rayleigh_modes": self.damping_model == "rayleigh"}.get(key, True)

    @property
    def supports_m(self) -> tuple[float, ...]:
        return tuple(accumulate(self.spans_m, initial=0.0))

    @property
    def length_m(self) -> float:
        return self.supports_m[-1]

    @property
    def widest_midspan_m(self) -> float:
        widest = max(self.spans_m)
        return self.supports_m[self.spans_m.index(widest)] + widest / 2

    def each(self, key: str) -> tuple[float, ...]:
        """A per-span or per-support field with one value for each. A stiffness that is left out is infinite."""
        count = len(self.spans_m) + (key == "support_stiffness_N_per_m")
        values = getattr(self, key) or (self.mass_kg_per_m if key in MASS_BOUNDS else (RIGID,))
        return values * (count // len(values))

    def span_alone(self, index: int) -> Self:
        """One span of a row of simple spans."""
        values = {key: self.each(key)[index] for key in (*PER_SPAN, *MASS_BOUNDS) if getattr(self, key)}
        springs = self.support_stiffness_N_per_m and self.each("support_stiffness_N_per_m")[index : index + 2]
        return self.changed(spans_m=self.spans_m[index], support_stiffness_N_per_m=springs, **values)

    def mirrored(self) -> Self:
        """As a train from the other side meets it."""
        keys = "spans_m", *PER_SPAN, *MASS_BOUNDS, "support_stiffness_N_per_m"
        return self.changed(**{key: getattr(self, key)[::-1] for key in keys if getattr(self, key)})

    def with_each_mass(self) -> dict[str, Self]:
        """This bridge with its lower and its upper mass, or as it is given where they are the same."""
        lower, upper = map(self.each, MASS_BOUNDS)
        if lower == upper:
            return {"given": self}
        return {name: self.changed(mass_kg_per_m=mass) for name, mass in (("lower", lower), ("upper", upper))}

    def scaled(self, key: str, factor: float) -> Self:
        """With all values of a list multiplied, to six figures. The lower and upper mass follow the mass."""
        keys = (key, *MASS_BOUNDS) if key == "mass_kg_per_m" else (key,)
        lists = {key: getattr(self, key) for key in keys if getattr(self, key)}
        return self.changed(**{key: [float(f"{factor * x:.6g}") for x in values] for key, values in lists.items()})

    def holds(self, position_m: float) -> bool:
        return 0 <= position_m <= self.length_m + 1e-9
