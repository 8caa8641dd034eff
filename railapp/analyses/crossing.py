"""One train crosses the bridge once."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from railapp.analyses import crossing_result
from railapp.errors import InputError
from railapp.mechanics.irregularity import profile_of
from railapp.mechanics.modes import MAX_MODES, Modes
from railapp.mechanics.motion import Motion
from railapp.model import Bridge, Sensor, Track, Train
from railapp.model.fields import Name, Rate, Real, Seed, Spec, Speed, Whole, about, within
from railapp.results import Progress, Result, Table

if TYPE_CHECKING:
    from railapp.mechanics.simulator import Response

CUTOFF_HZ = 500.0
FREE_VIBRATION_S = 1.0
_FRAMES = 900


class CrossingSettings(Spec):
    """Time is zero as the first axle enters the bridge."""

    train: Annotated[Name, about("Train", help="A library name, one of the project's trains or an axle table.")]
    speed_kmh: Annotated[Speed, about("Speed", "km/h")]
    exit_speed_kmh: Annotated[
        Speed | None,
        about(
            "Exit speed",
            "km/h",
            "Reached at a constant rate as the last axle leaves.",
            blank="constant speed",
        ),
    ] = None
    model: Annotated[
        Literal["moving-forces", "coupled", "track"],
        about(
            "Model",
            help="Coupled: the vehicles and the bridge vibrate together on the track's irregularity. "
            "Track: so do the rails, pads, sleepers and ballast between them.",
        ),
    ] = "moving-forces"
    contact: Annotated[Literal["rigid", "spring"], about("Wheel contact", help="Between wheel and rail.")] = "rigid"
    sampling_hz: Annotated[Rate, about("Sampling rate", "Hz", "Records are filtered against aliasing.")] = 1000.0
    contact_stiffness_N_per_m: Annotated[
        Real,
        within(1e7, 1e11),
        about("Contact stiffness", "N/m", "Per wheelset, for spring contact.", rare=True),
    ] = 2.8e9
    modes: Annotated[
        Annotated[Whole, within(1, MAX_MODES)] | None,
        about("Modes", help="For each span in a row of simple spans.", rare=True, blank="automatic"),
    ] = None
    static_correction: Annotated[
        bool,
        about("Static correction", help="Adds the dropped modes to displacement, strain and moment.", rare=True),
    ] = True
    load_spreading: Annotated[
        bool, about("Load spreading", help="25, 50 and 25 % of each moving force, 0.6 m apart.", rare=True)
    ] = False
    time_step_s: Annotated[
        Annotated[Real, within(1e-6, 1)] | None,
        about(
            "Largest time step",
            "s",
            "Only a step below the automatic one acts.",
            rare=True,
            blank="automatic",
        ),
    ] = None
    start_position_m: Annotated[
        Real, within(-2000, 0), about("First axle at t = 0", "m", "Negative: before the bridge.", rare=True)
    ] = 0.0
    duration_s: Annotated[
        Annotated[Real, within(0.01, 1e5)] | None,
        about("Record length", "s", rare=True, blank="until 1 s after the exit"),
    ] = None
    noise_seed: Annotated[Seed, about("Noise seed", help="For sensors with noise.", rare=True)] = 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.load_spreading and self.coupled:
            raise ValueError(f"load_spreading applies to moving forces, not to the {self.model} model")
        return self

    @property
    def coupled(self) -> bool:
        return self.model != "moving-forces"

    def applies(self, key: str) -> bool:
        coupled = self.coupled
        spring = coupled and self.contact == "spring"
        return {"contact": coupled, "contact_stiffness_N_per_m": spring, "load_spreading": not coupled}.get(key, True)


def motion_over(
    bridge_length_m: float,
    train: Train,
    speed_kmh: float,
    exit_speed_kmh: float | None = None,
    start_m: float = 0.0,
) -> Motion:
    """The run from t = 0 until the last axle leaves the bridge."""
    distance = bridge_length_m + float(train.axles()[0][-1]) - start_m
    return Motion(speed_kmh / 3.6, (exit_speed_kmh or speed_kmh) / 3.6, distance, start_m)


def run(
    settings: CrossingSettings,
    progress: Progress,
    *,
    bridge: Bridge,
    track: Track,
    profile: Table | None,
    sensors: tuple[Sensor, ...],
    train: Train,
) -> Result:
    if not sensors:
        raise InputError("there is no sensor to record the crossing: add at least one")
    progress.step(0, "Preparing the solver")
    from railapp.mechanics.simulator import Passage, Simulator

    own_rates = sorted({sensor.sampling_hz for sensor in sensors if sensor.sampling_hz} - {settings.sampling_hz})
    modes = Modes(bridge, settings.modes, CUTOFF_HZ)
    simulator = Simulator(modes, sensors, profile_of(track, profile, bridge.length_m), settings.static_correction)
    motion = motion_over(bridge.length_m, train, settings.speed_kmh, settings.exit_speed_kmh, settings.start_position_m)

    responses: dict[float, Response] = {}
    rates = [settings.sampling_hz, *own_rates]
    for index, rate in enumerate(rates):
        passage = Passage(
            train,
            motion,
            rate,
            settings.duration_s or motion.duration + FREE_VIBRATION_S,
            coupled=settings.coupled,
            contact_stiffness=settings.contact_stiffness_N_per_m if settings.contact == "spring" else None,
            load_spreading=settings.load_spreading,
            time_step_s=settings.time_step_s,
            follow_vehicles=index == 0,
            frames=_FRAMES * (index == 0),
            track=track if settings.model == "track" else None,
        )
        responses[rate] = simulator.run(passage, progress.part(index / len(rates), (index + 1) / len(rates)))
        for row, (sensor, signal) in enumerate(zip(sensors, responses[rate].sensors.samples, strict=True)):
            if sensor.noise_percent:
                size = sensor.noise_percent / 100 * np.sqrt(np.mean(signal**2))
                signal += np.random.default_rng([settings.noise_seed, row, index]).normal(0, size, len(signal))
    return crossing_result.build(settings, responses, simulator, motion, track, sensors, train)
