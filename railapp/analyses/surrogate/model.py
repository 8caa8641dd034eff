"""A trained surrogate: stored as plain arrays in a result, and restored on any computer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from railapp.analyses.surrogate.dataset import OUTPUTS, Run
from railapp.analyses.surrogate.loads import LoadHistory
from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.learning import lstm
from railapp.learning.device import choose_device
from railapp.learning.scaling import ZScore
from railapp.learning.trainer import load_weights, weights_of
from railapp.results import Block, Progress, Result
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
class Surrogate:
    network: lstm.StackedLSTM
    inputs: ZScore
    outputs: ZScore
    linear: np.ndarray  # the baseline: least squares from the same inputs, with no memory
    envelope: np.ndarray
    length_m: float

    @classmethod
    def from_result(cls, result: Result) -> Self:
        settings, arrays = SurrogateSettings.parse(result.inputs["settings"]), result.arrays
        network = lstm.StackedLSTM(settings.load_elements + 3, settings.units, settings.layers, len(OUTPUTS))
        load_weights(network, arrays)
        return cls(
            network.to(choose_device()).eval(),
            ZScore(*arrays["input_scale"].load()),
            ZScore(*arrays["output_scale"].load()),
            arrays["linear"].load(),
            arrays["envelope"].load(),
            float(arrays["length_m"].load()),
        )

    def arrays(self) -> dict[str, Block]:
        others = {
            "input_scale": np.array(self.inputs),
            "output_scale": np.array(self.outputs),
            "linear": self.linear,
            "envelope": self.envelope,
            "length_m": np.array(self.length_m),
        }
        return weights_of(self.network) | {name: Block.of(values) for name, values in others.items()}

    def _history(self, run: Run) -> LoadHistory:
        return LoadHistory.of(run, self.length_m, len(self.inputs.mean) - 3).scaled(self.inputs)

    def predict(self, runs: Sequence[Run], progress: Progress | None = None) -> list[np.ndarray]:
        """For each run, [sample, (displacement in m, acceleration in m/s2)]."""
        scores = lstm.predict(self.network, [self._history(run) for run in runs], progress or Progress())
        return [self.outputs.undo(score) for score in scores]

    def predict_linear(self, run: Run) -> np.ndarray:
        history = self._history(run)
        return self.outputs.undo(np.vstack([history[rows] @ self.linear for rows in history.chunks()]))

    def beyond_training(self, run: Run) -> list[str]:
        """The ways in which a run lies outside the training passages."""
        found = []
        for (name, unit), (low, high), seen in zip(_TRAITS, self.envelope, envelope_of([run]), strict=True):
            outside = [value for value in seen if not low * (1 - _MARGIN) <= value <= high * (1 + _MARGIN)]
            if outside:
                trained = " to ".join(dict.fromkeys(map(number, (low, high))))
                found.append(f"{name} {number(outside[-1])} {unit} (trained on {trained})")
        return found
