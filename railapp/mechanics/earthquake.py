"""A viaduct and a standing or running train under transverse and vertical shaking."""

from dataclasses import dataclass

import numpy as np

from railapp.mechanics.shaking import resampled, spectral_intensity
from railapp.mechanics.vehicles import Vehicle, vehicles_of
from railapp.mechanics.viaduct import APPROACH_M, RAIL_STEP_M, Plane, plane_of
from railapp.mechanics.viaduct_kernel import advance
from railapp.model import Car, Train
from railapp.model.viaduct import Viaduct
from railapp.results import Progress
from railapp.units import GRAVITY

STEP_S = 0.002
_LEAD_STEPS = 1000  # before the shaking, for the start of a running train to die away
CAR = Car.parse({"type": "ICE power"})
_AXLE_LOAD = GRAVITY * (CAR.body_mass_kg / 4 + CAR.bogie_mass_kg / 2 + CAR.wheelset_mass_kg)
_PRIMARY_LATERAL, _SECONDARY_LATERAL = (6e6, 0.0), (9.6e5, 6e4)  # stiffness and damping, both sides together
_BODY_ROLL, _BOGIE_ROLL = 1.15e5, 3200.0  # kg m2
_BODY_ABOVE, _BOGIE_BELOW, _BOGIE_ABOVE = 0.8, 0.3, 0.1  # m: about the secondary springs, and above the axle
_SPRING_ARM, _WHEEL_RADIUS, _WHEELS_APART = 1.0, 0.46, 1.5  # m


@dataclass(frozen=True)
class Response:
    """Histories at `STEP_S`. Strains count from the empty bridge, or from the bridge under a standing train."""

    strain: np.ndarray  # [step, grating], m/m
    deck_displacement: np.ndarray  # [step, lateral and vertical], relative to the ground
    deck_acceleration: np.ndarray  # absolute
    bearings: np.ndarray  # [step, bearing]
    unloading: float  # the largest of any wheel on the bridge; NaN without one
    lateral_ratio: float

    @property
    def intensity(self) -> float:
        return spectral_intensity(resampled(self.deck_acceleration[:, 0], STEP_S, 0.01), 0.01)


