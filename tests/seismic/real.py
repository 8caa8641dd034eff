"""The two sets of measured earthquakes, with the splits that come with them."""

import csv
import gzip

import numpy as np

from railapp.results import Column, Table
from railapp.study import Study


def real_study(folder, files=".", samples=None, **settings):
    rows, records = list(csv.DictReader((folder / "events.csv").read_text().splitlines())), {}
    for row in rows:
        with gzip.open(folder / files / row["file"], "rt") as file:
            names, values = file.readline().strip().split(","), np.loadtxt(file, delimiter=",")[:samples]
        columns = [Column.of(name, "", column) for name, column in zip(names[1:], values.T[1:], strict=True)]
        records[row["file"]] = Table(title=row["file"], columns=(Column.of("time", "s", values[:, 0]), *columns))
    seismic = {
        "records": list(records),
        "ground_channels": [name for name in names if name.startswith(("in_", "ground"))],
        "validation_records": [row["file"] for row in rows if row["split"] == "val"],
        "test_records": [row["file"] for row in rows if row["split"].startswith("test")],
    }
    return Study.parse({"records": records, "seismic": seismic | settings})
