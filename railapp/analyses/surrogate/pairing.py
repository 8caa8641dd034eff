"""Finds the passages in measured records, and gives each its train, its speed and its time of entry.

A train's static response is the sum, over its axles, of one influence line. For each train, speed and entry time,
least squares gives the best line of a few sines a span; the best fit wins. All passages are then laid on the
line that they share, which makes their timing agree.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from railapp.analyses.surrogate.dataset import Output, Run
from railapp.analyses.surrogate.settings import Pairing
from railapp.errors import InputError, located, suggestion
from railapp.model import Train
from railapp.readers.loggers.quantities import RESPONSE_UNITS, response_of
from railapp.readers.signals import Stretch, find_passages, step_of
from railapp.results import Column, Progress, Table, Verdict

_STATIC = ("displacement", "moment", "strain")  # in the order that they are preferred for timing
_WORST_FIT, _CLOSE_FIT = 0.1, 1.5  # share of the response left unexplained; the next train's, over the best one's
_SPEED_ERROR = 0.1  # of a speed that the user gives
_SINES, _SHARED_SINES = 3, 8
MOST_PASSAGES = 5000


class Found(NamedTuple):
    record: str
    time_s: float  # of its first sample
    run: Run | None
    samples: np.ndarray  # [sample, output], in SI units
    flaw: str = ""  # why it is left out


def outputs_of(records: Mapping[str, Table], channels: Sequence[str]) -> list[Output]:
    """The chosen channels; by default, all that the first record has in the unit of a response."""
    first = next(iter(records.values()))
    names = list(channels) or [column.name for column in first.columns if column.unit in RESPONSE_UNITS]
    if not names:
        raise InputError(f"no channel of {first.title} is in one of {', '.join(RESPONSE_UNITS)}: give the units")
    outputs = [Output(name, _channel(first, name)[0]) for name in dict.fromkeys(names)]
    if len(outputs) > 12:
        raise InputError(f"channels: a surrogate learns at most 12, not {len(outputs)}")
    return outputs


def _channel(record: Table, name: str) -> tuple[str, float]:
    names = [column.name for column in record.columns]
    if "time" not in names or name not in names:
        missing = name if "time" in names else "time"
        raise InputError(f'{record.title} has no channel "{missing}"{suggestion(missing, names)}')
    return response_of(record[name])


def pair_passages(
    records: Mapping[str, Table],
    outputs: Sequence[Output],
    trains: Sequence[Train],
    speeds_kmh: Sequence[float],
    pairing: Pairing,
    pause_s: float,
    spans_m: Sequence[float],
    progress: Progress,
) -> list[Found]:
    """Every passage, in the order of the records and of time."""
    if not trains:
        raise InputError("trains: name the trains that the records may hold")
    stretches = []
    for name, record in records.items():
        progress.step(0, f"Finding the passages in {name}")
        kinds, factors = zip(*(_channel(record, output.name) for output in outputs), strict=True)
        if list(kinds) != [output.quantity for output in outputs]:
            raise InputError(f"the channels of {name} measure {', '.join(kinds)}, unlike those learned from")
        names = [output.name for output in outputs]
        with located(name):
            own = [_whole(record, names)] if pairing == "whole-records" else find_passages(record, names, pause_s)
        stretches += [(name, stretch._replace(samples=stretch.samples * factors)) for stretch in own]
    count = len(stretches)
    if not 0 < count <= MOST_PASSAGES:
        raise InputError(f"the records hold {count} passages; from 1 to {MOST_PASSAGES:,} can be used")
    if pairing != "identify":
        for key, given in (("trains", trains), ("speeds_kmh", speeds_kmh)):
            if len(given) not in (1, count) and (given or pairing == "whole-records"):
                raise InputError(f"{key} has {len(given)} entries for {count} passages: give one, or one for each")
    listed = [trains[index % len(trains)] for index in range(count)]
    speeds = [speeds_kmh[i % len(speeds_kmh)] if speeds_kmh and pairing != "identify" else None for i in range(count)]
    if pairing == "whole-records":
        return [
            Found(
                name,
                one.start_s,
                Run(train, speed or 0, one.sampling_hz, None, -one.start_s, len(one.samples)),
                one.samples,
            )
            for (name, one), train, speed in zip(stretches, listed, speeds, strict=True)
        ]

    static = [index for kind in _STATIC for index, output in enumerate(outputs) if output.quantity == kind]
    if not static:
        raise InputError(
            "timing a passage needs a channel of displacement, strain or moment; "
            'with accelerations alone, cut one record for each passage and use pairing "whole-records"'
        )
    fits: list[_Fit | str] = []
    for index, (_, stretch) in enumerate(stretches):
        progress.step(index / count, f"Pairing passage {index + 1} of {count}")
        candidates = list(dict.fromkeys(trains)) if pairing == "identify" else [listed[index]]
        fits.append(stretch.flaw or _identify(stretch, static[0], candidates, speeds[index], spans_m, progress))
    shared = iter(_on_one_line([fit for fit in fits if isinstance(fit, _Fit)], progress))
    found = []
    for (name, stretch), fit in zip(stretches, fits, strict=True):
        run = None
        if isinstance(fit, _Fit):
            fit = next(shared)
            run = Run(fit.train, 3.6 * fit.speed, stretch.sampling_hz, None, fit.entry_s, len(stretch.samples))
        found.append(Found(name, stretch.start_s, run, stretch.samples, fit if isinstance(fit, str) else ""))
    if not any(one.run for one in found):
        raise InputError(f"no passage can be used; the first, at {found[0].time_s:.0f} s: {found[0].flaw}")
    return found


def _whole(record: Table, names: list[str]) -> Stretch:
    time, samples = record["time"].values, np.column_stack([record[name].values for name in names])
    step = step_of(time)
    if len(time) < 32 or not np.isfinite(samples).all() or np.abs(np.diff(time) / step - 1).max() > 0.2:
        raise InputError("a whole record needs at least 32 evenly spaced samples, with none missing")
    return Stretch(float(time[0]), 1 / step, samples, (0, len(time) * step), "")


@dataclass(frozen=True)
class _Fit:
    """One reading of a passage, judged on the low end of its spectrum."""

    train: Train
    speed: float
    entry_s: float
    omega: np.ndarray
    spectrum: np.ndarray
    spans_m: Sequence[float]

    def lines(self, sines: int) -> np.ndarray:
        """[frequency, sine]: the spectrum that each sine of the influence line would give."""
        behind, loads = self.train.axles()
        kappa, count = self.omega[:, None] / self.speed + 1e-7, np.arange(1, sines + 1)
        shapes = [
            np.exp(-1j * kappa * start) * own * (1 - (-1) ** count * np.exp(-1j * kappa * length)) / (own**2 - kappa**2)
            for start, length in zip(np.cumsum([0, *self.spans_m]), self.spans_m, strict=False)
            for own in [count * np.pi / length]
        ]
        train = np.exp(-1j * np.outer(self.omega, behind / self.speed + self.entry_s)) @ loads / 1e5
        return np.hstack(shapes) * train[:, None] / self.speed

    def residual(self, line: np.ndarray | None = None) -> np.ndarray:
        """What the best influence line leaves, or the given one at its best size, as a share of the spectrum."""
        lines = _real(self.lines(_SINES) if line is None else self.lines(_SHARED_SINES) @ line[:, None])
        target = _real(self.spectrum)
        return (target - lines @ np.linalg.lstsq(lines, target)[0]) / np.linalg.norm(target)

    def refined(self, line: np.ndarray | None = None) -> "_Fit":
        from scipy.optimize import least_squares

        def moved(values: np.ndarray) -> "_Fit":
            return replace(self, entry_s=self.entry_s + values[0] / self.speed, speed=self.speed * math.exp(values[1]))

        limits = np.array([min(self.spans_m) / 4, 0.1])

        def residual(values: np.ndarray) -> np.ndarray:
            return moved(values).residual(line)

        best = least_squares(residual, np.zeros(2), bounds=(-limits, limits), x_scale=[1, 0.01])
        return moved(best.x)


def _real(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.real, values.imag])


def _identify(
    stretch: Stretch,
    channel: int,
    trains: Sequence[Train],
    speed_kmh: float | None,
    spans_m: Sequence[float],
    progress: Progress,
) -> _Fit | str:
    """The best reading, or why there is none."""
    values, rate, shortest = stretch.samples[:, channel], stretch.sampling_hz, min(spans_m)
    omega, spectrum = (
        2 * np.pi * np.fft.rfftfreq(2 * len(values), 1 / rate),
        np.fft.rfft(values, 2 * len(values)) / rate,
    )
    if not np.ptp(values):
        return "the channel that times it is flat"
    # The static response lasts about as long as it takes to gather all but the ends of its size.
    gathered = np.cumsum(np.maximum(np.abs(values) - 0.1 * np.abs(values).max(), 0))
    lasting = max(int(np.ptp(np.searchsorted(gathered / gathered[-1], [0.002, 0.998]))), 1) / rate
    fits = []
    for train in trains:
        length = float(train.axles()[0][-1])
        low, high = 0.8 * (length + 0.2 * shortest) / lasting, 1.3 * (length + sum(spans_m)) / lasting
        if speed_kmh:
            low, high = speed_kmh / 3.6 * (1 - _SPEED_ERROR), speed_kmh / 3.6 * (1 + _SPEED_ERROR)
        lines = max(int(np.searchsorted(omega, min(5 * np.pi / shortest * high, 2 * np.pi * 30))), 8)
        best, start = -1.0, _Fit(train, low, 0.0, omega[:lines], spectrum[:lines], spans_m)
        for speed in np.exp(np.arange(np.log(low), np.log(high), min(shortest, 10) / (length + shortest) / 6)):
            progress.check()
            columns = replace(start, speed=speed, entry_s=0.0).lines(_SINES)
            columns = columns @ np.linalg.inv(np.linalg.qr(_real(columns), mode="r"))
            overlap = np.fft.ifft(columns.conj() * start.spectrum[:, None], 16 * lines, axis=0).real
            explained = np.square(overlap).sum(1)
            if explained.max() > best:
                entry = (explained.argmax() / len(explained) + 0.25) % 1 - 0.25
                best, start = explained.max(), replace(start, speed=speed, entry_s=entry * 2 * len(values) / rate)
        fit = start.refined()
        left = np.square(fit.residual()).sum() * np.vdot(fit.spectrum, fit.spectrum).real
        fits.append((left, np.vdot(fit.spectrum, fit.spectrum).real, fit))
    # Trains are compared over the widest band that any of them was fitted on.
    widest = max(total for _, total, _ in fits)
    (left, fit), *others = sorted(
        (((left + widest - total) / widest, fit) for left, total, fit in fits), key=lambda f: f[0]
    )
    if left > _WORST_FIT:
        return f"no listed train fits it ({fit.train.name} leaves {100 * left:.0f} % unexplained)"
    if others and others[0][0] < _CLOSE_FIT * left:
        return f'{fit.train.name} and {others[0][1].train.name} fit it equally well: use pairing "in-order"'
    return fit


def _on_one_line(fits: list[_Fit], progress: Progress) -> list[_Fit]:
    for _ in range(2 * (len(fits) > 1)):
        sizes = [np.linalg.norm(fit.spectrum) for fit in fits]
        lines = np.vstack([_real(fit.lines(_SHARED_SINES)) / size for fit, size in zip(fits, sizes, strict=True)])
        targets = np.concatenate([_real(fit.spectrum) / size for fit, size in zip(fits, sizes, strict=True)])
        line = np.linalg.lstsq(lines, targets, rcond=1e-3)[0]
        for index, fit in enumerate(fits):
            progress.check()
            fits[index] = fit.refined(line)
    return fits


def found_table(found: Sequence[Found]) -> Table:
    columns = (
        Column.text("record", [one.record for one in found]),
        Column.of("time", "s", [one.time_s + (one.run.entry_s if one.run else 0) for one in found], digits=7),
        Column.text("train", [one.run.train.name if one.run else "" for one in found]),
        Column.of("speed", "km/h", [one.run.speed_kmh if one.run else np.nan for one in found]),
        Column.text("left out because", [one.flaw for one in found]),
    )
    return Table(title="Passages found in the records", columns=columns, printed=len(found) <= 100)


def left_out(found: Sequence[Found]) -> tuple[Verdict, ...]:
    flawed = [one for one in found if one.flaw]
    if not flawed:
        return ()
    text = f"{len(flawed)} of {len(found)} passages were left out. The first, at {flawed[0].time_s:.0f} s: "
    return (Verdict(level="warning", text=f"{text}{flawed[0].flaw}."),)
