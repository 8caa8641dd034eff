"""The seismic paper: a train, its track and a viaduct in an earthquake, seen through a grid of fibre gratings."""

from collections.abc import Mapping

from railapp.analyses.seismic.settings import SeismicSettings
from railapp.errors import InputError
from railapp.results import Progress, Result, Table

__all__ = ["SeismicSettings", "motions_of", "run"]


def motions_of(settings: SeismicSettings, records: Mapping[str, Table]) -> tuple[Table, ...]:
    for motion in settings.motions:
        if motion.file not in records or [c.name for c in records[motion.file].columns] != ["time", "acceleration"]:
            raise InputError(f'motions: "{motion.file}" has not been imported as a ground motion')
    return tuple(records[motion.file] for motion in settings.motions)


def run(
    settings: SeismicSettings, progress: Progress, *, motions: tuple[Table, ...], measurements: Mapping[str, Table]
) -> Result:
    progress.step(0, "Loading the libraries")
    from railapp.analyses.seismic.campaign import simulated
    from railapp.analyses.seismic.events import measured
    from railapp.analyses.seismic.outcome import outcome
    from railapp.analyses.seismic.tasks import learn

    if settings.records:
        data, physics = measured(settings, measurements), Result()
    else:
        data, physics = simulated(settings, motions, progress.part(0, 0.3))
    return outcome(settings, data, learn(settings, data, progress.part(0.3, 0.98))).joined(physics)
