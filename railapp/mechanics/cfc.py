"""The channel frequency class filters of SAE J211-1."""

import numpy as np

from railapp.errors import InputError

DESIGN_FACTOR = 2.0775


def cfc_filter(values: np.ndarray, step: float, frequency_class: int) -> np.ndarray:
    """A two-pole Butterworth filter at 2.0775 × the class in Hz, run forwards and backwards.

    The record starts at first contact, so it is padded with zeros in front; its end is mirrored.
    """
    from scipy import signal

    design = DESIGN_FACTOR * frequency_class
    if 2 * design * step >= 1:
        raise InputError(
            f"filter: CFC {frequency_class} needs more than {2 * design:.0f} samples a second, "
            f"and a run has {1 / step:.0f}: choose a lower class"
        )
    pad = int(4 / (frequency_class * step))
    padded = np.pad(np.pad(values, (0, pad), "reflect"), (pad, 0))
    return signal.sosfiltfilt(signal.butter(2, design, fs=1 / step, output="sos"), padded, padlen=0)[pad:-pad]
