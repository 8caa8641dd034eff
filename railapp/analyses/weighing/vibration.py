"""The span's first mode, as the gauges show it ringing after the calibration runs."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, signal

from railapp.analyses.weighing.scene import Lines, Scene

_LOWEST_HZ, _HIGHEST_HZ, _RING_S = 1.0, 30.0, 2.0
_DAMPING = np.array([0.005, 0.01, 0.015, 0.02, 0.03, 0.045, 0.07, 0.1])


@dataclass(frozen=True)
class Mode:
    hz: float
    damping: float
    strain: np.ndarray  # [gauge]: the mode's static strain for each kN of modal force

    def swing(self, force: np.ndarray, step: float) -> np.ndarray:
        """What an oscillator at rest adds to its static response to `force`, along the first axis."""
        omega = 2 * np.pi * self.hz * step
        system = np.eye(4, k=1)  # in steps: displacement, velocity, the force and its change
        system[1, :3] = -(omega**2), -2 * self.damping * omega, omega**2
        exact = linalg.expm(system)[:2]
        (a, b), (c, d) = exact[:, :2]
        old, new = exact[:, 2] - exact[:, 3], exact[:, 3]
        poles = np.array([1, -a - d, a * d - b * c])
        zeros = np.array([new[0], old[0] - d * new[0] + b * new[1], b * old[1] - d * old[0]])
        return signal.lfilter(zeros - poles, poles, force, axis=0)


def shape(places: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * places.clip(0, 1))


def _ringing(time: np.ndarray, hz: np.ndarray, damping: float) -> np.ndarray:
    """Decaying waves [frequency, cell] of unit length."""
    waves = np.exp(2 * np.pi * np.outer(hz, time - time[0]) * (1j - damping))
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def find_mode(scenes: list[Scene], lines: Lines, girders: list[int]) -> Mode | None:
    """None where no girder gauge rings clear of its noise."""
    tails = []
    for scene in scenes[:40]:
        cells = slice(scene.leaves.max(), scene.leaves.max() + int(_RING_S / scene.step))
        if girders and len(time := scene.time[cells]) * scene.step > 0.4:
            strain = scene.strain[:, cells] - scene.strain[:, cells].mean(1, keepdims=True)
            tails.append((time, strain, strain[girders] / np.maximum(scene.noise[girders, None], 1e-6)))
    if not tails:
        return None

    def power(hz: np.ndarray, damping: float) -> np.ndarray:
        return np.mean([np.mean(np.abs(_ringing(t, hz, damping) @ y.T) ** 2, axis=1) for t, _, y in tails], axis=0)

    coarse = np.geomspace(_LOWEST_HZ, min(_HIGHEST_HZ, 0.4 / max(scene.step for scene in scenes)), 140)
    spectrum = power(coarse, 0.03)
    if spectrum.argmax() in (0, len(coarse) - 1) or spectrum.max() < 3 * (1 + np.median(spectrum)):
        return None
    fine = coarse[spectrum.argmax()] * np.linspace(0.97, 1.03, 25)
    hz = fine[power(fine, 0.02).argmax()]
    damping = max(_DAMPING, key=lambda damping: power(np.array([hz]), damping)[0])
    amplitudes = np.array([y @ _ringing(t, np.array([hz]), damping)[0] for t, y, _ in tails])
    # By orthogonality a girder's influence line holds the mode's static strain. The other gauges scale from it.
    half_sine = shape(np.linspace(0, 1, lines.knots.shape[1]))
    static = lines.knots[girders] @ half_sine / (half_sine @ half_sine)
    motion = amplitudes[:, girders] @ static / (static @ static)
    return Mode(float(hz), float(damping), (motion.conj() @ amplitudes).real / (np.abs(motion) ** 2).sum())
