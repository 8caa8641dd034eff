"""The learned absorber in a one-dimensional collision of a train with its twin or with a wagon."""

from typing import Annotated, Literal

from pydantic import Field

from railapp.model.fields import Real, Several, Spec, Whole, about, within
from railapp.results import Progress, Result

Mass = Annotated[Real, within(100, 1e6)]
Limit = Annotated[Real, within(0.1, 100)]
Window = Annotated[Real, within(0.001, 1)]
_USUAL = "The default is a usual reading of EN 15227 that has not been checked against the standard."


class CollisionSettings(Spec):
    """A train with the absorbers of `[crash]` runs into a standing obstacle. See [Crash](crash.md)."""

    obstacle: Annotated[
        Literal["train", "wagon"], about("Obstacle", help="An identical train, or a rigid wagon. Neither is braked.")
    ] = "train"
    speed_kmh: Annotated[Real, within(1, 200), about("Closing speed", "km/h")] = 25.0
    car_masses_kg: Annotated[
        Several[Mass], Field(min_length=1, max_length=50), about("Car masses", "kg", "From the front.")
    ] = (30e3, 30e3, 30e3)
    wagon_mass_kg: Annotated[Mass, about("Wagon mass", "kg")] = 80e3
    absorbers: Annotated[Whole, within(1, 20), about("Absorbers", help="Side by side, on each train's front.")] = 2
    coupler_force_N: Annotated[
        Real, within(1e3, 1e8), about("Coupler force", "N", "The force at which the joint between two cars crushes.")
    ] = 800e3
    coupler_stroke_m: Annotated[Real, within(0.01, 3), about("Coupler stroke", "m", "Of the whole joint.")] = 0.3
    coupler_stiffness_N_per_m: Annotated[
        Real, within(1e5, 1e10), about("Coupler stiffness", "N/m", "Up to the coupler force, and in unloading.")
    ] = 2e7
    mean_limit_g: Annotated[Limit, about("Limit of the mean", "g", f"Of each car's deceleration. {_USUAL}")] = 5.0
    short_limit_g: Annotated[Limit, about("Limit, short window", "g", _USUAL)] = 10.0
    long_limit_g: Annotated[Limit, about("Limit, long window", "g", _USUAL)] = 5.0
    short_window_s: Annotated[Window, about("Short window", "s", "Of a moving mean.", rare=True)] = 0.03
    long_window_s: Annotated[Window, about("Long window", "s", "Of a moving mean.", rare=True)] = 0.12
    body_stiffness_N_per_m: Annotated[
        Real, within(1e6, 1e10), about("Body stiffness", "N/m", "Takes over where a stroke is used up.", rare=True)
    ] = 2e8

    def applies(self, key: str) -> bool:
        if key.startswith("coupler"):
            return len(self.car_masses_kg) > 1
        return key != "wagon_mass_kg" or self.obstacle == "wagon"


def run(settings: CollisionSettings, progress: Progress, *, crash: Result) -> Result:
    progress.step(0, "Loading the libraries")
    from railapp.analyses.crash.trainset import collision

    return collision(settings, crash, progress)
