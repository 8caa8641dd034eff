"""The crash paper's surrogate of an energy absorber, and its rivals: from a few runs to the curves at a new speed."""

from collections.abc import Mapping

from railapp.analyses.crash.settings import CrashSettings
from railapp.errors import InputError
from railapp.results import Progress, Result, Table

__all__ = ["CrashSettings", "records_of", "run"]


def records_of(settings: CrashSettings, records: Mapping[str, Table]) -> tuple[Table, ...]:
    if missing := [run.file for run in settings.runs if run.file not in records]:
        raise InputError(f'runs: "{missing[0]}" has not been imported')
    return tuple(records[run.file] for run in settings.runs)


def run(settings: CrashSettings, progress: Progress, *, impacts: tuple[Table, ...]) -> Result:
    """`impacts` holds the record of each of the settings' runs."""
    progress.step(0, "Loading the libraries")
    from railapp.analyses.crash.campaign import gather
    from railapp.analyses.crash.outcome import outcome
    from railapp.analyses.crash.selection import train

    campaign = gather(settings, impacts, progress)
    surrogate = train(campaign.histories("training"), campaign.trolley, settings, progress.part(0.02, 0.98))
    return outcome(settings, campaign, surrogate)
