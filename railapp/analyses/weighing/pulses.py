"""The pulses that axles leave in the deck gauges, and which pulse of one gauge is which of another."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from railapp.analyses.weighing import formation
from railapp.analyses.weighing.settings import WeighingSettings

_TOP_TO_HALF = 1.394  # a bell's width at half its height over its width at 70 %


class Pulses(NamedTuple):
    times: np.ndarray
    smooth: np.ndarray


def upright(channel: np.ndarray) -> np.ndarray:
    return channel if channel.max() >= -channel.min() else -channel


def pulse_samples(channel: np.ndarray, rate: float) -> float:
    light = ndimage.gaussian_filter1d(channel, max(0.003 * rate, 0.7))
    peaks, _ = signal.find_peaks(light, height=0.4 * light.max(), prominence=0.3 * light.max())
    return _TOP_TO_HALF * float(np.median(signal.peak_widths(light, peaks, 0.3)[0])) if peaks.size else 4.0


def find_pulses(channel: np.ndarray, noise: float, width: float, rate: float) -> Pulses:
    """Peaks that stand clear of the noise and of the slow swell that the whole span adds."""
    sigma = max(width / 5, 0.7)
    smooth = ndimage.gaussian_filter1d(channel, sigma)
    clear = smooth - ndimage.grey_opening(np.maximum(smooth, 0), (int(7 * width) | 1,))
    noise, top = noise / np.sqrt(3.5 * sigma), clear.max()
    peaks, _ = signal.find_peaks(clear, height=max(8 * noise, 0.1 * top), prominence=max(5 * noise, 0.04 * top))
    left, middle, right = clear[peaks - 1], clear[peaks], clear[peaks + 1]
    times = peaks + 0.5 * (left - right) / np.minimum(left - 2 * middle + right, -1e-12)
    swell = (_TOP_TO_HALF * signal.peak_widths(clear, peaks, 0.3)[0] > 2 * width) & (middle < 0.3 * top)
    return Pulses(times[~swell] / rate, smooth)


def as_bogies(pulses: Pulses, speed: float, rate: float, settings: WeighingSettings) -> Pulses:
    """One pulse for each bogie, at the centroid of the strain around it, whether its axles show or not."""
    parts = formation.groups(
        pulses.times * speed, formation.BOGIE_M - 0.2 if settings.rail else settings.group_spacing_m
    )
    centres = np.array([pulses.times[own].mean() for own in parts]) * rate
    offsets = np.arange(-(reach := max(int(2.0 / speed * rate), 1)), reach + 1)
    for _ in range(3):
        near = np.clip(centres.round().astype(int)[:, None] + offsets, 0, len(pulses.smooth) - 1)
        weights = np.maximum(pulses.smooth[near], 1e-9) ** 2
        centres = (near * weights).sum(1) / weights.sum(1)
    return pulses._replace(times=centres / rate)


def lulls(found: list[np.ndarray], short: float, long: float) -> list[float]:
    """Times at which no vehicle is between the gauges, so that a miscount on one side cannot spoil the other."""
    pooled, cuts = np.sort(np.concatenate(found)), [-np.inf]
    for index in np.flatnonzero(np.diff(pooled) > short):
        middle = pooled[index : index + 2].mean()
        counts = [((own > cuts[-1]) & (own < middle)).sum() for own in found]
        if (min(counts) and np.ptp(counts) <= 1) or pooled[index + 1] - pooled[index] > long:
            cuts.append(middle)
    return [*cuts, np.inf]


def _followed(master: np.ndarray, other: np.ndarray, delay: float, width: float) -> list[tuple[float, float]]:
    """The master's times that the other gauge sees too, each with its delay, which changes with the speed."""
    pairs = []
    for time in master:
        nearest = other[np.abs(other - time - delay).argmin()] - time
        if abs(nearest - delay) < 0.5 * width + 0.03 * abs(delay):
            pairs.append((time, nearest))
            delay += 0.5 * (nearest - delay)
    return pairs


def agreed(found: list[np.ndarray], places: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray, str]:
    """Times [gauge, axle] of the pulses that at least half of the gauges see, those gauges' places, and a remark."""
    if len(set(map(len, found))) == 1:  # one pulse missed and one too many would shift a gauge's pattern
        gaps = np.diff(found)
        if not ((np.ptp(gaps, axis=0) > 0.7 * width + 0.1 * gaps.min(0)) & (gaps.min(0) < 10 * width)).any():
            return np.array(found), places, ""
    master, delays, seen, used = sorted(found, key=len)[len(found) // 2], [], [], []
    for index, own in enumerate(found):
        tries = (_followed(master, own, late - early, width) for early, late in product(master[:3], own[:3]))
        if 2 * len(pairs := np.array(max(tries, key=len))) >= len(master):
            delays.append(pairs.T)
            seen.append(own - np.interp(own, pairs.sum(1), pairs[:, 1]))  # on the master's clock
            used.append(index)
    pooled = np.sort(np.concatenate(seen))
    clusters = [pooled[own] for own in formation.groups(pooled, 0.5 * width) if 2 * len(own) >= len(used)]
    axles = np.array([cluster.mean() for cluster in clusters])
    tied = any(2 * len(cluster) == len(used) for cluster in clusters)
    times = np.array([axles + np.interp(axles, *pairs) for pairs in delays])
    return times, places[used], "the deck gauges count different axles" * tied
