"""The crash paper's cascade of sigmoid networks (equations 1 to 8): (v0, t) to d, then (v0, d, t) to each quantity.

The networks are tiny, so those of all folds and candidates train side by side as one batch of matrices.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from railapp.learning import trainer
from railapp.learning.device import choose_device
from railapp.learning.scaling import ZScore
from railapp.results import Block, Progress

HIDDEN_LAYERS = 7
SAMPLES = 2048
_BATCH = 128
_GAIN = 4.0  # undoes the sigmoid's slope of 1/4, without which no gradient survives seven layers
_INPUTS, _OUTPUTS, _FORCE = 3, 4, 2
_STEEPNESS = 20.0


class _Networks(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        shapes = list(pairwise([_INPUTS, *[width] * HIDDEN_LAYERS, 1]))
        # All networks start alike, so that none depends on how many train beside it.
        first = [nn.init.orthogonal_(torch.empty(shape)) for shape in shapes]
        self.weights = nn.ParameterList(weight.repeat(count, 1, 1) for weight in first)
        self.biases = nn.ParameterList(torch.zeros(count, 1, size) for _, size in shapes)
        with torch.no_grad():  # the force has a peak for each fold: spread steep first units along its time axis
            self.weights[0][_FORCE::_OUTPUTS, 1] *= _STEEPNESS
            self.biases[0][_FORCE::_OUTPUTS] = 2 * self.weights[0][_FORCE, 1] * torch.linspace(-1.7, 1.7, width)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.sigmoid(values) - 0.5 if layer else values
            values = torch.baddbmm(bias, values, weight, alpha=_GAIN if layer else 2.0)
        return values[..., 0]


class _Task:
    def __init__(self, inputs: np.ndarray, targets: np.ndarray, width: int) -> None:
        self.inputs, self.targets = (torch.tensor(part, dtype=torch.float32) for part in (inputs, targets))
        self.width = width

    def build(self) -> nn.Module:
        return _Networks(len(self.inputs), self.width)

    def _cost(self, network: nn.Module, rows: np.ndarray | slice) -> torch.Tensor:
        return (network(self.inputs[:, rows]) - self.targets[:, rows]).square().mean() / 2

    def gradients(self, network: nn.Module, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        for rows in rng.permutation(SAMPLES).reshape(-1, _BATCH):
            cost = self._cost(network, rows)
            cost.backward()
            yield cost.item(), _BATCH / SAMPLES

    @torch.no_grad()
    def validate(self, network: nn.Module) -> float:
        """On training samples: the speeds left out are kept for scoring, so they must not choose the epoch."""
        return self._cost(network, slice(None, None, 4)).item()


@dataclass(frozen=True)
class Cascade:
    networks: nn.Module
    index: int
    scale: ZScore

    @torch.no_grad()
    def predict(self, speed: float, time: np.ndarray) -> np.ndarray:
        """Displacement, velocity, force and energy, a row each."""
        own = slice(_OUTPUTS * self.index, _OUTPUTS * (self.index + 1))
        weights = {name: value[own] for name, value in self.networks.named_parameters()}
        rows = np.zeros((len(time), 2 + _OUTPUTS))
        rows[:, 0], rows[:, 1] = speed, time
        rows = self.scale.apply(rows)
        for _ in range(2):  # the first pass gives the displacement, which the second feeds to the other networks
            inputs = torch.tensor(_inputs(rows), dtype=torch.float32)
            rows[:, 2:] = torch.func.functional_call(self.networks, weights, inputs).numpy().T
        return self.scale.undo(rows)[:, 2:].T


def _inputs(rows: np.ndarray) -> np.ndarray:
    """For each of the four networks. The first gives the displacement, so it does not see it."""
    inputs = np.repeat(rows[None, :, :_INPUTS], _OUTPUTS, 0)
    inputs[0, :, 2] = 0
    return inputs


_latest: dict[object, tuple[list[Cascade], list[float]]] = {}  # so that asking for another speed trains nothing


def train_cascades(
    sets: Sequence[tuple[np.ndarray, float]], width: int, epochs: int, seed: int, progress: Progress
) -> tuple[list[Cascade], list[float]]:
    """A cascade for each set, and the cost of each epoch.

    A set is `SAMPLES` rows of v0, t, displacement, velocity, force and energy, with the weight of the v0 input.
    """
    key = tuple((Block.name_of(np.ascontiguousarray(rows)), weight) for rows, weight in sets), width, epochs, seed
    if kept := _latest.get(key):
        return kept
    choose_device("cpu")
    scales = []
    for rows, speed_weight in sets:
        mean, deviation = ZScore.fit([rows])
        scales.append(ZScore(mean, deviation / np.r_[speed_weight, np.ones(1 + _OUTPUTS)]))
    scaled = [scale.apply(rows) for scale, (rows, _) in zip(scales, sets, strict=True)]
    inputs, targets = np.concatenate([*map(_inputs, scaled)]), np.concatenate([rows[:, 2:].T for rows in scaled])
    schedule = trainer.Schedule(epochs, 0.006, max(epochs // 10, 1), 0.75, seed)
    networks, history = trainer.train(
        _Task(inputs, targets, width), schedule, Progress(progress.on_step, stop=progress.stop)
    )
    trained = [Cascade(networks, index, scale) for index, scale in enumerate(scales)], history.training
    _latest.clear()
    _latest[key] = trained
    return trained
