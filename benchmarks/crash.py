"""The crash surrogate's errors and times, beside simple baselines and the crashmetrics reader.

`python -m benchmarks.crash [errors] [measured] [times] [reading]`; all four if none is named.
"""

import sys
import tracemalloc
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scipy.interpolate import RBFInterpolator

from benchmarks.timing import timed
from railapp.analyses import crash
from railapp.analyses.crash import CrashSettings, selection
from railapp.analyses.crash.campaign import gather
from railapp.analyses.crash.history import History
from railapp.analyses.crash.predictors import Predictor
from railapp.learning.cascade import HIDDEN_LAYERS, SAMPLES
from railapp.readers.dyna import read_dyna
from railapp.readers.impact_files import read_channels
from railapp.readers.impact_runs import run_record
from railapp.results import Progress

DATA = Path(__file__).parent.parent.parent / "shared" / "data" / "crash"
MEASURED = {"cognifly_drop": 0.241, "sprung_cone_water_entry": 0.5228}  # and their masses in kg
HEADER = f"{'error in %':26} displ.  veloc.   force  energy  mean F  peak F"


def show(name: str, errors: np.ndarray) -> None:
    print(f"{name:25}", *(f"{error:7.2f}" for error in errors), flush=True)


def radial_basis(runs: Sequence[History]) -> Predictor:
    """A fit over the speeds at each time step, which is how LS-OPT is described to predict histories."""

    def predict(speed: float, time: np.ndarray) -> History:
        fit = RBFInterpolator([[run.speed] for run in runs], np.array([run.at(time) for run in runs]))
        return History(speed, time, *fit([[speed]])[0])

    return predict


def errors() -> None:
    found: dict[str, list[np.ndarray]] = {}
    for seed in range(1, 6):
        settings = CrashSettings(seed=seed)
        campaign = gather(settings, (), Progress())
        runs, (test,) = campaign.histories("training"), campaign.histories("test")
        surrogate = selection.train(runs, campaign.trolley, settings, Progress())
        for name, predictor in (surrogate.predictors | {"radial basis": radial_basis(runs)}).items():
            found.setdefault(name, []).append(selection.trial(predictor, test).errors())
        predicted = selection.trial(surrogate.predictors[surrogate.chosen], test).predicted
        inside = 100 * (np.abs(predicted.curves - test.curves) <= surrogate.band(predicted, "none")).mean(1)
        print(f"seed {seed}: {surrogate.chosen} is chosen; the band holds {inside.round()} % of the samples")
    print(f"Simulated, at 16 m/s, mean of five seeds\n{HEADER}")
    for name, each in found.items():
        show(name, np.mean(each, 0))


def measured() -> None:
    for name, mass in MEASURED.items():
        paths = sorted((DATA / name).glob("mean_v*.csv"))
        if not paths:
            return print("The measured sets are not beside the checkout")
        settings = CrashSettings.parse({"mass_kg": mass, "drop_test": True, "runs": [{"file": p.name} for p in paths]})
        campaign = gather(settings, [run_record(read_channels(path), {}) for path in paths], Progress())
        runs, found, choices = campaign.histories("training"), dict[str, list[np.ndarray]](), []
        for test in runs[1:-1]:
            surrogate = selection.train([r for r in runs if r is not test], campaign.trolley, settings, Progress())
            choices.append(surrogate.chosen)
            for key, predictor in ({"default": surrogate.predictors[surrogate.chosen]} | surrogate.predictors).items():
                found.setdefault(key, []).append(selection.trial(predictor, test).errors())
        print(f"{name}, each inner speed held out; chosen without it: {', '.join(choices)}\n{HEADER}")
        for key, each in found.items():
            show(key, np.mean(each, 0))


def plain_network(settings: CrashSettings) -> None:
    """One network of the cascade as it is usually written, with as many updates of the same size."""
    layers = [torch.nn.Linear(*shape) for shape in pairwise([3, *[settings.units] * HIDDEN_LAYERS, 1])]
    network = torch.nn.Sequential(*(part for layer in layers for part in (torch.nn.Sigmoid(), layer)))[1:]
    optimiser, inputs, targets = torch.optim.Adam(network.parameters()), torch.randn(128, 3), torch.randn(128, 1)
    for _ in range(settings.epochs * SAMPLES // 128):
        optimiser.zero_grad()
        (network(inputs) - targets).square().mean().backward()
        optimiser.step()


def times() -> None:
    usual = CrashSettings()
    crash.run(usual.changed(epochs=1), Progress(), impacts=())
    many = {"speeds_m_s": np.linspace(10, 18, 40).tolist()}
    for name, settings in (
        ("4 runs, all predictors", usual),
        ("40 runs, all predictors", usual.changed(simulator=many)),
        ("4 runs, force law", usual.changed(predictor="force-law")),
        ("40 runs, force law", usual.changed(predictor="force-law", simulator=many)),
    ):
        print(f"{name}: {timed(partial(crash.run, settings, Progress(), impacts=()))[0]:.2f} s", flush=True)
    print(f"The cascade's 24 networks one by one: 24 x {timed(partial(plain_network, usual))[0]:.2f} s")


def reading() -> None:
    from crashmetrics.lsdyna import parse_glstat

    if not (path := DATA / "formats" / "no_licence" / "shell_2018" / "glstat").exists():
        return print("The sample files are not beside the checkout")
    head, mark, body = path.read_bytes().partition(b"\n dt of cycle")
    step = mark + body.split(mark)[1]
    for count in (2000, 20_000):
        data = head + b"".join(step.replace(b"9.92778E-02", b"%.5E" % (n + 1)) for n in range(count)) + b"\n"
        ours, theirs = timed(partial(read_dyna, data), 3)[0], timed(partial(parse_glstat, data.decode()), 3)[0]
        tracemalloc.start()
        read_dyna(data)
        memory = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"glstat, {len(data) / 1e6:.0f} MB: {ours:.3f} s and {memory:.0f} MB; crashmetrics {theirs:.3f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (errors, measured, times, reading)}
    for wanted in sys.argv[1:] or parts:
        parts[wanted]()
