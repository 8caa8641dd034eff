"""Which passages a surrogate is trained, validated and tested on, and their simulation."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from railapp.analyses.crossing import motion_over
from railapp.analyses.surrogate.settings import MAX_PASSAGES, SurrogateSettings
from railapp.errors import InputError
from railapp.mechanics.irregularity import profile_of
from railapp.mechanics.modes import Modes
from railapp.mechanics.simulator import Passage, Simulator
from railapp.model import Bridge, Sensor, Track, Train, library
from railapp.model.sensor import Quantity
from railapp.results import Progress, Table

OUTPUTS: tuple[Quantity, ...] = ("displacement", "acceleration")
LOWEST_CUTOFF_HZ = 100.0
MAX_SAMPLES = 50_000_000
_HELD_OUT_SEED = 2024  # the held-out passages do not change with the training seed


@dataclass(frozen=True)
class Run:
    train: Train
    speed_kmh: float
    sampling_hz: float
    exit_speed_kmh: float | None = None

    def passage(self, bridge_length_m: float, coupled: bool = False) -> Passage:
        """From the first axle's entry to the last one's exit, as in the paper."""
        motion = motion_over(bridge_length_m, self.train, self.speed_kmh, self.exit_speed_kmh)
        return Passage(self.train, motion, self.sampling_hz, motion.duration, coupled)

    def same_crossing(self, other: "Run") -> bool:
        """The same train at the same speed is one crossing, at whatever rate it is sampled."""
        return self.speed_kmh == other.speed_kmh and self.train.name == other.train.name


@dataclass(frozen=True)
class Plan:
    training: list[Run]
    validation: list[Run]
    test: list[Run]  # the test case first


def plan(settings: SurrogateSettings, trains: Sequence[Train]) -> Plan:
    """Held-out passages lie between the grid's values, and no crossing is in two of the sets."""
    grid, case = settings.grid, settings.test

    def inside(given: float | None, paper: float, values: Sequence[float]) -> float:
        return given or (paper if values[0] <= paper <= values[-1] else (values[0] + values[-1]) / 2)

    cars, wheelbase = int(inside(case.cars, 4, grid.cars)), inside(case.wheelbase_m, 2.3, grid.wheelbases_m)
    speed, rate = (
        inside(case.speed_kmh, 50.0, grid.speeds_kmh),
        inside(case.sampling_hz, 150.0, grid.sampling_hz),
    )
    held = [Run(trains[0] if trains else library.ice(cars, wheelbase), speed, rate)]

    pool = trains or [library.ice(cars, wheelbase) for cars in grid.cars for wheelbase in grid.wheelbases_m]
    shape = len(pool), len(grid.speeds_kmh), len(grid.sampling_hz)
    count = min(grid.passages or math.prod(shape), math.prod(shape))
    if count > MAX_PASSAGES:
        raise InputError(f"the ranges make {count:,} passages, over the limit of {MAX_PASSAGES:,}: set passages")
    chosen = np.sort(np.random.default_rng(settings.seed).choice(math.prod(shape), count, replace=False))
    runs = [
        Run(pool[t], grid.speeds_kmh[v], grid.sampling_hz[f])
        for t, v, f in zip(*np.unravel_index(chosen, shape), strict=True)
    ]
    training = [run for run in runs if not run.same_crossing(held[0])]

    rng = np.random.default_rng(_HELD_OUT_SEED)
    rates = grid.sampling_hz[0], (grid.sampling_hz[0] + grid.sampling_hz[-1]) / 2, grid.sampling_hz[-1]
    for _ in range(100 * settings.held_out):
        cars = int(rng.integers(grid.cars[0], grid.cars[-1], endpoint=True))
        wheelbase = round(rng.uniform(grid.wheelbases_m[0], grid.wheelbases_m[-1]), 2)
        train = trains[int(rng.integers(len(trains)))] if trains else library.ice(cars, wheelbase)
        run = Run(train, round(rng.uniform(grid.speeds_kmh[0], grid.speeds_kmh[-1]), 1), rates[len(held) % 3])
        if not any(map(run.same_crossing, [*held, *training])):
            held.append(run)
        if training and len(held) == 2 * settings.held_out:
            return Plan(training, held[1::2], held[::2])
    raise InputError("the ranges leave no passages to hold out: give at least two different speeds")


class Reference:
    """The simulator that a surrogate learns from and is compared with."""

    def __init__(self, settings: SurrogateSettings, bridge: Bridge, track: Track, profile: Table | None) -> None:
        self.position_m = bridge.widest_midspan_m if settings.position_m is None else settings.position_m
        if not bridge.holds(self.position_m):
            raise InputError(f"position_m: {self.position_m:g} m is off the {bridge.length_m:g} m bridge")
        # One set of modes serves all passages, so that their sampling rates see the same bridge.
        self.modes = Modes(bridge, cutoff_hz=max(settings.grid.sampling_hz[-1] / 2, LOWEST_CUTOFF_HZ))
        sensors = [Sensor(name=quantity, quantity=quantity, position_m=self.position_m) for quantity in OUTPUTS]
        self._simulator = Simulator(self.modes, sensors, profile_of(track, profile, bridge.length_m))

    def simulate(self, runs: Sequence[Run], coupled: bool, progress: Progress) -> list[np.ndarray]:
        """[sample, output] for each run, on all cores."""
        passages = [run.passage(self.modes.bridge.length_m, coupled) for run in runs]
        samples = sum(passage.duration_s * passage.sampling_hz for passage in passages)
        if samples > MAX_SAMPLES:
            raise InputError(f"the passages would hold {samples:,.0f} samples, over the limit of {MAX_SAMPLES:,}")

        def one(passage: Passage) -> np.ndarray:
            return self._simulator.run(passage, progress.silent()).sensors.samples.T.copy()

        responses = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for response in pool.map(one, passages):
                responses.append(response)
                progress.on_step(len(responses) / len(runs), f"Simulating passage {len(responses)} of {len(runs)}")
        return responses
