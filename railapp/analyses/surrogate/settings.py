"""Settings of the surrogate. The defaults are the physics-guided network on the paper's dataset C."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from railapp.model.fields import Name, Real, Seed, Several, Spec, Speed, Whole, about, within
from railapp.model.train import Wheelbase

MAX_PASSAGES = 5000
Cars = Annotated[Whole, within(1, 100)]
SurrogateRate = Annotated[Real, within(20, 1000)]
_Short = Field(min_length=1, max_length=500)
PHYSICS_EPOCHS = 25
Percent = Annotated[Real, within(0, 50)]
Pairing = Literal["identify", "in-order", "whole-records"]
# Settings that monitoring shares.
Records = Annotated[
    Several[Name],
    Field(max_length=500),
    about("Measured records", help="Imported records, or files beside the study.", blank="none: simulate"),
]
PairingChoice = Annotated[
    Pairing,
    about(
        "Pairing",
        help="Identify: each passage is matched to one of the trains. In-order: trains, and speeds if known, are "
        "listed as they pass. Whole-records: so too, and each record is one passage with time zero at its entry.",
    ),
]
Pause = Annotated[
    Real, within(0.5, 600), about("Pause between passages", "s", "A quiet time this long ends a passage.", rare=True)
]
_LSTM = (
    "layers", "units", "load_elements", "dropout", "batching", "batch_size", "learning_rate", "drop_period",
    "drop_factor", "device", "precision",
)  # fmt: skip
_SIMULATED = (
    "dataset",
    "cars",
    "wheelbases_m",
    "sampling_hz",
    "passages",
    "model",
    "position_m",
    "noise_percent",
    "test",
)


class Grid(NamedTuple):
    passages: int | None
    speeds_kmh: tuple[float, ...]
    cars: tuple[int, ...]
    wheelbases_m: tuple[float, ...]
    sampling_hz: tuple[float, ...]


_SPEEDS, _CARS = (20.0, 40.0, 60.0, 80.0, 100.0), (4, 8, 12, 16, 20)
DATASETS = {  # table 1 of the paper
    "A": Grid(25, _SPEEDS[:3], _CARS[:3], (1.8, 2.5), (100.0, 200.0)),
    "B": Grid(50, _SPEEDS[:4], _CARS[:4], (1.8, 2.5), (100.0, 200.0)),
    "C": Grid(100, _SPEEDS, _CARS, (1.8, 2.5), (100.0, 200.0)),
    "D": Grid(150, _SPEEDS, _CARS, (1.8, 2.5), (100.0, 150.0, 200.0)),
    "E": Grid(200, _SPEEDS, _CARS, (1.8, 2.2, 2.5), (100.0, 150.0, 200.0)),
}
_AS_DATASET = "as the dataset"


class TestCase(Spec):
    """The held-out passage behind the headline scores. By default it is the paper's, moved into the ranges."""

    speed_kmh: Annotated[Speed | None, about("Test speed", "km/h", blank="50, if in range")] = None
    cars: Annotated[Cars | None, about("Test cars", blank="4, if in range")] = None
    wheelbase_m: Annotated[Wheelbase | None, about("Test wheelbase", "m", blank="2.3, if in range")] = None
    sampling_hz: Annotated[SurrogateRate | None, about("Test sampling rate", "Hz", blank="150, if in range")] = None
    load_error_percent: Annotated[
        Percent, about("Test load error", "%", "The network is given each axle load with up to this error.")
    ] = 0.0
    spacing_error_percent: Annotated[
        Percent, about("Test spacing error", "%", "The network is given each axle spacing with up to this error.")
    ] = 0.0


