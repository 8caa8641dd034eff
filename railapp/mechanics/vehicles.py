"""Vehicles as linear systems that stand on the running surface."""

from dataclasses import dataclass

import numpy as np

from railapp.errors import InputError
from railapp.model import Car, Suspension, Train
from railapp.units import GRAVITY

_LONGEST_RUN_IN_S = 10.0


@dataclass(frozen=True)
class Vehicle:
    """Masses joined by springs and dashpots, and to the surface by a spring and dashpot at each wheelset.

    Unknown 0 is the body's bounce. With rigid contact the wheelset rides on the surface and the spring to the
    surface is the primary suspension; with spring contact it is the contact spring.
    """

    mass: np.ndarray  # [unknown]
    damping: np.ndarray  # [unknown, unknown], the springs to the surface included
    stiffness: np.ndarray
    feet: np.ndarray  # [wheelset, unknown]: movement of the top of each spring to the surface
    foot_stiffness: float
    foot_damping: float
    riding_mass: float

    def poles(self) -> np.ndarray:
        size = len(self.mass)
        lower = -np.hstack([self.stiffness, self.damping]) / self.mass[:, None]
        return np.linalg.eigvals(np.vstack([np.eye(size, 2 * size, k=size), lower]))

    @property
    def run_in_s(self) -> float:
        """Time for a start-up transient to fall to a thousandth."""
        return 7 / max(-self.poles().real.max(), 7 / _LONGEST_RUN_IN_S)


def vehicles_of(train: Train, contact_stiffness: float | None) -> tuple[list[Vehicle], np.ndarray]:
    """The different vehicles of a train, and which of them each one from front to rear is."""
    if train.cars:
        kinds = np.repeat(np.arange(len(train.cars)), [car.count for car in train.cars])
        return [_car(car, contact_stiffness) for car in train.cars], kinds
    if train.suspension is None:
        raise InputError(
            f'the coupled model needs suspension data, and "{train.name}" is an axle table without any: '
            "use moving forces, give the train a suspension, or build it from cars"
        )
    loads, kinds = np.unique(train.loads_N, return_inverse=True)
    return [_sprung_axle(load, train.suspension, contact_stiffness) for load in loads], kinds


def _car(car: Car, contact: float | None) -> Vehicle:
    """Unknowns: bounce and pitch of the body, of the front bogie and of the rear bogie."""
    bogie = [car.bogie_mass_kg, car.bogie_inertia_kg_m2]
    mass = np.array([car.body_mass_kg, car.body_inertia_kg_m2, *bogie, *bogie])
    a, b = car.bogie_distance_m / 2, car.wheelbase_m / 2
    secondary = np.array([[1, a, -1, 0, 0, 0], [1, -a, 0, 0, -1, 0]])
    feet = np.array([[0, 0, 1, b, 0, 0], [0, 0, 1, -b, 0, 0], [0, 0, 0, 0, 1, b], [0, 0, 0, 0, 1, -b]])
    inner, outer = secondary.T @ secondary, feet.T @ feet
    k, c = car.primary_stiffness_N_per_m, car.primary_damping_Ns_per_m
    damping = car.secondary_damping_Ns_per_m * inner + c * outer
    stiffness = car.secondary_stiffness_N_per_m * inner + k * outer
    return _with_contact(Vehicle(mass, damping, stiffness, feet, k, c, car.wheelset_mass_kg), contact)


def _sprung_axle(load: float, suspension: Suspension, contact: float | None) -> Vehicle:
    k, c, wheel = suspension.stiffness_N_per_m, suspension.damping_Ns_per_m, suspension.unsprung_mass_kg
    if contact is not None and wheel < 1:
        raise InputError("spring contact needs an unsprung mass: give one, or use rigid contact")
    one = np.ones((1, 1))
    return _with_contact(Vehicle(np.array([load / GRAVITY - wheel]), c * one, k * one, one, k, c, wheel), contact)


def _with_contact(rigid: Vehicle, contact: float | None) -> Vehicle:
    """With a contact spring the wheelsets become unknowns too."""
    if contact is None:
        return rigid
    wheels = np.eye(len(rigid.feet))

    def extended(matrix: np.ndarray, primary: float, below: float) -> np.ndarray:
        return np.block([[matrix, -primary * rigid.feet.T], [-primary * rigid.feet, (primary + below) * wheels]])

    return Vehicle(
        mass=np.r_[rigid.mass, np.full(len(wheels), rigid.riding_mass)],
        damping=extended(rigid.damping, rigid.foot_damping, 0.0),
        stiffness=extended(rigid.stiffness, rigid.foot_stiffness, contact),
        feet=np.hstack([np.zeros_like(rigid.feet), wheels]),
        foot_stiffness=contact,
        foot_damping=0.0,
        riding_mass=0.0,
    )
