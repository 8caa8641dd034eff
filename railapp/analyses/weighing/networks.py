"""The paper's method: one network gives the gross weight, and one for each axle count shares it out."""

import numpy as np

from railapp.analyses.weighing.survey import Vehicle
from railapp.results import Progress

FEWEST_VEHICLES, FEWEST_OF_A_KIND = 30, 10
_HIDDEN = (10, 5)


def weigh_by_networks(vehicles: list[Vehicle], progress: Progress) -> int:
    """Fill in the method's loads where it can be trained, and return the number of vehicles it learnt from."""
    usable = [vehicle for vehicle in vehicles if vehicle.loads and vehicle.whole]
    taught = [(v, v.static) for v in usable if v.use == "neighbour" and v.static is not None]
    if len(taught) < FEWEST_VEHICLES:
        return 0
    progress.step(0, "Training the paper's networks")
    from railapp.learning.perceptron import fit_perceptron

    inputs, totals = np.array([v.features for v, _ in taught]), np.array([[static.sum()] for _, static in taught])
    gross = fit_perceptron(inputs, totals, _HIDDEN, False, 120, progress.part(0, 0.4))
    counts = sorted({len(static) for _, static in taught})
    for done, count in enumerate(counts):
        alike = [(v, static) for v, static in taught if len(static) == count]
        if len(alike) < FEWEST_OF_A_KIND:
            continue
        part = progress.part(0.4 + 0.6 * done / len(counts), 0.4 + 0.6 * (done + 1) / len(counts))
        shares = np.array([static / static.sum() for _, static in alike])
        factors = fit_perceptron(np.array([_pattern(v) for v, _ in alike]), shares, _HIDDEN, True, 36, part)
        wanted = [vehicle for vehicle in usable if len(vehicle.behind) == count]
        loads = gross(np.array([v.features for v in wanted])) * factors(np.array([_pattern(v) for v in wanted]))
        for vehicle, own in zip(wanted, loads, strict=True):
            vehicle.loads["networks"] = own
    return len(taught)


def _pattern(vehicle: Vehicle) -> np.ndarray:
    """The deck peaks go in as shares of their sum: a linear network cannot divide."""
    return np.r_[vehicle.heights / vehicle.heights.sum(), np.diff(vehicle.behind)]
