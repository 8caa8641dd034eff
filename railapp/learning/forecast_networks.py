"""The CNN-BiLSTM-attention network of the seismic paper's Table 3, and the LSTM and RNN it is compared with."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn

from railapp.learning.device import choose_device
from railapp.learning.forecasting import AHEAD, sampled
from railapp.learning.trainer import Schedule, train
from railapp.results import Progress

NETWORKS = ("CNN-BiLSTM-attention", "LSTM", "RNN")
_BATCH, _BATCHES, _RANGE = 32, 16, 2.0  # the sigmoid spans this many times the input's peak, either way


def _head(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 50), nn.ReLU(), nn.Linear(50, AHEAD), nn.Sigmoid())


class Hybrid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(1, 64, 5), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(64, 128, 5), nn.ReLU(), nn.MaxPool1d(2)
        )
        self.memory = nn.LSTM(128, 100, batch_first=True, bidirectional=True)
        self.attention, self.head = nn.Linear(200, 1), _head(200)

    def forward(self, past: torch.Tensor) -> torch.Tensor:
        states = self.memory(self.convolutions(past[:, None]).transpose(1, 2))[0]
        return self.head((self.attention(states).softmax(1) * states).sum(1))


class Recurrent(nn.Module):
    def __init__(self, kind: type[nn.LSTM] | type[nn.RNN]) -> None:
        super().__init__()
        self.memory, self.head = kind(1, 100, batch_first=True), _head(100)

    def forward(self, past: torch.Tensor) -> torch.Tensor:
        return self.head(self.memory(past[..., None])[0][:, -1])


class NetworkForecaster:
    def __init__(
        self,
        name: str,
        training: Sequence[np.ndarray],
        validation: Sequence[np.ndarray],
        epochs: int,
        seed: int,
        progress: Progress,
    ) -> None:
        self._name, self._training, self._check = name, training, sampled(validation, 128, 1)
        self._device, self._progress = choose_device(), Progress(progress.on_step, stop=progress.stop)
        self._network, _ = train(self, Schedule(epochs, 3e-3, max(epochs // 2, 1), 0.3, seed), self._progress)

    def build(self) -> nn.Module:
        network = Hybrid() if self._name == NETWORKS[0] else Recurrent(nn.LSTM if self._name == "LSTM" else nn.RNN)
        return network.to(self._device)

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)

    def _forecast(self, network: nn.Module, past: np.ndarray) -> torch.Tensor:
        """Scaled by the input's own peak, so that nothing of the target reaches the network."""
        self._progress.check()
        values = self._tensor(past)
        peak = values.abs().amax(1, keepdim=True) + 1e-20
        return (2 * network(values / peak) - 1) * _RANGE * peak

    def gradients(self, network: nn.Module, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        past, future = sampled(self._training, _BATCH * _BATCHES, int(rng.integers(2**31)))
        for batch in np.array_split(rng.permutation(len(past)), _BATCHES):
            loss = (self._forecast(network, past[batch]) - self._tensor(future[batch])).square().mean()
            loss.backward()
            yield loss.item(), 1 / _BATCHES

    def _run(self, network: nn.Module, past: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            parts = [self._forecast(network, past[at : at + _BATCH]) for at in range(0, len(past), _BATCH)]
        return torch.cat(parts).cpu().numpy().astype(float)

    def validate(self, network: nn.Module) -> float:
        return float(np.mean((self._run(network, self._check.past) - self._check.future) ** 2))

    def predict(self, past: np.ndarray) -> np.ndarray:
        return self._run(self._network, past)
