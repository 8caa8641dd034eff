"""Where to put oscillators: at the peaks that passages share, then at those that the fit leaves."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from railapp.learning.oscillators import HEARD_TO, Crossing, responses
from railapp.results import Progress

_LOWEST_HZ, _STEP = 0.8, 0.004  # a grid in the logarithm of frequency
_FIRST_COUNT, _DAMPING, _FEWEST_CYCLES = 6, 0.02, 8


def _smoothed(where: np.ndarray, values: np.ndarray, grid: np.ndarray, width: float) -> np.ndarray:
    """The local mean on the grid, or NaN far from any value."""
    from scipy.ndimage import gaussian_filter1d

    sums, counts = (
        gaussian_filter1d(
            np.histogram(where, np.r_[grid, grid[-1] + _STEP] - _STEP / 2, weights=part)[0], width / _STEP
        )
        for part in (values, np.ones(len(values)))
    )
    return np.where(counts > 1e-3, sums / np.maximum(counts, 1e-3), np.nan)


def _peaks(curve: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Local maxima, and how far each stands above the higher of the two lowest points within `reach` of it."""
    tops = np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1
    floors = [max(np.nanmin(curve[max(top - reach, 0) : top]), np.nanmin(curve[top + 1 : top + reach])) for top in tops]
    return tops, curve[tops] - floors


def shared_peaks(
    crossings: Sequence[Crossing], targets: Sequence[np.ndarray], orders: Sequence[int], top_hz: float, sleeper_m: float
) -> np.ndarray:
    """Rows of log circular frequency and log damping. A train's own peaks move with its speed, and average out."""
    grid, curves = np.arange(np.log(2 * np.pi * _LOWEST_HZ), np.log(2 * np.pi * top_hz), _STEP), []
    chosen = np.array(orders) == max(orders)
    for crossing, outputs in zip(crossings, targets, strict=True):
        target = outputs[:, chosen]
        size, rate = 2 * len(target), crossing.sampling_hz
        omega = 2 * np.pi * np.fft.rfftfreq(size, 1 / rate)[1 : int(HEARD_TO * size)]
        taper = np.minimum(np.arange(len(target), 0, -1) / (0.1 * len(target)), 1)[:, None]
        power = np.abs(np.fft.rfft(taper * target / (target.std(0) + 1e-300), size, axis=0)[1 : len(omega) + 1]) ** 2
        train = np.abs(np.exp(-1j * np.outer(omega, crossing.behind / crossing.speed)).sum(1)) ** 2
        ripples = omega / crossing.speed * sleeper_m / (2 * np.pi)
        clear = (ripples < 0.5) | (np.abs(ripples - ripples.round()) > 0.1)  # of the sleepers' harmonics
        response, load = (_smoothed(np.log(omega[clear]), part[clear], grid, 0.01) for part in (power.sum(1), train))
        curve = np.log(response / (load + 0.3 * len(crossing.behind)) + 1e-300) + (4 - 2 * max(orders)) * grid
        curve[grid < np.log(2 * np.pi * _FEWEST_CYCLES * rate / len(target))] = np.nan
        curves.append(np.ma.masked_invalid(curve - np.log(np.nansum(np.exp(curve)) + 1e-300)))
    mean = np.ma.mean(np.ma.array(curves), axis=0).filled(np.nan)
    tops, heights = _peaks(mean, 40)
    if (tall := np.flatnonzero(heights > 1.2)).size:  # the strongest peak need not be the sharpest
        heights[tall[(mean + grid)[tops[tall]].argmax()]] = np.inf
    found: list[float] = []
    for top in tops[np.argsort(-heights)][: int((heights > 2.5).sum())]:
        if len(found) < _FIRST_COUNT and all(abs(grid[top] - other) > 0.06 for other in found):
            found.append(float(grid[top]))
    return np.column_stack([np.sort(found), np.full(len(found), np.log(_DAMPING))])


def missing_poles(
    omega: Tensor,
    residual: Tensor,
    inputs: Callable[[float, Tensor], Tensor],
    known: Tensor,
    least: float,
    progress: Progress,
) -> np.ndarray:
    """Try an oscillator at each frequency, on the lines round it. Keep those that explain much of the residual.

    `inputs` gives what could drive an oscillator on some of the lines. `known` has a row for each oscillator so
    far: its log frequency, and how far from it to stay.
    """
    power, tried = residual.abs().square(), []
    least = max(least, 0.04 * float(power.sum()))
    for candidate in np.arange(np.log(2 * np.pi * _LOWEST_HZ), np.log(float(omega.max())), 0.02):
        rows = ((omega.clamp(min=1e-9).log() - candidate).abs() < 0.12).nonzero()[:, 0]
        if power[rows].sum() < least or ((known[:, 0] - candidate).abs() < known[:, 1]).any():
            continue
        progress.check()
        plain, pole = inputs(np.exp(candidate), rows), torch.tensor([[candidate, np.log(_DAMPING)]])
        ringing = torch.cat([plain, plain * responses(omega[rows], pole)[:, 1:]], 1)
        (before, fewer), (after, more) = (_left(columns, residual[rows]) for columns in (plain, ringing))
        if 2 * len(rows) > more + 10:  # less what so many more weights would take out of mere noise
            tried.append((before - after - 2 * (more - fewer) * after / (2 * len(rows) - more), candidate))
    found: list[float] = []
    for gain, candidate in sorted(tried, reverse=True):
        if gain > least and len(found) < 2 and all(abs(candidate - other) > 0.24 for other in found):
            found.append(candidate)
    return np.column_stack([found, np.full(len(found), np.log(_DAMPING))])


def _left(columns: Tensor, target: Tensor) -> tuple[float, float]:
    """The squared error that real weights leave, and how many of them take effect."""
    gram, right = (columns.mH @ columns).real, (columns.mH @ target).real
    size = (gram.diagonal() + 1e-300).rsqrt()
    ridged = torch.linalg.inv(gram * size * size[:, None] + 1e-3 * torch.eye(len(gram)))
    error = target - columns @ (size * (ridged @ (size * right)) + 0j)
    return float(error.abs().square().sum()), len(gram) - 1e-3 * float(ridged.trace())
