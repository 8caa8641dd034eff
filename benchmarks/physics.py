"""The physics-guided surrogate on the reference problem. Name parts to run only those:

python -m benchmarks.physics [reference] [speed] [few] [monitoring]

Every score is from the surrogate alone, on simulated passages that it did not learn from.
"""

import sys
from collections.abc import Sequence

import numpy as np

from railapp.analyses.surrogate.dataset import Reference, Run, random_run, with_noise
from railapp.analyses.surrogate.model import Surrogate
from railapp.learning.metrics import score
from railapp.model import library
from railapp.project import Project
from railapp.results import Progress
from railapp.study.file import example, load_study

STUDY = load_study(example("surrogate"))
THREE_SPANS = {"spans_m": [20, 25, 20], "bending_stiffness_Nm2": 3e10, "mass_kg_per_m": 18000, "damping_ratio": 0.01}
FAST: dict[str, object] = {"speeds_kmh": list(range(100, 351, 10)), "sampling_hz": [200]}
FEW: dict[str, tuple[object, dict[str, object]]] = {
    "girder": (STUDY.bridge, {}),
    "three-spans": (THREE_SPANS, {}),
    "resonance": (STUDY.bridge, FAST),
    "track": (STUDY.bridge, {"model": "track"}),
    "track-resonance": (STUDY.bridge, FAST | {"model": "track"}),
    "track-three-spans": (THREE_SPANS, {"model": "track"}),
}


def trained(bridge: object = STUDY.bridge, **settings: object) -> Project:
    return Project(study=STUDY.changed(bridge=bridge, surrogate=settings)).run("surrogate")


def report(title: str, project: Project, runs: Sequence[Run]) -> None:
    study, model = project.study, Surrogate.from_result(project.results["surrogate"])
    assert study.surrogate and study.bridge
    true = Reference(study.surrogate, study.bridge, study.track, None).responses(runs, Progress())
    predicted, rng, inside = model.predict(runs), np.random.default_rng(0), []
    for run, guess, right in zip(runs, predicted, true, strict=True):
        error = np.abs(with_noise(right, study.surrogate.noise_percent, rng) - guess)
        inside.append(np.mean(error <= np.asarray(model.half_widths(run, guess)), axis=0))
    for index, output in enumerate(model.outputs):
        pearson, apve = np.array([score(p[:, index], t[:, index])[:2] for p, t in zip(predicted, true, strict=True)]).T
        print(
            f"{title}, {len(runs)} passages, {output.name}: r {np.median(pearson):.5f} (lowest {pearson.min():.5f}), "
            f"APVE {np.median(apve):.2f} % (highest {apve.max():.2f}), "
            f"coverage {100 * np.mean(inside, 0)[index]:.1f} %",
            flush=True,
        )


def fresh(project: Project, count: int) -> list[Run]:
    """Anywhere in the ranges, at a speed between the slowest and the fastest that were learned from."""
    assert project.study.surrogate
    speeds = project.results["surrogate"].arrays["envelope"].load()[0]
    grid, rng = project.study.surrogate.grid._replace(speeds_kmh=tuple(speeds)), np.random.default_rng(1789)
    return [random_run(grid, (), grid.sampling_hz[-1], rng) for _ in range(count)]


def reference() -> None:
    project = trained()
    print({key: value for key, value in project.results["surrogate"].summary.items() if "lowest" not in key})
    grid = [Run(library.ice(cars, 2.3), speed, 150) for speed in range(30, 101, 5) for cars in range(4, 23, 2)]
    report("30 to 100 km/h, 4 to 22 cars", project, grid)
    report("anywhere in dataset C", project, fresh(project, 100))
    report("200 km/h", project, [Run(library.ice(4, 2.3), 200, 150)])


def speed() -> None:
    """The LSTM's 200 epochs all take as long, so four are timed."""
    trained(passages=4, epochs=1)
    ours = float(trained().results["surrogate"].summary["training_time_s"])
    theirs = 50 * float(trained(network="lstm", epochs=4).results["surrogate"].summary["training_time_s"])
    print(f"physics-guided {ours:.1f} s, 2-128 LSTM {theirs:.0f} s: {theirs / ours:.0f} x", flush=True)


def few(names: Sequence[str] = tuple(FEW)) -> None:
    for name in names:
        project = trained(FEW[name][0], passages=12, noise_percent=5, **FEW[name][1])
        report(f"12 noisy passages, {name}", project, fresh(project, 24))


def monitoring() -> None:
    project = Project(study=load_study(example("monitoring"))).run("surrogate")
    for settings in (
        *({"seed": seed, "passages": 32, "loss_from_passage": 23} for seed in range(2, 7)),
        {"seed": 12, "passages": 220, "stiffness_loss_percent": 0},
    ):
        result = project.with_study(project.study.changed(monitoring=settings)).run("monitoring").results["monitoring"]
        print(settings, result.summary, flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["reference", "speed", "few", "monitoring"]:
        few([part]) if part in FEW else {f.__name__: f for f in (reference, speed, few, monitoring)}[part]()
