"""A CUSUM chart for a lasting fall in a series, with its chance of a false alarm."""

from typing import NamedTuple

import numpy as np

FALSE_ALARM_PASSAGES, FALSE_ALARM_SHARE = 1000, 0.01
_CHARTS = 4000


class Alarm(NamedTuple):
    """Sizes are in per cent of the baseline's mean."""

    evidence: np.ndarray
    threshold: float
    first: int | None  # the index at which the threshold is first passed
    change: float  # of the last five values
    scatter: float
    false_alarm_percent: float  # within `FALSE_ALARM_PASSAGES` sound values
    delay: int  # about how many values a fall of the set size takes to flag


def _evidence(shortfalls: np.ndarray, fall: float) -> np.ndarray:
    """Along the last axis. One wild value counts as no more than the `fall`."""
    sums = np.cumsum(np.clip(shortfalls, -fall, fall) - fall / 2, axis=-1)
    return sums - np.minimum.accumulate(np.minimum(sums, 0), axis=-1)


def watch(values: np.ndarray, baseline: int, fall_percent: float) -> Alarm:
    shortfalls = 100 * (1 - values / values[:baseline].mean())
    scatter, rng = float(shortfalls[:baseline].std(ddof=1)), np.random.default_rng(0)
    # Sound series that could have given this baseline: their true scatter and mean are uncertain.
    sizes = scatter * np.sqrt((baseline - 1) / rng.chisquare(baseline - 1, (_CHARTS, 1)))
    sound = rng.normal(size=(_CHARTS, FALSE_ALARM_PASSAGES)) + rng.normal(size=(_CHARTS, 1)) / np.sqrt(baseline)
    highest = _evidence(sizes * sound, fall_percent).max(1)
    threshold = max(float(np.quantile(highest, 1 - FALSE_ALARM_SHARE)), 1.1 * fall_percent)
    evidence = np.r_[np.zeros(baseline), _evidence(shortfalls[baseline:], fall_percent)]
    fallen = np.median(_evidence(fall_percent + (sizes * sound)[:200], fall_percent), axis=0)
    return Alarm(
        evidence,
        threshold,
        int(np.argmax(evidence > threshold)) if evidence.max() > threshold else None,
        -float(shortfalls[-5:].mean()),
        scatter,
        100 * (1 + int(np.sum(highest > threshold))) / (1 + _CHARTS),
        int(np.sum(fallen <= threshold)) + 1,
    )
