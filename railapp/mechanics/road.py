"""Road roughness to ISO 8608."""

from dataclasses import dataclass

import numpy as np

from railapp.mechanics.irregularity import RandomProfile
from railapp.model import Track

_CLASS_A_M3 = 16e-6  # the middle of class A at 0.1 cycles/m; each class has four times the density of the last
_LINES = 2000


@dataclass(frozen=True)
class Road(RandomProfile):
    """G(n) = G(0.1) (n / 0.1)^-2 from 0.011 to 2.83 cycles/m, as a sum of cosines."""

    grade: str

    @classmethod
    def of(cls, grade: str, seed: int) -> "Road":
        return cls(Track(seed=seed, shortest_wavelength_m=1 / 2.83, longest_wavelength_m=1 / 0.011), grade)

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        highest, lowest = 1 / np.array(self.track.wavelengths_m)
        band = (highest - lowest) / _LINES
        cycles = lowest + band * (np.arange(_LINES) + 0.5)
        density = _CLASS_A_M3 * 4 ** "ABCDEFGH".index(self.grade) * (cycles / 0.1) ** -2
        phase = np.random.default_rng(self.track.seed).uniform(0, 2 * np.pi, _LINES)
        return 2 * np.pi * cycles, np.sqrt(2 * density * band) * np.exp(1j * phase)
