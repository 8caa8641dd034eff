"""Settings that name a table of the user's, imported with the study and exported beside it."""

import csv
import io
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from railapp.errors import InputError, located
from railapp.paths import replacing
from railapp.readers.modes import modes_in
from railapp.readers.table import Sheet, read_table
from railapp.readers.vibration import vibration_in
from railapp.readers.weather import read_weather, weather_in
from railapp.readers.weights import reference_in, runs_in
from railapp.results import Table, free_name
from railapp.units import heading

TABLE_KEYS: dict[tuple[str, str], Callable[[Sheet, str], Table]] = {
    ("crossing", "modes_file"): modes_in,
    ("code_check", "modes_file"): modes_in,
    ("tuning", "record"): vibration_in,
    ("temperature", "weather"): weather_in,
    ("accuracy", "file"): runs_in,
    ("weighing", "reference"): reference_in,
}
_FIRST_COLUMNS = {"modes_file": "mode", "record": "time"}  # where a table of another kind could be mistaken


def imported(analysis: str, settings: object, records: Mapping[str, Table]) -> dict[str, Table]:
    """The tables that an analysis's settings name, by their keys."""
    names = {key: name for section, key in TABLE_KEYS if section == analysis and (name := getattr(settings, key))}
    for key, name in names.items():
        if name not in records or _FIRST_COLUMNS.get(key) not in (None, records[name].columns[0].name):
            raise InputError(f'{key}: "{name}" has not been imported as such')
    return {key: records[name] for key, name in names.items()}


def import_tables(data: dict[str, Any], folder: Path) -> None:
    for (analysis, key), meaning in TABLE_KEYS.items():
        if isinstance(section := data.get(analysis), dict) and isinstance(section.get(key), str):
            path, records = folder / section[key], data.setdefault("records", {})
            section[key] = name = free_name(path.name, records)
            with located(path):
                records[name] = read_weather(path, name) if meaning is weather_in else meaning(read_table(path), name)


def export_tables(data: dict[str, Any], records: Mapping[str, Table], path: Path) -> None:
    for analysis, key in TABLE_KEYS:
        if name := data.get(analysis, {}).get(key):
            if name not in records:
                raise InputError(f'{analysis}.{key}: "{name}" has not been imported')
            data[analysis][key] = f"{path.stem}-{analysis}-{key}.csv"
            write_table(records[name], path.with_name(data[analysis][key]))


def write_table(table: Table, path: Path) -> None:
    writer, columns = csv.writer(text := io.StringIO()), table.columns
    writer.writerow(heading(column.name, column.unit) for column in columns)
    for row in zip(*(column.values.tolist() for column in columns), strict=True):
        writer.writerow("" if isinstance(cell, float) and math.isnan(cell) else cell for cell in row)
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))
