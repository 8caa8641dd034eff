"""Sampling without aliasing, and spectra."""

from functools import lru_cache

import numpy as np

REACH = 24  # output samples on each side that one instant contributes to


@lru_cache(maxsize=16)
def polyphase(substeps: int) -> np.ndarray:
    """A zero-phase low-pass for keeping one step in `substeps`.

    It is flat to 0.03 % up to 0.4 of the output rate and 75 dB down from half of it. Step
    `substeps * j + p` adds `taps[p, i]` times its value to output sample `j + i - REACH + 1`.
    """
    offset = np.arange(1 - REACH, REACH + 1) - np.arange(substeps)[:, None] / substeps
    taps = np.sinc(0.9 * offset) * np.i0(7.4 * np.sqrt(1 - (offset / REACH) ** 2))
    return taps / taps.sum()


def spectrum(signal: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """One-sided power spectral density of a whole passage, which starts and ends near rest: no window."""
    density = 2 * np.abs(np.fft.rfft(signal)) ** 2 / (rate * len(signal))
    return np.fft.rfftfreq(len(signal), 1 / rate)[1:], density[1:]
