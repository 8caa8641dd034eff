"""Tables as another program or a logger would write them."""

import numpy as np


def sine_modes(count=3, edge=None):
    """A 20 m simple span of 20 t/m at 4 Hz. Its `edge` moves so many times as far as the track at mid-span."""
    lines = ["mode,frequency [Hz],damping [%],modal mass [t],point,position [m],shape"]
    for n in range(1, count + 1):
        places = [("track", x, 1) for x in range(21)] + ([("edge", 10, edge)] if edge else [])
        lines += [
            f"{n},{4 * n * n},1,2e2,{name},{x},{size * np.sin(n * np.pi * x / 20):.8f}" for name, x, size in places
        ]
    return "\n".join(lines)


def record_of(time, values, unit="m/s2"):
    return f"time [s],deck [{unit}]\n" + "".join(
        f"{t:.6f},{value:.6g}\n" for t, value in zip(time, values, strict=True)
    )


def decay(time, hz, damping, phase=0.0):
    return np.exp(-2 * np.pi * hz * damping * time) * np.cos(2 * np.pi * hz * np.sqrt(1 - damping**2) * time + phase)
