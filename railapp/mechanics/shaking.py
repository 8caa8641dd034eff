"""Ground motions that are generated, and response spectra."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import signal

SPECTRUM_DAMPING = 0.05


@lru_cache(maxsize=2048)
def _oscillator(period: float, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Ground acceleration to displacement, exact where the acceleration is linear between samples."""
    omega = 2 * np.pi * step / period
    system: Any = [1.0], [1.0, 2 * SPECTRUM_DAMPING * omega, omega**2]
    top, bottom, _ = signal.cont2discrete(system, 1.0, "foh")
    return np.ravel(top) * step**2, bottom


def pseudo_acceleration(motion: np.ndarray, step: float, periods: np.ndarray) -> np.ndarray:
    """The response spectrum at 5 % damping, in the motion's unit."""
    motion = np.r_[motion, np.zeros(int(periods.max() / step))]
    peaks = [np.abs(signal.lfilter(*_oscillator(float(period), step), motion)).max() for period in periods]
    return np.array(peaks) * (2 * np.pi / periods) ** 2


def spectral_intensity(motion: np.ndarray, step: float) -> float:
    """The pseudo-velocity spectrum integrated from 0.1 to 2.5 s, in m."""
    periods = np.linspace(0.1, 2.5, 49)
    return float(np.trapezoid(pseudo_acceleration(motion, step, periods) * periods / (2 * np.pi), periods))


def design_spectrum(periods: np.ndarray, corner_s: float) -> np.ndarray:
    """Over the peak ground acceleration: up to 2.25 at 0.1 s, level to the corner, then as 1 / period."""
    return np.minimum(np.interp(periods, [0.03, 0.1], [1, 2.25]), 2.25 * corner_s / periods)


def compatible(seed: tuple[int, ...], duration: float, step: float, corner_s: float) -> np.ndarray:
    """Noise under an envelope, corrected until its spectrum follows the design spectrum. Its peak is 1."""
    time, periods = np.arange(round(duration / step)) * step, np.geomspace(0.05, 3, 40)
    envelope = np.minimum((time / (0.15 * duration)) ** 2, np.exp(-8 * np.maximum(time / duration - 0.5, 0)))
    hertz = np.fft.rfftfreq(len(time), step).clip(1e-3)
    parts = np.exp(2j * np.pi * np.random.default_rng(seed).random(len(hertz)))
    parts /= np.sqrt((1 + (0.3 / hertz) ** 8) * (1 + (hertz / 18) ** 12))
    for _ in range(8):
        motion = np.fft.irfft(parts, len(time)) * envelope
        ratio = design_spectrum(periods, corner_s) / pseudo_acceleration(motion, step, periods)
        parts *= np.interp(1 / hertz, periods, ratio)
    return motion / np.abs(motion).max()


def sine(hertz: float, duration: float, step: float) -> np.ndarray:
    """With a peak of 1, ramped over a tenth of the duration at each end."""
    count = round(duration / step)
    return np.sin(2 * np.pi * hertz * step * np.arange(count)) * signal.windows.tukey(count, 0.2)


def resampled(values: np.ndarray, step: float, new_step: float) -> np.ndarray:
    """Along the first axis, without aliasing or delay."""
    ratio = Fraction(step / new_step).limit_denominator(2000)
    return signal.resample_poly(values, ratio.numerator, ratio.denominator, axis=0, padtype="edge")