class SurrogateSettings(Spec):
    """Training passages are measured, or else simulated: every combination of the ranges, or a seeded sample."""

    network: Annotated[
        Literal["physics-guided", "lstm"],
        about("Network", help="Physics-guided: learned oscillators. LSTM: the paper's network."),
    ] = "physics-guided"
    records: Records = ()
    channels: Annotated[Several[Name], about("Channels", help="Of the records.", blank="every response")] = ()
    pairing: PairingChoice = "identify"
    spans_m: Annotated[
        Several[Annotated[Real, within(0.5, 2000)]],
        Field(max_length=100),
        about("Spans", "m", "The lengths over which an axle acts on the sensors.", blank="as the bridge"),
    ] = ()
    pause_s: Pause = 3.0
    dataset: Annotated[
        Literal["A", "B", "C", "D", "E"],
        about(
            "Dataset",
            help="The paper's ranges, with 25, 50, 100, 150 or 200 passages. Values below replace them.",
        ),
    ] = "C"
    speeds_kmh: Annotated[Annotated[Several[Speed], _Short] | None, about("Speeds", "km/h", blank=_AS_DATASET)] = None
    cars: Annotated[Annotated[Several[Cars], _Short] | None, about("Numbers of ICE cars", blank=_AS_DATASET)] = None
    wheelbases_m: Annotated[
        Annotated[Several[Wheelbase], _Short] | None, about("Wheelbases", "m", rare=True, blank=_AS_DATASET)
    ] = None
    sampling_hz: Annotated[
        Annotated[Several[SurrogateRate], _Short] | None,
        about("Sampling rates", "Hz", rare=True, blank=_AS_DATASET),
    ] = None
    trains: Annotated[
        Several[Name],
        Field(max_length=500),
        about(
            "Trains", help="Those in the records; or simulate these in place of ICE formations.", blank="ICE formations"
        ),
    ] = ()
    passages: Annotated[
        Annotated[Whole, within(2, MAX_PASSAGES)] | None,
        about(
            "Passages",
            help="With ranges of your own, all combinations by default.",
            rare=True,
            blank=_AS_DATASET,
        ),
    ] = None
    model: Annotated[
        Literal["coupled", "track", "moving-forces"],
        about("Simulated with", help="Wheel contact is rigid.", rare=True),
    ] = "coupled"
    position_m: Annotated[
        Annotated[Real, within(0, 200_000)] | None,
        about("Output position", "m", rare=True, blank="middle of the longest span"),
    ] = None
    noise_percent: Annotated[
        Percent, about("Sensor noise", "%", "White noise on simulated passages, as a share of their RMS.", rare=True)
    ] = 0.0
    layers: Annotated[Whole, within(1, 4), about("LSTM layers")] = 2
    units: Annotated[Whole, within(2, 512), about("Units per layer")] = 128
    epochs: Annotated[
        Whole,
        within(1, 10_000),
        about("Epochs", help=f"The physics-guided network stops when it gains no more, by {PHYSICS_EPOCHS} at most."),
    ] = 200
    load_elements: Annotated[
        Whole, within(2, 1000), about("Load elements", help="Axle loads go to the nodes of these.", rare=True)
    ] = 200
    dropout: Annotated[Real, within(0, 0.9), about("Dropout", help="After each LSTM layer.", rare=True)] = 0.2
    batching: Annotated[
        Literal["windows", "passages"],
        about(
            "Update after",
            help="Windows: every 200 samples of each passage in a batch. Passages: whole ones, as in the paper.",
            rare=True,
        ),
    ] = "windows"
    batch_size: Annotated[Whole, within(1, 256), about("Batch size", help="Passages side by side.", rare=True)] = 20
    learning_rate: Annotated[Real, within(1e-6, 1), about("Learning rate", rare=True)] = 0.001
    drop_period: Annotated[Whole, within(1, 10_000), about("Epochs between rate drops", rare=True)] = 50
    drop_factor: Annotated[Real, within(0.01, 1), about("Rate drop factor", rare=True)] = 0.5
    held_out: Annotated[
        Whole,
        within(1, 100),
        about("Held-out passages", help="For validation, and as many again for testing.", rare=True),
    ] = 8
    test: Annotated[TestCase, about("Test case", rare=True)] = TestCase()
    seed: Annotated[Seed, about("Seed", help="For the sample of passages and for training.", rare=True)] = 1
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"], about("Device", help="mps is an Apple GPU.", rare=True)
    ] = "auto"
    precision: Annotated[
        Literal["auto", "float32"],
        about("Precision", help="Auto trains in bfloat16 on processors that have it.", rare=True),
    ] = "auto"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.trains and (self.cars or self.wheelbases_m or self.test.cars or self.test.wheelbase_m):
            raise ValueError("give trains, or numbers of cars and wheelbases, not both")
        return self

    def applies(self, key: str) -> bool:
        if key in _LSTM:
            return self.network == "lstm"
        if key in ("channels", "pairing", "spans_m", "pause_s"):
            return bool(self.records)
        return not self.records or not (key in _SIMULATED or (key == "speeds_kmh" and self.pairing == "identify"))

    @property
    def grid(self) -> Grid:
        own = {key: tuple(sorted(set(values))) for key in Grid._fields[1:] if (values := getattr(self, key))}
        paper = DATASETS[self.dataset]
        return paper._replace(passages=self.passages or (None if own or self.trains else paper.passages), **own)
