"""Small fully connected networks for rows of numbers, on the shared trainer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from railapp.learning.device import choose_device
from railapp.learning.scaling import ZScore
from railapp.learning.trainer import Schedule, train
from railapp.results import Progress

_UPDATES_PER_EPOCH = 5


@dataclass
class _Rows:
    sizes: tuple[int, ...]
    linear: bool
    training: tuple[torch.Tensor, torch.Tensor]
    validation: tuple[torch.Tensor, torch.Tensor]

    def build(self) -> nn.Module:
        layers = [layer for pair in pairwise(self.sizes) for layer in (nn.Linear(*pair), nn.Tanh())][:-1]
        return nn.Sequential(*(layers[::2] if self.linear else layers))

    def gradients(self, network: nn.Module, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        inputs, outputs = self.training
        for rows in np.array_split(rng.permutation(len(inputs)), min(_UPDATES_PER_EPOCH, len(inputs))):
            loss = nn.functional.mse_loss(network(inputs[rows]), outputs[rows])
            loss.backward()
            yield loss.item(), len(rows) / len(inputs)

    def validate(self, network: nn.Module) -> float:
        with torch.no_grad():
            return nn.functional.mse_loss(network(self.validation[0]), self.validation[1]).item()


def fit_perceptron(
    inputs: np.ndarray, outputs: np.ndarray, hidden: tuple[int, ...], linear: bool, epochs: int, progress: Progress
) -> Callable[[np.ndarray], np.ndarray]:
    """Hidden layers are tanh unless `linear`. Every fifth row is kept back to choose the best epoch."""
    choose_device("cpu")  # too small to gain from a GPU
    into, out = ZScore.fit([inputs]), ZScore.fit([outputs])
    x, y = (torch.tensor(values, dtype=torch.float32) for values in (into.apply(inputs), out.apply(outputs)))
    kept = torch.arange(len(x)) % 5 == 0
    task = _Rows((x.shape[1], *hidden, y.shape[1]), linear, (x[~kept], y[~kept]), (x[kept], y[kept]))
    schedule = Schedule(epochs, learning_rate=0.02, drop_period=max(epochs // 3, 1), drop_factor=0.3, seed=1)
    network, _ = train(task, schedule, Progress(progress.on_step, stop=progress.stop))

    def predict(rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return out.undo(network(torch.tensor(into.apply(rows), dtype=torch.float32)).numpy().astype(float))

    return predict
