"""Mid-span acceleration of a simple span's first mode from a train's signature, without time stepping."""

import numpy as np


def lir_and_der(
    behind: np.ndarray, loads: np.ndarray, wavelength: np.ndarray, span: float, mass: float, damping: float
) -> tuple[np.ndarray, np.ndarray]:
    """By the residual influence line (free vibration after each axle), and by decomposing the excitation at resonance.

    `wavelength` is the speed over the first frequency, and `mass` is per metre.
    """
    k = wavelength / (2 * span)
    k = np.where(np.abs(k - 1) < 1e-6, 1 + 1e-6, k)  # both influence factors are 0/0 at k = 1
    wave, damping = 2 * np.pi / wavelength, max(damping, 1e-9)

    free, residual = np.zeros(len(k), complex), np.zeros(len(k))
    for turn, load in zip(np.exp(np.outer(np.diff(behind, prepend=0), (1j - damping) * wave)), loads, strict=True):
        free = free * turn + load
        residual = np.maximum(residual, np.abs(free))
    left = np.abs(1 + np.exp((1j - damping) * np.pi / k)) * k / np.abs(1 - k**2)
    # With damping this factor has a false pole at k = 1, so it is held to its largest undamped value.
    lir = 2 / (mass * span) * np.minimum(left, 1.7156) * residual

    sums = np.abs(np.cumsum(loads[:, None] * np.exp(1j * np.outer(behind, wave)), axis=0))
    so_far = damping * np.maximum(behind, 1e-6)[:, None]
    signature = (sums * -np.expm1(-so_far * wave) / so_far).max(0)
    return lir, 4 / (mass * np.pi) * np.abs(np.cos(np.pi / (2 * k)) / (k**-2 - 1)) * signature
