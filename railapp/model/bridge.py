"""The bridge: a planar beam over one or more spans."""

from itertools import accumulate
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from railapp.model.fields import Real, Several, Spec, Whole, about, within

MAX_SPANS = 100
PER_SPAN = ("bending_stiffness_Nm2", "mass_kg_per_m", "shear_stiffness_N")
RIGID = float("inf")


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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        spans = len(self.spans_m)
        for key, count in (*((key, spans) for key in PER_SPAN), ("support_stiffness_N_per_m", spans + 1)):
            values = getattr(self, key)
            if values is not None and len(values) not in (1, count):
                each = "span" if count == spans else "support"
                raise ValueError(f"{key} has {len(values)} values: give one, or one for each {each} ({count})")
        if len(self.rayleigh_modes) != 2 or len(set(self.rayleigh_modes)) != 2:
            raise ValueError("rayleigh_modes must be two different mode numbers")
        return self

    def applies(self, key: str) -> bool:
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
        """A per-span or per-support field with one value for each; infinite where it is left out."""
        count = len(self.spans_m) + (key not in PER_SPAN)
        values = getattr(self, key) or (RIGID,)
        return values * (count // len(values))

    def holds(self, position_m: float) -> bool:
        return 0 <= position_m <= self.length_m + 1e-9
