"""A row of simple spans on piers, with slab track. Sources of the defaults are in docs/seismic.md."""

from typing import Annotated, Literal

from railapp.model.fields import Real, Spec, Whole, about, within

LAYERS = ("rail", "slab", "base", "girder")
POINTS = 7
GRID = tuple(f"{layer}_{point}" for layer in LAYERS for point in range(1, POINTS + 1))
Bending = Annotated[Real, within(1e9, 1e14)]
Bedding = Annotated[Real, within(1e6, 1e11)]


class Viaduct(Spec):
    """The simulated bridge, at full scale. The gratings lie on its middle span."""

    spans: Annotated[Whole, within(1, 21), about("Spans")] = 11
    span_m: Annotated[Real, within(10, 60), about("Span", "m")] = 32.5
    pier_height_m: Annotated[Real, within(3, 40), about("Pier height", "m")] = 8.0
    bearings: Annotated[Literal["yielding", "sliding"], about("Bearings", help="Across the bridge.")] = "yielding"
    bearing_yield_N: Annotated[
        Real, within(1e4, 1e8), about("Bearing yield force", "N", "Of each of the two at a girder's end.")
    ] = 1e6
    bearing_friction: Annotated[Real, within(0.005, 1), about("Bearing friction")] = 0.2
    bearing_yield_m: Annotated[Real, within(0.001, 0.1), about("Bearing yield displacement", "m", rare=True)] = 0.002
    bearing_hardening_ratio: Annotated[Real, within(0, 1), about("Bearing hardening", rare=True)] = 0.02
    girder_mass_kg_per_m: Annotated[
        Real, within(5e3, 1e5), about("Girder mass", "kg/m", "With all it carries but the track.", rare=True)
    ] = 38_000.0
    vertical_stiffness_Nm2: Annotated[Bending, about("Girder EI, vertical", "N m2", rare=True)] = 3.777e11
    lateral_stiffness_Nm2: Annotated[Bending, about("Girder EI, lateral", "N m2", rare=True)] = 2.974e12
    pier_stiffness_Nm2: Annotated[Bending, about("Pier EI, lateral", "N m2", rare=True)] = 9.4e11
    fastener_N_per_m2: Annotated[Bedding, about("Fasteners", "N/m2", "Per metre of track.", rare=True)] = 1.2e8
    mortar_N_per_m2: Annotated[Bedding, about("Mortar, lateral", "N/m2", rare=True)] = 1.3e8
    sliding_layer_N_per_m2: Annotated[Bedding, about("Sliding layer and blocks, lateral", "N/m2", rare=True)] = 5.3e7
    damping_ratio: Annotated[
        Real, within(0.005, 0.2), about("Damping ratio", help="Rayleigh, at 5.12 and 17.04 Hz.", rare=True)
    ] = 0.05

    def applies(self, key: str) -> bool:
        return key != ("bearing_yield_N" if self.bearings == "sliding" else "bearing_friction")
