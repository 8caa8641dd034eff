"""The trucks and trains of a simulated campaign."""

from dataclasses import dataclass

import numpy as np

from railapp.model import Car, Suspension, Train

TYRES_N_PER_M = 2.5e6  # of one axle
# Loads in kN from table 1 of the paper. It gives no spacings; these are usual for such dump trucks.
_TEST_TRUCKS = (
    ((65.0, 91.3, 91.6), (3.3, 1.3)),
    ((73.6, 73.9, 80.8, 80.8), (1.8, 3.0, 1.3)),
    ((61.2, 75.5, 78.2, 98.2, 98.5), (3.2, 1.3, 5.0, 1.3)),
)
_TANDEM = (1.25, 1.45)
_SPACINGS = (  # the range of each spacing in m, for each kind of truck
    ((3.5, 6.0),),
    ((3.2, 5.2), _TANDEM),
    ((1.7, 2.0), (2.6, 3.8), _TANDEM),
    ((3.4, 3.9), (5.5, 7.5), _TANDEM),
    ((3.4, 3.9), (5.0, 6.5), _TANDEM, _TANDEM),
    ((3.0, 3.5), _TANDEM, (4.5, 7.5), _TANDEM),
    ((3.0, 3.5), _TANDEM, (4.5, 6.5), _TANDEM, _TANDEM),
)


@dataclass(frozen=True)
class Run:
    train: Train
    loads_N: np.ndarray  # static; a car's own are equal, and these need not be
    vehicles: int = 1


def _truck(loads_kN: np.ndarray, spacings: np.ndarray, rng: np.random.Generator) -> Run:
    """Each axle carries its own sprung mass, on anything from an air to a stiff steel suspension."""
    suspension = Suspension(
        stiffness_N_per_m=rng.uniform(0.6e6, 2e6),
        damping_Ns_per_m=rng.uniform(1.5e4, 3e4),
        unsprung_mass_kg=rng.uniform(700, 1100),
    )
    positions, loads = np.cumsum([0, *spacings]).tolist(), 1e3 * loads_kN
    return Run(Train(name="truck", positions_m=positions, loads_N=loads.tolist(), suspension=suspension), loads)


def test_trucks(rng: np.random.Generator) -> list[Run]:
    return [_truck(np.array(loads), np.array(spacings), rng) for loads, spacings in _TEST_TRUCKS]


def random_truck(rng: np.random.Generator) -> Run:
    spacings = rng.uniform(*np.array(_SPACINGS[rng.integers(len(_SPACINGS))]).T)
    group = np.cumsum(spacings > 2.2)
    carried = rng.uniform(40, 100) * rng.uniform(0.8, 1.2, group[-1] + 1)[group]
    loads = np.r_[rng.uniform(45, 75), carried * rng.normal(1, 0.04, len(spacings))]
    return _truck(loads, spacings, rng)


def _car(kind: str, rng: np.random.Generator) -> Car:
    if kind == "locomotive":
        sizes = {"length_m": 19.0, "bogie_distance_m": 10.0, "wheelbase_m": 2.8, "body_mass_kg": rng.uniform(6e4, 7e4)}
        return Car.parse({"type": "ICE power", "body_inertia_kg_m2": 1.5e6} | sizes)
    if kind == "coach":
        return Car.parse({"type": "Manchester", "body_mass_kg": rng.uniform(3e4, 4.8e4)})
    length, mass = rng.uniform(13, 20), rng.uniform(1.4e4, 7.8e4)
    body = {"length_m": length, "bogie_distance_m": length - 5.2, "body_mass_kg": mass}
    bogie = {"wheelbase_m": 1.8, "secondary_stiffness_N_per_m": 5e6, "primary_damping_Ns_per_m": 3e4}
    return Car.parse({"type": "Manchester", "body_inertia_kg_m2": mass * length**2 / 14} | body | bogie)


def random_train(kinds: list[str], rng: np.random.Generator) -> Run:
    """Loads are uneven by 5 % between a car's bogies and by 3 % between a bogie's axles."""
    train = Train(name="train", cars=tuple(_car(kind, rng) for kind in kinds))
    bogies = np.kron(rng.normal(0, 0.05, len(kinds)), [1, 1, -1, -1])
    axles = np.kron(rng.normal(0, 0.03, 2 * len(kinds)), [1, -1])
    return Run(train, train.axles()[1] * (1 + bogies + axles), len(kinds))


def traffic(rail: bool, vehicles: int, rng: np.random.Generator) -> list[Run]:
    runs: list[Run] = []
    while (left := vehicles - sum(run.vehicles for run in runs)) > 0:
        if rail:
            kinds = [str(rng.choice(["coach", "wagon"]))] * min(int(rng.integers(4, 14)), left - 1)
            runs.append(random_train(["locomotive", *kinds], rng))
        else:
            runs.append(random_truck(rng))
    return runs


def calibration(rail: bool, count: int, rng: np.random.Generator) -> list[Run]:
    fleet = [random_train(["locomotive", "coach", "wagon", "wagon"], rng)] if rail else test_trucks(rng)
    return [fleet[index % len(fleet)] for index in range(count)]
