"""A record of strain that is read a stretch at a time, so that a long one need not fit in memory."""

import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from railapp.analyses.weighing.settings import WeighingSettings
from railapp.errors import InputError, located, suggestion
from railapp.paths import user_folder
from railapp.readers.loggers.quantities import response_of
from railapp.results import Column, Progress, Table

LOWEST_HZ = 50.0
IN_MEMORY_VALUES = 30_000_000


class Samples(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, samples: slice, /) -> np.ndarray: ...


class _Spill:
    """One nameless file, which lasts as long as a channel in it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(dir=user_folder("imports"))  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class _OnDisk:
    """A block can only be loaded whole, and a day of them all would not fit."""

    def __init__(self, spill: _Spill, values: np.ndarray) -> None:
        self._spill, self._start, self._count = spill, spill.file.seek(0, os.SEEK_END), len(values)
        spill.file.write(np.ascontiguousarray(values, float).data)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, samples: slice, /) -> np.ndarray:
        first, last, _ = samples.indices(self._count)
        self._spill.file.seek(self._start + 8 * first)
        return np.frombuffer(self._spill.file.read(8 * (last - first)))


@dataclass(frozen=True)
class Record:
    """A channel for each gauge. They are only ever sliced, so they may lie on disk."""

    channels: Sequence[Samples]
    rate: float
    time: Samples | None = None  # in s; without it, the record starts at zero and has no gaps
    temperature: Samples | None = None
    scales: Sequence[float] | float = 1.0  # from each channel to µm/m
    name: str = ""
    shift_s: float = 0.0  # from its own time to the clock that several records share

    def __len__(self) -> int:
        return len(self.channels[0])

    def time_at(self, sample: int) -> float:
        return self.shift_s + (sample / self.rate if self.time is None else float(self.time[sample : sample + 1][0]))


def records_of(tables: Mapping[str, Table], settings: WeighingSettings, progress: Progress) -> list[Record]:
    """The gauges' channels. A record that does not start after the one before is moved to a whole minute behind it."""
    records, end = list[Record](), -np.inf
    large = sum(map(len, tables.values())) * (len(settings.gauges) + 2) > IN_MEMORY_VALUES
    spill = _Spill() if large else None
    for name, table in tables.items():
        with located(name):
            record = _record(table, settings, spill, progress)
        shift = 0.0 if record.time_at(0) > end else 60 * np.ceil((end - record.time_at(0)) / 60 + 0.5)
        records.append(replace(record, name=name, shift_s=float(shift)))
        end = records[-1].time_at(len(record) - 1)
    return records


def _record(table: Table, settings: WeighingSettings, spill: _Spill | None, progress: Progress) -> Record:
    columns = {column.name.casefold(): column for column in table.columns if column.numbers is not None}

    def channel(name: str) -> Column:
        if name.casefold() not in columns:
            names = [column.name for column in columns.values()]
            hint = suggestion(name, names) or f"; it has {', '.join(names[:12])}"
            raise InputError(f'the record has no channel "{name}"{hint}')
        return columns[name.casefold()]

    def stored(column: Column) -> Samples:
        progress.step(0, "Reading the record")
        return _OnDisk(spill, column.values) if spill else column.values

    gauges, scales = [channel(gauge.name) for gauge in settings.gauges], []
    for column in gauges:
        quantity, size = response_of(column)
        if quantity != "strain":
            raise InputError(f'channel "{column.name}" holds {quantity}, and a gauge needs strain')
        scales.append(1e6 * size)
    temperature = stored(channel(settings.temperature_channel)) if settings.temperature_channel else None
    time = stored(channel("time"))
    steps = np.diff(time[:100_000])
    step = np.median(steps) if steps.size else 0.0
    if not 0 < step <= 1 / LOWEST_HZ:
        raise InputError(f"weighing needs a record of at least {LOWEST_HZ:g} samples a second")
    rate = 1 / steps[steps < 2.01 * step].mean()  # times may be rounded
    return Record([stored(column) for column in gauges], float(rate), time, temperature, scales)
