"""The yielding oscillator whose constants the seismic response model learns."""

import numpy as np

from railapp.compiled import kernel


@kernel
def hysteretic(ground: np.ndarray, step: float, law: np.ndarray, force: np.ndarray, substeps: int) -> None:
    """A bilinear oscillator of unit mass: its spring force, and the force that its slip has let go.

    `law`: frequency in Hz, damping ratio, yield force and hardening ratio.
    """
    omega, h = 2 * np.pi * law[0], step / substeps
    reach, drag = law[2] / omega**2, law[1] * omega * h
    x = v = plastic = 0.0
    for n in range(len(force)):
        for s in range(substeps):
            plastic = min(max(plastic, x - reach), x + reach)
            spring = omega**2 * (x - (1 - law[3]) * plastic)
            if s == 0:
                force[n, 0], force[n, 1] = spring, omega**2 * plastic
            v = (v * (1 - drag) - h * (spring + ground[n * substeps + s])) / (1 + drag)
            x += h * v
