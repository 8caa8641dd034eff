"""Speed and accuracy of the temperature analysis: python -m benchmarks.temperature [FOLDER OF MEASURED SETS]"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import solve_banded

from benchmarks import temperature_data
from benchmarks.timing import timed
from railapp.analyses.temperature import TemperatureSettings, sources
from railapp.analyses.temperature.drive import Site, drive_of
from railapp.analyses.temperature.model import Fit, Slab, calibrate
from railapp.mechanics.conduction import conduct, mesh
from railapp.results import Progress
from railapp.study import Study, run_analysis


def crank_nicolson(nodes: np.ndarray, film: np.ndarray, outside: np.ndarray, step_s: float) -> np.ndarray:
    """The baseline: SciPy's banded solver on the same mesh and steps, for an insulated concrete slab's surface."""
    links, cells = 1.74 / np.diff(nodes), 2.3e6 * np.diff(nodes) / step_s
    mass = np.r_[cells, 0] + np.r_[0, cells]
    bands = np.array([np.r_[0, -links], np.r_[links, 0] + np.r_[0, links] + mass, np.r_[-links, 0]])
    state, surface, corner = np.full(len(nodes), outside[:48].mean()), [], bands[1, 0]
    for h, air in zip((film[1:] + film[:-1]) / 2, (outside[1:] + outside[:-1]) / 2, strict=True):
        load, bands[1, 0] = mass * state, corner + h
        load[0] += h * air
        state = 2 * solve_banded((1, 1), bands, load, check_finite=False) - state
        surface.append(state[0])
    return np.array(surface)


def speed() -> None:
    (nodes, layers), angle = mesh([0.43]), 2 * np.pi * np.arange(17_520) / 48
    film, outside, ones = 18 + 6 * np.sin(angle / 3.3), 20 + 15 * np.sin(angle), np.ones(len(layers))
    top = np.eye(len(nodes))[:, :1]
    ours = partial(conduct, nodes, 1.74 * ones, 2.3e6 * ones, (film, outside), (0, outside), 1800, top)
    ours()
    (fast, a), (slow, b) = timed(ours, 9), timed(partial(crank_nicolson, nodes, film, outside, 1800), 3)
    apart = abs(a[49:, 0] - b[48:]).max()
    print(f"conduction, a year: {fast * 1e3:.1f} ms; SciPy {slow * 1e3:.0f} ms; apart {apart:.2f} C")
    settings, site = TemperatureSettings(latitude_deg=28, longitude_deg=115, weather="weather"), Site(28, 115, 8)
    for years in (1, 10):
        weather, record = sources.generated(settings, site, 365 * years)
        alone, slab = timed(lambda weather=weather: Slab(settings, drive_of(weather, site, 2)), 3)  # type: ignore[misc]
        alone += timed(partial(Fit().physics, slab), 3)[0]
        study = Study.parse({"temperature": settings, "records": {"weather": weather}})
        whole = timed(partial(run_analysis, study, "temperature"))[0]
        fitting = timed(
            partial(calibrate, slab, sources.measured_of(settings, record, slab.drive, site)[0], Progress())
        )[0]
        print(
            f"{years} years: temperatures {alone * 1e3:.0f} ms, all outputs {whole:.2f} s, calibration {fitting:.1f} s"
        )


def accuracy(folder: Path) -> None:
    for name, study in (
        ("Worms girder", temperature_data.girder(folder)),
        ("soil, April to October", temperature_data.soil(folder)),
        ("soil, the whole year", temperature_data.soil(folder, 1, 12)),
    ):
        seconds, result = timed(partial(run_analysis, study, "temperature"))
        print(f"{name}: {seconds:.1f} s; the 90 % interval covers {result.summary['coverage_percent']:.0f} %")
        for row in zip(*(map(column.shown, column.values) for column in result.tables["scores"].columns), strict=True):
            print("  ", *row, sep=" | ")


if __name__ == "__main__":
    speed()
    if len(sys.argv) > 1:
        accuracy(Path(sys.argv[1]))
