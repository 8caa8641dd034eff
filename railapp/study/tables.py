"""Settings that name a table of the user's, which is imported with the study and exported beside it."""

import csv
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from railapp.errors import InputError, located
from railapp.paths import replacing
from railapp.readers.table import Sheet, read_table
from railapp.readers.weights import reference_in, runs_in
from railapp.results import Table
from railapp.units import heading

TABLE_KEYS: dict[tuple[str, str], Callable[[Sheet, str], Table]] = {
    ("accuracy", "file"): runs_in,
    ("weighing", "reference"): reference_in,
}


def imported(analysis: str, settings: object, records: Mapping[str, Table]) -> dict[str, Table]:
    """The tables that an analysis's settings name, by their keys."""
    names = {key: name for section, key in TABLE_KEYS if section == analysis and (name := getattr(settings, key))}
    for key, name in names.items():
        if name not in records:
            raise InputError(f'{key}: "{name}" has not been imported')
    return {key: records[name] for key, name in names.items()}


def free_name(wanted: str, taken: Mapping[str, object]) -> str:
    wanted = " ".join(wanted.split())[-190:]
    names = (f"{wanted} ({number})" if number > 1 else wanted for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def import_tables(data: dict[str, Any], folder: Path) -> None:
    for (analysis, key), meaning in TABLE_KEYS.items():
        section = data.get(analysis)
        if isinstance(section, dict) and isinstance(section.get(key), str):
            path, records = folder / section[key], data.setdefault("records", {})
            section[key] = name = free_name(path.name, records)
            with located(path):
                records[name] = meaning(read_table(path), name)


def export_tables(data: dict[str, Any], records: Mapping[str, Table], path: Path) -> None:
    for analysis, key in TABLE_KEYS:
        if name := data.get(analysis, {}).get(key):
            data[analysis][key] = f"{path.stem}-{analysis}-{key}.csv"
            columns, writer = records[name].columns, csv.writer(text := io.StringIO())
            writer.writerow(heading(column.name, column.unit) for column in columns)
            writer.writerows(zip(*(column.values.tolist() for column in columns), strict=True))
            with replacing(path.with_name(data[analysis][key])) as file:
                file.write(text.getvalue().encode())
