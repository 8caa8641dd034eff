"""A stacked LSTM, and batches of sequences of very different lengths without padding.

A batch is a set of lanes. Each lane plays its sequences one after another, a window at a time, and the
network's state carries from window to window. Lanes that have ended drop out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from railapp.learning.device import precision
from railapp.learning.metrics import relative_error
from railapp.results import Progress

WINDOW = 200
BYTES_PER_UNIT = 64  # what the backward pass keeps for each sample, layer and unit
_GROUP_BYTES = 700e6


class StackedLSTM(nn.Module):
    """LSTM layers, each followed by dropout, then a linear layer."""

    def __init__(self, inputs: int, units: int, layers: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTM(units if index else inputs, units) for index in range(layers))
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(units, outputs)
        for name, parameter in self.named_parameters():  # the defaults of the toolbox that the paper used
            if "weight_hh" in name:
                nn.init.orthogonal_(parameter)
            elif "weight" in name:
                nn.init.xavier_uniform_(parameter)
            else:
                nn.init.zeros_(parameter)
                if "bias_ih" in name:
                    nn.init.ones_(parameter[units : 2 * units])  # the forget gate starts open

    def at_rest(self, lanes: int) -> Tensor:
        return self.head.weight.new_zeros(len(self.layers), 2, lanes, self.head.in_features)

    def forward(self, x: Tensor, state: Tensor, reduced: bool = False) -> tuple[Tensor, Tensor]:
        """`x` is [time, lane, input] and `state` is [layer, hidden or cell, lane, unit]."""
        states = []
        with precision(x.device, reduced):
            for layer, before in zip(self.layers, state, strict=True):
                x, after = layer(x, (before[:1].contiguous(), before[1:].contiguous()))
                x = self.dropout(x)
                states.append(torch.cat(after).float())
        return self.head(x.float()), torch.stack(states)


class Inputs(Protocol):
    """A sequence of scaled inputs that is made a slice at a time, so a dataset need not fit in memory."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


Lane = list[tuple[int, int]]  # (sequence, first row) of each window


def _lane(sequences: Sequence[Inputs], order: Sequence[int]) -> Lane:
    return [(index, first) for index in order for first in range(0, len(sequences[index]), WINDOW)]


def _stack(sequences: Sequence[Inputs], windows: Lane, like: Tensor) -> Tensor:
    parts = [sequences[index][first : first + WINDOW] for index, first in windows]
    batch = np.zeros((WINDOW, len(parts), parts[0].shape[1]), np.float32)
    for lane, part in enumerate(parts):
        batch[: len(part), lane] = part
    return torch.from_numpy(batch).to(like.device)


def _play(
    network: StackedLSTM, sequences: Sequence[Inputs], lanes: list[Lane], *, cut: bool, reduced: bool = False
) -> Iterator[tuple[Lane, Tensor]]:
    """The windows of each step and their outputs. With `cut`, gradients stop at the start of each window."""
    lanes = sorted(lanes, key=len, reverse=True)
    state = network.at_rest(len(lanes))
    for step in range(len(lanes[0])):
        windows = [lane[step] for lane in lanes if step < len(lane)]
        state = state[:, :, : len(windows)] * state.new_tensor([[first > 0] for _, first in windows])
        output, state = network(_stack(sequences, windows, state), state.detach() if cut else state, reduced)
        yield windows, output


@torch.no_grad()
def predict(network: StackedLSTM, sequences: Sequence[Inputs], progress: Progress) -> list[np.ndarray]:
    outputs: list[list[np.ndarray]] = [[] for _ in sequences]
    lanes = [_lane(sequences, [index]) for index in range(len(sequences))]
    for windows, output in _play(network, sequences, lanes, cut=True):
        progress.check()
        for (index, _), part in zip(windows, output.cpu().numpy().swapaxes(0, 1), strict=True):
            outputs[index].append(part)
    return [np.concatenate(parts)[: len(sequence)] for parts, sequence in zip(outputs, sequences, strict=True)]