def axle_places(viaduct: Viaduct, cars: int, speed: float, duration: float) -> np.ndarray:
    """[car, axle] at t = 0, so that the train's middle passes that of the middle span at a third of `duration`."""
    behind = CAR.length_m * np.arange(cars)[:, None] + CAR.axles_m
    return (viaduct.spans // 2 + 0.5) * viaduct.span_m + cars * CAR.length_m / 2 - behind - speed * duration / 3


def _swaying() -> tuple[Vehicle, np.ndarray]:
    """Unknowns: sway, roll and yaw of the body, then sway and roll of each bogie. Roll moves the top with sway."""
    a, eye = CAR.bogie_distance_m / 2, np.eye(7)
    across = np.array([[1, -_BODY_ABOVE, a, -1, -_BOGIE_BELOW, 0, 0], [1, -_BODY_ABOVE, -a, 0, 0, -1, -_BOGIE_BELOW]])
    rolls = _SPRING_ARM * (eye[1] - eye[[4, 6]])
    axle_rolls = _SPRING_ARM * eye[[4, 4, 6, 6]]
    feet = eye[[3, 3, 5, 5]] - _BOGIE_ABOVE * eye[[4, 4, 6, 6]]
    vertical = (
        (CAR.secondary_stiffness_N_per_m, CAR.primary_stiffness_N_per_m),
        (CAR.secondary_damping_Ns_per_m, CAR.primary_damping_Ns_per_m),
    )
    stiffness, damping = (
        inner * across.T @ across + outer * feet.T @ feet + up * rolls.T @ rolls + low * axle_rolls.T @ axle_rolls
        for inner, outer, (up, low) in zip(_SECONDARY_LATERAL, _PRIMARY_LATERAL, vertical, strict=True)
    )
    mass = np.array([CAR.body_mass_kg, _BODY_ROLL, CAR.body_inertia_kg_m2, *[CAR.bogie_mass_kg, _BOGIE_ROLL] * 2])
    vehicle = Vehicle(mass, damping, stiffness, feet, *_PRIMARY_LATERAL, CAR.wheelset_mass_kg)
    return vehicle, np.array([1.0, 0, 0, 1, 0, 1, 0])


def shake_plane(
    plane: Plane, ground: np.ndarray, places: np.ndarray, speed: float, lateral: bool, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From static equilibrium: modes and cars at steps -1 to n, and the forces on the rail at steps 0 to n - 1."""
    if lateral:
        car, follows = _swaying()
    else:
        car, follows = vehicles_of(Train(name="car", cars=(CAR,)), None)[0][0], np.array([1.0, 0] * 3)
    steps, count, static = len(ground), plane.modes.shape[1], 0.0 if lateral else -_AXLE_LOAD
    # Shapes too stiff for the time step are made heavier. They only follow their load, which that leaves unchanged.
    modes, coupling = plane.modes.copy(), plane.law[0] * plane.bearings.T @ plane.bearings
    modes[0] = np.maximum(1, (modes[2] + np.abs(coupling).sum(1)) * STEP_S**2 / 3)
    points = (places + APPROACH_M) / RAIL_STEP_M
    under = np.stack([np.interp(points, np.arange(len(plane.rail)), shape, 0, 0) for shape in plane.rail.T], -1)
    q, u = np.zeros((steps + 2, count)), np.zeros((steps + 2, len(places), len(car.mass)))
    w, contact = np.zeros((steps + 2, *places.shape)), np.zeros((steps, *places.shape))
    q[:2] = np.linalg.solve(np.diag(modes[2]) + coupling, static * under.sum((0, 1)))
    w[0] = under @ q[0]
    u[:2] = np.linalg.solve(car.stiffness, car.foot_stiffness * car.feet.T @ w[0].T).T
    packed = np.column_stack([car.stiffness, car.damping, car.mass, follows])
    wheel = np.array([car.foot_stiffness, car.foot_damping, car.riding_mass, static])
    system = (modes, plane.bearings, plane.law, plane.rail, points, speed * STEP_S / RAIL_STEP_M, packed)
    state = (q, u, w, contact, np.zeros(len(plane.bearings)), np.zeros(count))
    for first in range(0, steps, 20_000):
        progress.check()
        advance(first, min(first + 20_000, steps), STEP_S, ground, *system, car.feet.astype(float), wheel, *state)
    return q, u, contact


def shake(
    viaduct: Viaduct, lateral: np.ndarray, vertical: np.ndarray, cars: int, speed: float, progress: Progress
) -> Response:
    """`lateral` and `vertical` are ground accelerations in m/s2 at `STEP_S`; `speed` is in m/s."""
    lead = _LEAD_STEPS if speed and cars else 0
    places = axle_places(viaduct, cars, speed, len(lateral) * STEP_S)
    strain, decks, bearings, forces, rolls = [], [], [], [], []
    for across, ground in ((True, lateral), (False, vertical)):
        plane, padded = plane_of(viaduct, across), np.r_[np.zeros(lead), ground]
        q, u, contact = shake_plane(plane, padded, places - speed * lead * STEP_S, speed, across, progress)
        q = q[lead:] - (0 if speed else q[0])
        strain.append(q[1:-1] @ plane.strain.T)
        decks.append(q @ plane.deck)
        bearings.append(q[1:-1] @ plane.bearings.T)
        forces.append(contact[lead:])
        rolls.append(u[lead:])
    deck, roll = np.column_stack(decks), rolls[0][:, :, [4, 4, 6, 6]]
    moment = CAR.primary_stiffness_N_per_m * roll[1:-1] + CAR.primary_damping_Ns_per_m * (roll[2:] - roll[:-2]) / (
        2 * STEP_S
    )
    moment = moment * _SPRING_ARM**2 + forces[0] * _WHEEL_RADIUS
    mean, shift = (_AXLE_LOAD - forces[1]) / 2, moment / _WHEELS_APART
    at = places + speed * STEP_S * np.arange(len(lateral))[:, None, None]
    on = (at >= 0) & (at <= viaduct.spans * viaduct.span_m)
    unloading = 1 - (mean - np.abs(shift)) / (_AXLE_LOAD / 2)
    ratio = np.abs(forces[0]) / np.maximum(mean + np.sign(forces[0]) * shift, 0.01 * _AXLE_LOAD)
    acceleration = np.diff(deck, 2, axis=0) / STEP_S**2 + np.column_stack([lateral, vertical])
    worst = [float(values[on].max()) if on.any() else np.nan for values in (unloading, ratio)]
    return Response(strain[0] + strain[1], deck[1:-1], acceleration, bearings[0], *worst)
