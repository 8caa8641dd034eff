"""How the train moves along the track."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Motion:
    """The first axle is at `start` at t = 0. The speed changes at a constant rate over `distance`."""

    speed: float  # m/s at t = 0, and before
    exit_speed: float  # m/s after `distance`
    distance: float
    start: float = 0.0

    @property
    def duration(self) -> float:
        return 2 * self.distance / (self.speed + self.exit_speed)

    @property
    def fastest(self) -> float:
        return max(self.speed, self.exit_speed)

    def at(self, time: np.ndarray) -> np.ndarray:
        """Position of the first axle, speed and acceleration, as three rows."""
        changing = np.clip(time, 0, self.duration)
        rate = (self.exit_speed - self.speed) / self.duration
        speed = self.speed + rate * changing
        position = self.start + changing * (self.speed + speed) / 2 + (time - changing) * speed
        return np.array([position, speed, rate * (changing == time)])