@dataclass
class SequenceTask:
    """Sequence to sequence under the mean squared error.

    With `whole`, an update takes `batch_size` whole sequences and has the gradient of a padded, masked batch.
    Otherwise `batch_size` lanes of equal length share all the sequences and every window is an update.
    """

    inputs: Sequence[Inputs]
    targets: Sequence[np.ndarray]
    validation_inputs: Sequence[Inputs]
    validation_targets: Sequence[np.ndarray]
    layers: int
    units: int
    dropout: float
    batch_size: int
    whole: bool
    reduced: bool
    device: torch.device
    progress: Progress
    latest: list[np.ndarray] = field(default_factory=list)  # the last predictions of the validation sequences

    def build(self) -> StackedLSTM:
        inputs, outputs = self.inputs[0][:1].shape[1], self.targets[0].shape[1]
        return StackedLSTM(inputs, self.units, self.layers, outputs, self.dropout).to(self.device)

    def gradients(self, network: nn.Module, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        assert isinstance(network, StackedLSTM)
        total = sum(map(len, self.targets))
        order = rng.permutation(len(self.inputs)).tolist()
        if not self.whole:
            for error, rows in self._errors(network, self._balanced(order)):
                (error / rows).backward()
                yield error.item() / rows, rows / total
            return
        for first in range(0, len(order), self.batch_size):
            batch = sorted(order[first : first + self.batch_size], key=lambda index: len(self.inputs[index]))
            rows, loss = sum(len(self.inputs[index]) for index in batch), 0.0
            for group in self._groups(batch):
                lanes = [_lane(self.inputs, [index]) for index in group]
                part = torch.stack([error for error, _ in self._errors(network, lanes)]).sum() / rows
                part.backward()
                loss += part.item()
            yield loss, rows / total

    def _groups(self, batch: list[int]) -> Iterator[list[int]]:
        """Parts of a batch whose backward pass fits in `_GROUP_BYTES`. Their gradients add up."""
        group: list[int] = []
        for index in batch:
            rows = sum(len(self.inputs[member]) for member in (*group, index))
            if group and rows * self.layers * self.units * BYTES_PER_UNIT > _GROUP_BYTES:
                yield group
                group = []
            group.append(index)
        yield group

    def _balanced(self, order: list[int]) -> list[Lane]:
        """Longest first onto the shortest lane; each lane then plays its sequences in the shuffled order."""
        # More lanes than this would leave the longest sequence to finish alone.
        count = min(self.batch_size, max(sum(map(len, self.inputs)) // max(map(len, self.inputs)), 1))
        members: list[list[int]] = [[] for _ in range(count)]
        rows = np.zeros(count)
        for index in sorted(order, key=lambda index: -len(self.inputs[index])):
            members[rows.argmin()].append(index)
            rows[rows.argmin()] += len(self.inputs[index])
        return [_lane(self.inputs, sorted(lane, key=order.index)) for lane in members]

    def _errors(self, network: StackedLSTM, lanes: list[Lane]) -> Iterator[tuple[Tensor, int]]:
        """The squared error of each step, summed over its rows, and the number of those rows."""
        for windows, output in _play(network, self.inputs, lanes, cut=not self.whole, reduced=self.reduced):
            self.progress.check()
            output.register_hook(lambda _: self.progress.check())  # Cancel reaches a long backward pass too
            rows = [min(len(self.targets[index]) - first, WINDOW) for index, first in windows]
            real = torch.arange(WINDOW, device=self.device)[:, None] < output.new_tensor(rows)
            yield ((output - _stack(self.targets, windows, output)).square().mean(2) * real).sum(), sum(rows)

    def validate(self, network: nn.Module) -> float:
        assert isinstance(network, StackedLSTM)
        self.latest = predict(network, self.validation_inputs, self.progress)
        return relative_error(self.latest, self.validation_targets, 1e-12)
