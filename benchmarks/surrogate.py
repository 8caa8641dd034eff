"""Dataset C, and one epoch of the 2-128 LSTM on it beside the plain recipe: padded batches of 20 in float32.

Each recipe runs in a process of its own, so that its peak memory is its own.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import timed
from railapp.analyses.surrogate.dataset import Reference, plan
from railapp.analyses.surrogate.training import Data
from railapp.learning import trainer
from railapp.learning.lstm import SequenceTask
from railapp.results import Progress
from railapp.study.file import load_study

STUDY = load_study(Path(__file__).with_name("lstm_paper.toml"))
RECIPES: dict[str, dict[str, str]] = {
    "plain": {},
    "passages, float32": {"batching": "passages", "precision": "float32"},
    "passages": {"batching": "passages", "precision": "auto"},
    "windows, float32": {"batching": "windows", "precision": "float32"},
    "windows": {"batching": "windows", "precision": "auto"},
}


def plain_epoch(task: SequenceTask) -> float:
    """On all cores, with the inputs made and the optimiser loaded beforehand."""
    torch.set_num_threads(torch.multiprocessing.cpu_count())
    network, pad = task.build(), torch.nn.utils.rnn.pad_sequence
    optimiser = torch.optim.Adam(network.parameters())
    inputs, targets = ([torch.tensor(a[:], dtype=torch.float32) for a in part] for part in (task.inputs, task.targets))

    def epoch() -> None:
        for batch in np.random.default_rng(1).permutation(len(inputs)).reshape(-1, 20):
            x, y = (pad([part[index] for index in batch]) for part in (inputs, targets))
            real = torch.arange(len(x))[:, None] < torch.tensor([len(inputs[index]) for index in batch])
            optimiser.zero_grad()
            (network(x, network.at_rest(len(batch)))[0] - y)[real].square().mean().backward()
            optimiser.step()

    return timed(epoch, 2)[0]


def epoch_of(recipe: str) -> tuple[float, float]:
    """Seconds for an epoch, and the peak memory in GB. RailApp's epoch includes validation."""
    assert STUDY.surrogate and STUDY.bridge
    settings = STUDY.surrogate.changed(**RECIPES[recipe])
    data = Data(settings, plan(settings, ()), Reference(settings, STUDY.bridge, STUDY.track, None), Progress())
    task = data.task(settings, Progress())
    if recipe == "plain":
        seconds = plain_epoch(task)
    else:
        seconds = trainer.train(task, trainer.Schedule(3, 0.001, 50, 0.5, 1), Progress())[1].seconds / 3
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    settings, bridge = STUDY.surrogate, STUDY.bridge
    assert settings and bridge
    runs = plan(settings, ()).training
    Reference(settings, bridge, STUDY.track.changed(seed=0), None).simulate(runs[:1], True, Progress())

    def simulate(copies: int) -> None:
        Reference(settings, bridge, STUDY.track, None).simulate(copies * runs, True, Progress())

    for copies in (1, 10):
        seconds, _ = timed(partial(simulate, copies))
        print(f"{copies * len(runs)} coupled passages of dataset C: {seconds:.2f} s", flush=True)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        plain = 0.0
        for recipe, (seconds, memory) in zip(RECIPES, pool.map(epoch_of, RECIPES), strict=True):
            plain = plain or seconds
            print(f"{recipe:18} {seconds:5.1f} s an epoch  {plain / seconds:4.1f} x  {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
