"""The inputs of the crash analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from railapp.model.fields import Name, Real, Seed, Several, Spec, Text, Whole, about, within
from railapp.readers.impact_runs import QUANTITIES

MAX_RUNS = 100
PAPER_MASS_KG = 1515.0  # the paper gives none; this is 2 E / v² of its finite-element run
UNIT_SYSTEMS = {  # the units of length, time and mass, in SI
    "m-s-kg": (1.0, 1.0, 1.0),
    "mm-s-t": (1e-3, 1.0, 1e3),
    "mm-ms-kg": (1e-3, 1e-3, 1.0),
    "mm-ms-g": (1e-3, 1e-3, 1e-3),
    "in-s-lbf": (0.0254, 1.0, 4.4482216 / 0.0254),
}
ImpactSpeed = Annotated[Real, within(0.1, 100)]
Force = Annotated[Real, within(0, 1e8)]
_CHANNEL = 'Needed where several channels could hold it; "none" leaves it out.'


class Run(Spec):
    """One finite-element run or test of the absorber."""

    file: Annotated[
        Name, about("File", help="A table, an LS-PrePost CSV file, or a folder of LS-DYNA or ISO-MME files.")
    ]
    speed_m_s: Annotated[ImpactSpeed | None, about("Speed", "m/s", "At first contact.", blank="from its velocity")] = (
        None
    )
    use: Annotated[Literal["training", "test"], about("Use", help="A test is only compared with, never learned.")] = (
        "training"
    )
    force: Annotated[Text, about("Force channel", help=_CHANNEL)] = ""
    displacement: Annotated[Text, about("Displacement channel", help=_CHANNEL)] = ""
    velocity: Annotated[Text, about("Velocity channel", help=_CHANNEL)] = ""
    acceleration: Annotated[Text, about("Acceleration channel", help="Gives the force where there is none.")] = ""
    energy: Annotated[Text, about("Internal energy channel", help=_CHANNEL)] = ""

    @property
    def channels(self) -> dict[str, str]:
        return {quantity: name for quantity in QUANTITIES if (name := getattr(self, quantity))}

    def __str__(self) -> str:
        return self.file


class Simulator(Spec):
    """A tube filled with honeycomb, simulated where there are no runs. The defaults match the crash paper's."""

    speeds_m_s: Annotated[
        Several[ImpactSpeed], Field(min_length=1, max_length=MAX_RUNS), about("Speeds of the runs", "m/s")
    ] = (10.0, 12.0, 14.0, 18.0)
    tube_force_N: Annotated[Real, within(1, 1e8), about("Tube force", "N", "Its static mean while it folds.")] = 236.2e3
    honeycomb_force_N: Annotated[Force, about("Honeycomb force", "N", "Its plateau.")] = 120e3
    first_peak_N: Annotated[Force, about("First peak", "N", "Static; the rate effect adds to it.")] = 1216e3
    length_m: Annotated[Real, within(0.01, 5), about("Crushable length", "m", "Beyond it the absorber densifies.")] = (
        0.6
    )
    fold_length_m: Annotated[Real, within(0.002, 1), about("Fold length", "m", "Crush for each fold at 10 m/s.")] = (
        0.056
    )
    fold_change_percent: Annotated[
        Real, within(-20, 20), about("Fold change", "%", "Of the fold length, from 10 to 18 m/s.", rare=True)
    ] = 5.0
    fold_peak_ratio: Annotated[
        Real, within(0, 0.9), about("Fold peaks", help="Above the tube force, as a share of it.", rare=True)
    ] = 0.5
    honeycomb_gap_m: Annotated[
        Real, within(0, 5), about("Honeycomb gap", "m", "The crush at which the honeycomb joins in.", rare=True)
    ] = 0.04
    rate_factor: Annotated[
        Real, within(0, 3), about("Rate effect", help="The tube's added strength at 10 m/s, as a share.", rare=True)
    ] = 0.28
    rate_exponent: Annotated[
        Real, within(0.1, 2), about("Rate exponent", help="1/q of the Cowper-Symonds law.", rare=True)
    ] = 0.25
    stiffness_N_per_m: Annotated[
        Real, within(1e3, 1e11), about("Elastic stiffness", "N/m", "Up to the first peak, and in unloading.", rare=True)
    ] = 4e8
    noise_percent: Annotated[
        Real, within(0, 20), about("Noise", "%", "Standard deviation of the recorded force, of its mean.", rare=True)
    ] = 2.0

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.speeds_m_s)) < len(self.speeds_m_s):
            raise ValueError("speeds_m_s: a speed is given twice")
        return self


class CrashSettings(Spec):
    """Predicts an energy absorber's curves at a new speed from a few runs. See [Crash](crash.md)."""

    speed_m_s: Annotated[ImpactSpeed, about("Speed to predict", "m/s")] = 16.0
    mass_kg: Annotated[
        Annotated[Real, within(0.001, 1e7)] | None,
        about("Moving mass", "kg", "Required with imported runs.", blank="1515 if simulated"),
    ] = None
    unit_system: Annotated[
        Literal["as-stated", "m-s-kg", "mm-s-t", "mm-ms-kg", "mm-ms-g", "in-s-lbf"],
        about("Unit system", help="For channels that state no unit, as in all LS-DYNA files."),
    ] = "as-stated"
    available_stroke_m: Annotated[
        Annotated[Real, within(0.001, 10)] | None,
        about("Available stroke", "m", "The crush at which the absorber bottoms out.", blank="not assessed"),
    ] = None
    predictor: Annotated[
        Literal["auto", "force-law", "time-interpolation", "crush-interpolation", "cascade"],
        about("Predictor", help="auto chooses by the error at speeds left out."),
    ] = "auto"
    filter: Annotated[
        Literal["none", "CFC 60", "CFC 180", "CFC 600", "CFC 1000"],
        about("Force filter", help="SAE J211, for force curves and peaks. Energy and mean force stay unfiltered."),
    ] = "none"
    drop_test: Annotated[bool, about("Drop test", help="Gravity acts along the travel.", rare=True)] = False
    test_tolerance_percent: Annotated[
        Real,
        within(0.1, 100),
        about("Tolerance against a test", "%", "The crash paper takes 10 % from EN 15227.", rare=True),
    ] = 10.0
    folds: Annotated[
        Whole, within(1, 20), about("Folds", help="With more inner speeds, several are left out at once.", rare=True)
    ] = 5
    units: Annotated[Whole, within(2, 128), about("Cascade units", help="In each hidden layer.", rare=True)] = 24
    epochs: Annotated[Whole, within(1, 10_000), about("Cascade epochs", rare=True)] = 120
    seed: Annotated[Seed, about("Seed", rare=True)] = 1
    runs: Annotated[tuple[Run, ...], Field(max_length=MAX_RUNS), about("Runs", blank="simulated")] = ()
    simulator: Annotated[Simulator, about("Simulator")] = Simulator()

    def applies(self, key: str) -> bool:
        if key == "available_stroke_m":  # a simulated absorber has its crushable length, unless this is given
            return bool(self.runs or self.available_stroke_m)
        if key in ("unit_system", "test_tolerance_percent"):
            return bool(self.runs)
        if key in ("units", "epochs"):
            return self.predictor in ("auto", "cascade")
        return key != "simulator" or not self.runs
