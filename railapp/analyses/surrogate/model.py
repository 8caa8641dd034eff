"""A trained surrogate: stored as plain arrays in a result, and restored on any computer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from railapp.analyses.surrogate.dataset import Output, Run
from railapp.analyses.surrogate.loads import LoadHistory
from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.learning import intervals, lstm
from railapp.learning.device import choose_device
from railapp.learning.oscillators import Crossing, Oscillators
from railapp.learning.scaling import ZScore
from railapp.learning.trainer import load_weights, weights_of
from railapp.results import Block, Column, Progress, Result, Table
from railapp.units import number

_TRAITS = (
    ("speed", "km/h"),
    ("sampling rate", "Hz"),
    ("axle load", "kN"),
    ("train length", "m"),
    ("closest axle spacing", "m"),
    ("widest axle spacing", "m"),
    ("change of speed", "km/h"),
)
_MARGIN = 0.01


def envelope_of(runs: Sequence[Run]) -> np.ndarray:
    """The lowest and highest value of each of `_TRAITS`."""
    spans = []
    for run in runs:
        behind, loads = run.train.axles()
        speeds = np.array([run.speed_kmh, run.exit_speed_kmh or run.speed_kmh])
        gaps = np.diff(behind) if len(behind) > 1 else behind
        traits = speeds, run.sampling_hz, loads / 1e3, behind[-1], gaps.min(), gaps.max(), np.ptp(speeds)
        spans.append([(np.min(trait), np.max(trait)) for trait in traits])
    return np.column_stack([np.min(spans, axis=0)[:, 0], np.max(spans, axis=0)[:, 1]])


@dataclass(frozen=True)
class Scaling:
    """The Z-scores of the nodal loads and the outputs, and the baseline: least squares between them, with no memory."""

    inputs: ZScore
    outputs: ZScore
    linear: np.ndarray
    length_m: float

    def history(self, run: Run) -> LoadHistory:
        return LoadHistory.of(run, self.length_m, len(self.inputs.mean) - 3).scaled(self.inputs)

    def predict(self, run: Run) -> np.ndarray:
        history = self.history(run)
        return self.outputs.undo(np.vstack([history[rows] @ self.linear for rows in history.chunks()]))


@dataclass(frozen=True)
class Surrogate:
    network: lstm.StackedLSTM | Oscillators
    outputs: Sequence[Output]
    scaling: Scaling
    envelope: np.ndarray
    spread: np.ndarray | None = None  # see `learning.intervals`; None where no passage could be held out

    @classmethod
    def from_result(cls, result: Result) -> Self:
        settings, arrays = SurrogateSettings.parse(result.inputs["settings"]), result.arrays
        outputs = [Output(*row) for row in zip(*(c.texts for c in result.tables["outputs"].columns), strict=True)]
        device, network = choose_device(), None
        if settings.network == "lstm":
            network = lstm.StackedLSTM(settings.load_elements + 3, settings.units, settings.layers, len(outputs))
            load_weights(network, arrays)
        scaling = Scaling(
            ZScore(*arrays["input_scale"].load()),
            ZScore(*arrays["output_scale"].load()),
            arrays["linear"].load(),
            float(arrays["length_m"].load()),
        )
        return cls(
            network.to(device).eval() if network else Oscillators.from_arrays(arrays),
            outputs,
            scaling,
            arrays["envelope"].load(),
            arrays["spread"].load() if "spread" in arrays else None,
        )

    def stored(self) -> Result:
        others = {
            "input_scale": np.array(self.scaling.inputs),
            "output_scale": np.array(self.scaling.outputs),
            "linear": self.scaling.linear,
            "envelope": self.envelope,
            "length_m": np.array(self.scaling.length_m),
            "spread": self.spread,
        }
        arrays = weights_of(self.network) | {k: Block.of(values) for k, values in others.items() if values is not None}
        columns = (Column.text(*pair) for pair in zip(Output._fields, zip(*self.outputs, strict=True), strict=True))
        return Result(tables={"outputs": Table(title="Outputs", columns=tuple(columns), printed=False)}, arrays=arrays)

    @property
    def name(self) -> str:
        return "physics-guided" if isinstance(self.network, Oscillators) else "LSTM"

    @property
    def highest_rate_hz(self) -> float:
        return float(f"{self.envelope[1, 1]:.6g}")

    def predict(self, runs: Sequence[Run], progress: Progress | None = None) -> list[np.ndarray]:
        """For each run, [sample, output] in SI units."""
        progress = progress or Progress()
        if isinstance(self.network, Oscillators):
            return [self.network.predict(crossing_of(run, self.scaling.length_m), check=progress.check) for run in runs]
        scores = lstm.predict(self.network, [self.scaling.history(run) for run in runs], progress)
        return [self.scaling.outputs.undo(score) for score in scores]

    def half_widths(self, run: Run, predicted: np.ndarray) -> np.ndarray | None:
        """Of the 90 % interval round each sample."""
        if self.spread is None:
            return None
        return intervals.half_widths(self.spread, intervals.Case(predicted, run.sampling_hz, run.speed_kmh))

    def beyond_training(self, run: Run, margin: float = _MARGIN) -> list[str]:
        """The ways in which a run lies outside the training passages."""
        found, envelope = [], self.envelope.copy()
        if isinstance(self.network, Oscillators):  # it adds up axles however many, and can filter for a lower rate
            envelope[1, 0], envelope[3] = 0, (0, np.inf)
        for (name, unit), (low, high), seen, shown in zip(
            _TRAITS, envelope, envelope_of([run]), self.envelope, strict=True
        ):
            outside = [value for value in seen if not low * (1 - margin) <= value <= high * (1 + margin)]
            if outside:
                trained = " to ".join(dict.fromkeys(map(number, shown)))
                found.append(f"{name} {number(outside[-1])} {unit} (trained on {trained})")
        return found


def crossing_of(run: Run, length_m: float) -> Crossing:
    """A change of speed becomes the constant speed that takes as long."""
    speed = (run.speed_kmh + (run.exit_speed_kmh or run.speed_kmh)) / 7.2
    return Crossing(
        *run.train.axles(), speed, run.sampling_hz, run.samples or run.passage(length_m).samples, run.entry_s
    )
