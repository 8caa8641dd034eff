"""Stiffness and mass of a deck from a common cross-section and its ballast."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from railapp.model.fields import Real, Spec, about, within

Size = Annotated[Real, within(0.005, 50)]
Density = Annotated[Real, within(300, 9000)]
Modulus = Annotated[Real, within(1e9, 3e11)]
_CONCRETE_KG_PER_M3 = 2500.0
_PARTS = {
    "slab": (),
    "tee": ("top", "webs"),
    "box": ("top", "webs", "bottom"),
    "composite": ("top", "webs", "bottom", "slab"),
}


class Section(Spec):
    """Fills in the stiffness and the masses that `[bridge]` leaves out. The section is uncracked, with its whole
    width effective, and the same in all spans."""

    shape: Annotated[
        Literal["slab", "tee", "box", "composite"],
        about("Shape", help="Box stands for I-girders too. Composite is a concrete slab on steel girders."),
    ]
    width_m: Annotated[Size, about("Width", "m", "Of the slab or the top flanges, all together.")]
    depth_m: Annotated[Size, about("Depth", "m", "Overall; of the steel alone in a composite section.")]
    modulus_Pa: Annotated[Modulus, about("Young's modulus", "Pa", "Of the steel in a composite section.")]
    density_kg_per_m3: Annotated[Density, about("Density", "kg/m³")]
    top_thickness_m: Annotated[Size | None, about("Top flange thickness", "m")] = None
    webs_thickness_m: Annotated[Size | None, about("Webs' thickness", "m", "All webs together.")] = None
    bottom_width_m: Annotated[Size | None, about("Bottom flange width", "m", "All together.")] = None
    bottom_thickness_m: Annotated[Size | None, about("Bottom flange thickness", "m")] = None
    slab_width_m: Annotated[Size | None, about("Concrete slab width", "m")] = None
    slab_thickness_m: Annotated[Size | None, about("Concrete slab thickness", "m")] = None
    slab_modulus_Pa: Annotated[Modulus | None, about("Concrete's modulus", "Pa")] = None
    ballast_width_m: Annotated[Real, within(0, 50), about("Ballast width", "m")] = 0.0
    ballast_depth_m: Annotated[Real, within(0, 5), about("Ballast depth", "m", "The least expected.")] = 0.0
    ballast_lift_m: Annotated[Real, within(0, 2), about("Future track lift", "m", "Adds to the upper mass.")] = 0.0
    dry_ballast_kg_per_m3: Annotated[Density, about("Dry, clean ballast", "kg/m³", "For the lower mass.")] = 1700.0
    wet_ballast_kg_per_m3: Annotated[Density, about("Wet, dirty ballast", "kg/m³", "For the upper mass.")] = 2000.0
    other_mass_kg_per_m: Annotated[
        Real, within(0, 1e6), about("Other mass", "kg/m", "Rails, sleepers, parapets and services.")
    ] = 0.0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [key for key, value in self if value is None and self.applies(key)]:
            raise ValueError(f"a {self.shape} section needs {', '.join(missing)}")
        if min(depth for _, depth, _, _ in self._layers()) <= 0:
            raise ValueError("the flanges are together thicker than depth_m")
        if self.wet_ballast_kg_per_m3 < self.dry_ballast_kg_per_m3:
            raise ValueError("wet_ballast_kg_per_m3 must not be below dry_ballast_kg_per_m3")
        return self

    def applies(self, key: str) -> bool:
        part = key.partition("_")[0]
        return part not in _PARTS["composite"] or part in _PARTS[self.shape]

    def _layers(self) -> list[tuple[float, float, float, float]]:
        """Width, depth, modulus and density, from the bottom up."""
        size = {key: value if self.applies(key) else 0.0 for key, value in self}
        top, bottom, material = (
            size["top_thickness_m"],
            size["bottom_thickness_m"],
            (self.modulus_Pa, self.density_kg_per_m3),
        )
        layers = [
            (size["bottom_width_m"], bottom, *material),
            (size["webs_thickness_m"] or self.width_m, self.depth_m - top - bottom, *material),
            (self.width_m * bool(top), top, *material),
            (size["slab_width_m"], size["slab_thickness_m"], size["slab_modulus_Pa"], _CONCRETE_KG_PER_M3),
        ]
        return [layer for layer in layers if layer[0]]

    def properties(self) -> dict[str, tuple[float]]:
        """The keys of the bridge that it gives, to six figures. The mass is midway between the lower and the upper."""
        width, depth, modulus, density = np.array(self._layers()).T
        axial, height = modulus * width * depth, np.cumsum(depth) - depth / 2
        bare = density @ (width * depth) + self.other_mass_kg_per_m
        lower = bare + self.ballast_width_m * self.ballast_depth_m * self.dry_ballast_kg_per_m3
        upper = bare + self.ballast_width_m * (self.ballast_depth_m + self.ballast_lift_m) * self.wet_ballast_kg_per_m3
        values = {
            "bending_stiffness_Nm2": axial @ (depth**2 / 12 + (height - axial @ height / axial.sum()) ** 2),
            "mass_kg_per_m": (lower + upper) / 2,
            "lower_mass_kg_per_m": lower,
            "upper_mass_kg_per_m": upper,
        }
        return {key: (float(f"{value:.6g}"),) for key, value in values.items()}
