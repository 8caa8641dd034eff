"""The runs of `[crash]`: imported with a study, and exported beside it."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from railapp.analyses.crash.settings import CrashSettings, Run
from railapp.errors import InputError, located
from railapp.paths import replacing
from railapp.readers.impact_files import read_channels
from railapp.readers.impact_runs import QUANTITIES, run_record
from railapp.results import Table, free_name
from railapp.units import heading


def record_name(path: Path, taken: Container[str]) -> str:
    """The file's name; with its folder's, or a number, where another record has that already."""
    short = free_name(path.name, ())
    return short if short and short not in taken else free_name(f"{path.parent.name}/{path.name}", taken)


def import_runs(data: dict[str, Any], folder: Path) -> None:
    """Put each run's record among the study's, under the name that its `file` then bears."""
    if not isinstance(section := data.get("crash"), dict):
        return
    try:
        runs: tuple[Run, ...] = CrashSettings.parse(section).runs
    except InputError:
        return  # parsing the whole study names the key in full
    for run, entry in zip(runs, section.get("runs", ()), strict=True):
        path, records = folder / entry["file"], data.setdefault("records", {})
        entry["file"] = record_name(path, records)
        with located(path):
            records[entry["file"]] = run_record(read_channels(path), run.channels)


def export_runs(data: dict[str, Any], records: Mapping[str, Table], path: Path) -> None:
    """Each run becomes a CSV file that holds just the channels in use."""
    for number, entry in enumerate(data.get("crash", {}).get("runs", ()), start=1):
        columns = records[entry["file"]].columns
        entry["file"] = f"{path.stem}-run-{number}.csv"
        for quantity in QUANTITIES:
            entry.pop(quantity, None)
        header = ",".join(heading(column.name, column.unit) for column in columns)
        with replacing(path.with_name(entry["file"])) as file:
            np.savetxt(file, np.column_stack([c.values for c in columns]), "%.17g", ",", header=header, comments="")
