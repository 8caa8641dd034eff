"""What any file that RailApp imports holds."""

from pathlib import Path

from railapp.readers.ground_motions import inspect_motion_file
from railapp.readers.impact_files import inspect_impact_file
from railapp.readers.loggers import inspect_file
from railapp.readers.weather import inspect_weather


def inspect(path: Path) -> list[dict[str, object]]:
    """Name, unit, samples, time step and largest absolute value of each channel."""
    channels = inspect_motion_file(path) or inspect_weather(path) or inspect_impact_file(path)
    return inspect_file(path) if channels is None else channels
