"""The network's inputs: equivalent nodal loads, speed and time (equations 12 to 19 of the paper)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from railapp.analyses.surrogate.dataset import Run
from railapp.compiled import kernel
from railapp.learning.scaling import ZScore
from railapp.mechanics.motion import Motion

_CHUNK = 4096


@kernel
def _share_loads(lead: np.ndarray, behind: np.ndarray, loads: np.ndarray, length: float, out: np.ndarray) -> None:
    """Split each axle on the bridge between the two nodes beside it, by the lever rule."""
    elements = out.shape[1] - 3
    for row in range(len(lead)):
        for axle in range(len(behind)):
            x = lead[row] - behind[axle]
            if x < 0:
                break
            if x <= length:
                node = min(int(x / length * elements), elements - 1)
                share = x / length * elements - node
                out[row, node] += (1 - share) * loads[axle]
                out[row, node + 1] += share * loads[axle]


@dataclass(frozen=True)
class LoadHistory:
    """A row for each sample: the load at each node, the speed and the time. Rows are made as they are asked for."""

    behind: np.ndarray
    loads: np.ndarray
    motion: Motion
    sampling_hz: float
    samples: int
    length_m: float
    elements: int
    scale: ZScore | None = None

    @classmethod
    def of(cls, run: Run, length_m: float, elements: int) -> Self:
        passage = run.passage(length_m)
        motion = replace(passage.motion, start=-run.entry_s * passage.motion.speed)
        return cls(*run.train.axles(), motion, run.sampling_hz, run.samples or passage.samples, length_m, elements)

    def scaled(self, scale: ZScore) -> Self:
        return replace(self, scale=scale)

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, rows: slice) -> np.ndarray:
        time = np.arange(*rows.indices(self.samples)) / self.sampling_hz
        lead, speed, _ = self.motion.at(time)
        out = np.zeros((len(time), self.elements + 3), np.float32)
        _share_loads(lead, self.behind, self.loads, self.length_m, out)
        out[:, -2], out[:, -1] = speed, time
        return out if self.scale is None else self.scale.apply(out)

    def chunks(self) -> Iterator[slice]:
        return (slice(first, first + _CHUNK) for first in range(0, self.samples, _CHUNK))
