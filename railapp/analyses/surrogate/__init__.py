"""The LSTM paper's surrogate: from equivalent nodal loads, speed and time to displacement and acceleration."""

from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.model import Bridge, Track, Train
from railapp.results import Progress, Result, Table

__all__ = ["SurrogateSettings", "run"]


def run(
    settings: SurrogateSettings,
    progress: Progress,
    *,
    bridge: Bridge,
    track: Track,
    profile: Table | None,
    trains: tuple[Train, ...],
) -> Result:
    progress.step(0, "Loading the libraries")
    from railapp.analyses.surrogate.training import train_surrogate

    return train_surrogate(settings, progress, bridge, track, profile, trains)
