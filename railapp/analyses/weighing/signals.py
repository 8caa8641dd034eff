"""Events in a continuous record of strain, each with its own zero."""

from dataclasses import dataclass

import numpy as np

from railapp.analyses.weighing.record import Record, Samples
from railapp.analyses.weighing.settings import WeighingSettings
from railapp.results import Progress

_BLOCK_S, _AVERAGE_S, _ZERO_S = 0.25, 0.01, 0.5
_SAMPLES_AT_ONCE = 1_000_000
_LONGEST_EVENT_S = {"rail": 900.0, "road": 120.0}


@dataclass(frozen=True)
class Event:
    start_s: float
    rate: float
    strain: np.ndarray  # [gauge, sample], in µm/m above the zero
    noise: np.ndarray  # [gauge]: the scatter of one sample
    temperature: float
    problem: str = ""


def _swings(channel: Samples, average: int, block: int, progress: Progress) -> np.ndarray:
    """The range of each block of a channel, after a short average. Drift hardly shows in it."""
    size, found = average * block, []
    whole, step = len(channel) // size * size, max(_SAMPLES_AT_ONCE // size, 1) * size
    for first in range(0, whole, step):
        progress.check()
        part = np.asarray(channel[first : min(first + step, whole)])
        means = (part.reshape(-1, average) @ np.full(average, 1 / average)).reshape(-1, block)
        found.append(np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1))
    return np.concatenate(found) if found else np.zeros(0)


def find_events(record: Record, gauges: list[int], settings: WeighingSettings, progress: Progress) -> list[slice]:
    """Stretches in which any of `gauges` moves, with time for the slowest vehicle to enter and leave the span."""
    average = max(round(_AVERAGE_S * record.rate), 1)
    block = max(round(_BLOCK_S * record.rate / average), 2)
    deck, size = settings.having("deck"), average * block
    active = np.zeros(len(record) // size, bool)
    for done, index in enumerate(gauges):
        progress.step(done / len(gauges), "Finding the passages")
        swings = _swings(record.channels[index], average, block, progress)
        if (usable := swings[np.isfinite(swings)]).size:
            quiet = np.quantile(usable, 0.1)
            loud = usable[usable > 3 * quiet]
            active |= swings > max(3 * quiet, 0.03 * np.quantile(loud, 0.9) if loud.size else 0)
    starts = np.flatnonzero(active) * size
    if not starts.size:
        return []
    places = np.sort([settings.gauges[index].position_m for index in deck]) - settings.span_start_m
    samples_per_m = 3.6 * record.rate / settings.slowest_kmh
    pad = int(max(places[0], settings.span_m - places[-1]) * samples_per_m + 2 * _ZERO_S * record.rate)
    hold = max(2 * pad, np.diff(places, prepend=places[0] - settings.parting_m).max() * samples_per_m)
    events, waiting = [], np.split(starts, np.flatnonzero(np.diff(starts) > hold + size) + 1)[::-1]
    while waiting:
        run = waiting.pop()
        if run[-1] - run[0] > _LONGEST_EVENT_S[settings.traffic] * record.rate:  # dense traffic: part it at a long gap
            gaps = np.diff(run)
            cut = len(run) // 4 + int(gaps[len(run) // 4 : 3 * len(run) // 4].argmax()) + 1
            waiting += [run[cut:], run[:cut]]
        else:
            events.append([max(run[0] - pad, 0), min(run[-1] + size + pad, len(record))])
            if len(events) > 1 and events[-2][1] > events[-1][0]:
                events[-2][1] = events[-1][0] = (events[-2][1] + events[-1][0]) // 2
    return [slice(int(first), int(last)) for first, last in events]


def read_event(record: Record, samples: slice) -> Event:
    """The zero is a straight line between the quiet ends, which removes each gauge's offset and drift."""
    strain = np.array([channel[samples] for channel in record.channels], float) * np.reshape(record.scales, (-1, 1))
    count, start, problem = strain.shape[1], record.time_at(samples.start), ""
    if (
        abs(record.time_at(samples.stop - 1) - start - (count - 1) / record.rate)
        > 0.7 / record.rate + 1e-4 * count / record.rate
    ):
        problem = "the record has a gap here"
    for channel in strain:
        if (missing := ~np.isfinite(channel)).any():
            problem = "the record has missing values here"
            known = np.flatnonzero(~missing)
            channel[missing] = np.interp(np.flatnonzero(missing), known, channel[known]) if known.size else 0.0
    quiet = min(max(int(_ZERO_S * record.rate), 2), count // 2)
    before, after = strain[:, :quiet], strain[:, -quiet:]
    noise = np.minimum(before.std(1), after.std(1))
    share = (np.arange(count) - quiet / 2) / max(count - quiet, 1)
    strain -= np.outer(before.mean(1), 1 - share) + np.outer(after.mean(1), share)
    readings = np.zeros(0) if record.temperature is None else np.asarray(record.temperature[samples], float)
    readings = readings[np.isfinite(readings)]
    return Event(start, record.rate, strain, noise, readings.mean() if readings.size else np.nan, problem)
