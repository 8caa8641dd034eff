"""The runs and tests of one absorber, imported or simulated."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from railapp.analyses.crash.balance import checked_run
from railapp.analyses.crash.history import History, Trolley
from railapp.analyses.crash.settings import PAPER_MASS_KG, CrashSettings
from railapp.analyses.crash.simulator import recorded
from railapp.errors import InputError, located
from railapp.results import Progress, Table
from railapp.units import GRAVITY, number


class Entry(NamedTuple):
    name: str
    use: str
    history: History
    balances: dict[str, float] = {}
    channels: str = ""


class Campaign(NamedTuple):
    trolley: Trolley
    entries: list[Entry]  # in order of speed
    available_stroke: float | None

    def histories(self, use: str) -> list[History]:
        return [entry.history for entry in self.entries if entry.use == use]


def same_speed(first: float, second: float) -> bool:
    return abs(first / second - 1) < 0.002


def gather(settings: CrashSettings, records: Sequence[Table], progress: Progress) -> Campaign:
    """Without imported runs, they are simulated, and so is a test at the speed to predict."""
    if settings.runs and settings.mass_kg is None:
        raise InputError("mass_kg: the moving mass is required with imported runs")
    trolley, entries = Trolley(settings.mass_kg or PAPER_MASS_KG, GRAVITY * settings.drop_test), []
    for run, record in zip(settings.runs, records, strict=True):
        progress.step(0, f"Checking {run.file}")
        with located(run.file):
            history, balances = checked_run(record, run.speed_m_s, trolley, settings.unit_system)
        entries.append(Entry(run.file, run.use, history, balances, record.title))
    if not settings.runs:
        uses = {settings.speed_m_s: "test"} | dict.fromkeys(settings.simulator.speeds_m_s, "training")
        for speed, use in uses.items():
            progress.step(0, "Simulating the runs")
            entries.append(Entry("simulated", use, recorded(settings.simulator, trolley, speed, settings.seed)))
    entries.sort(key=lambda entry: entry.history.speed)
    training = [entry for entry in entries if entry.use == "training"]
    if not training:
        raise InputError('runs: at least one must have the use "training"')
    for first, second in pairwise(training):
        if same_speed(first.history.speed, second.history.speed):
            raise InputError(
                f'runs: "{first.name}" and "{second.name}" are both at {number(first.history.speed)} m/s: '
                'give one the use "test"'
            )
    stroke = settings.available_stroke_m or (None if settings.runs else settings.simulator.length_m)
    return Campaign(trolley, entries, stroke)
