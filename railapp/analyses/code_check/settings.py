"""What the dynamic check is asked to do."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from railapp.analyses.crossing import ModesFile
from railapp.mechanics.modes import MAX_MODES
from railapp.model.fields import Name, Real, Several, Spec, Speed, Whole, about, within

Construction = Literal["steel", "composite", "prestressed", "reinforced", "filler-beam"]
Ratio = Annotated[Real, within(100, 10_000)]


class SpeedRange(Spec):
    """The speeds of the `sweep` table. The check adds its own between them."""

    first: Annotated[Speed | None, about("First speed", "km/h", blank="144, less on slow lines")] = None
    last: Annotated[Speed | None, about("Last speed", "km/h", blank="1.2 × line speed")] = None
    step: Annotated[Real, within(0.01, 1000), about("Speed step", "km/h")] = 5.0

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.first and self.last and self.first > self.last:
            raise ValueError(f"first ({self.first:g} km/h) must not be above last ({self.last:g} km/h)")
        return self


class CodeCheckSettings(Spec):
    """A verdict needs the line speed, the construction, the skew, the tracks, and `type` in `[track]`."""

    trains: Annotated[
        Several[Name], Field(max_length=500), about("Trains", help="HSLM-A stands for all ten of its trains.")
    ] = ("HSLM-A",)
    line_speed_kmh: Annotated[
        Annotated[Real, within(10, 600)] | None, about("Line speed", "km/h", blank="not given")
    ] = None
    construction: Annotated[
        Construction | None, about("Construction", help="Sets the lower bound of the damping.", blank="not given")
    ] = None
    skew_deg: Annotated[
        Annotated[Real, within(0, 80)] | None, about("Skew", "°", "0 for a square deck.", blank="not given")
    ] = None
    tracks: Annotated[Annotated[Whole, within(1, 10)] | None, about("Tracks on the deck", blank="not given")] = None
    track_eccentricity_m: Annotated[
        Real, within(0, 50), about("Track eccentricity", "m", "Of the outermost track, from the deck's axis.")
    ] = 0.0
    torsion_frequency_hz: Annotated[
        Annotated[Real, within(0.1, 1000)] | None,
        about("Torsion frequency", "Hz", "Needed for an eccentric track, or more than one.", blank="not given"),
    ] = None
    maintenance: Annotated[
        Literal["standard", "careful"],
        about("Track maintenance", help="Standard: Φ3 and 1 + φ″. Careful: Φ2 and 1 + φ″/2."),
    ] = "standard"
    speeds_kmh: Annotated[SpeedRange, about("Speeds", rare=True)] = SpeedRange()
    hslm_b_axles: Annotated[
        Annotated[Whole, within(1, 100)] | None,
        about("HSLM-B axles N", help="From EN 1991-2, for a simple span under 7 m.", rare=True, blank="no HSLM-B"),
    ] = None
    hslm_b_spacing_m: Annotated[
        Annotated[Real, within(1, 10)] | None, about("HSLM-B spacing d", "m", rare=True, blank="no HSLM-B")
    ] = None
    trains_specified: Annotated[
        bool,
        about("Project's own trains", help="The project specifies these trains in place of HSLM-A.", rare=True),
    ] = False
    alpha: Annotated[Real, within(0.75, 1.46), about("Class factor α", help="On LM71 and SW/0.", rare=True)] = 1.0
    heavy_traffic: Annotated[bool, about("Heavy traffic", help="SW/2 counts for deflection and uplift.", rare=True)] = (
        False
    )
    acceleration_limit_m_s2: Annotated[
        Annotated[Real, within(0.1, 50)] | None,
        about("Acceleration limit", "m/s2", rare=True, blank="3.5; direct-fastened 5"),
    ] = None
    deflection_ratio: Annotated[Ratio, about("Deflection limit L/δ", rare=True)] = 600.0
    comfort: Annotated[
        Literal["very-good", "good", "acceptable"],
        about("Comfort level", help="1.0, 1.3 or 2.0 m/s² in the cars.", rare=True),
    ] = "very-good"
    comfort_ratio: Annotated[Ratio | None, about("Comfort limit L/δ", rare=True, blank="from figure A2.3")] = None
    uplift_restrained: Annotated[
        bool, about("Bearings hold the deck down", help="Uplift is then no failure.", rare=True)
    ] = False
    largest_skew_deg: Annotated[
        Real,
        within(0, 20),
        about("Largest skew for a beam", "°", "A usual value, not confirmed against the standard.", rare=True),
    ] = 15.0
    damping_measured: Annotated[
        bool, about("Damping is measured", help="It may then lie above the code's lower bound.", rare=True)
    ] = False
    added_damping: Annotated[
        bool, about("Added damping (2003)", help="Stands in for the vehicles on spans under 30 m.", rare=True)
    ] = False
    track_defects: Annotated[bool, about("Track-defect factor", help="Raises the results by φ″.", rare=True)] = True
    load_spreading: Annotated[
        bool, about("Load spreading", help="25, 50 and 25 % of each axle, 0.6 m apart.", rare=True)
    ] = False
    modes: Annotated[
        Annotated[Whole, within(1, MAX_MODES)] | None,
        about("Modes", help="For each span in a row of simple spans.", rare=True, blank="the code's cut-off"),
    ] = None
    static_correction: Annotated[
        bool, about("Static correction", help="Adds the dropped modes to all but acceleration.", rare=True)
    ] = True
    modes_file: ModesFile = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = (self.hslm_b_axles is not None) + (self.hslm_b_spacing_m is not None)
        if given < 2 and any(name.casefold() in ("hslm-b", "hslm b") for name in self.trains):
            raise ValueError("HSLM-B needs hslm_b_axles and hslm_b_spacing_m")
        if given == 1:
            raise ValueError("give hslm_b_axles and hslm_b_spacing_m together")
        if not self.trains and not given:
            raise ValueError("trains needs at least one entry")
        return self

    def applies(self, key: str) -> bool:
        return key != "modes_file" or self.modes_file is not None
