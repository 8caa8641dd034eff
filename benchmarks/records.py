"""Importing a 1 GB logger file, and zooming a plot of 10 million points. The plot needs a display."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import timed
from railapp.readers.loggers import read_record
from railapp.readers.signals import find_passages
from railapp.results import Progress, Table

_ROWS, _CHANNELS = 100_000, 8


def write(path: Path, size: float) -> None:
    values = np.random.default_rng(0).normal(0, 100, (_ROWS, _CHANNELS))
    rows = [f"{row:05}e-3," + ",".join(f"{value:.4f}" for value in values[row]) + "\n" for row in range(_ROWS)]
    with path.open("w") as file:
        file.write("time [s]," + ",".join(f"e{n} [um/m]" for n in range(_CHANNELS)) + "\n")
        for block in range(round(size / sum(map(len, rows)))):
            file.write(str(block).join(["", *rows]))


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def plot(record: Table) -> None:
    from railapp.analyses.record_view import record_view
    from railapp.gui.app import create
    from railapp.gui.plots import Plot

    app, window = create()
    view, result = Plot(window.workbench), record_view(record, "e0")
    view.resize(1100, 500)
    view.show()
    view.grab()
    app.processEvents()
    first = timed(lambda: view.show_figure(result.figures[0], result.tables))[0] + timed(view.grab)[0]
    frames, length = [], len(record) / 1000
    for share in np.geomspace(0.99, 1e-4, 40):
        started = time.perf_counter()
        view._view.setXRange(length * (1 - share) / 2, length * (1 + share) / 2, padding=0)
        view.grab()
        frames.append(1e3 * (time.perf_counter() - started))
    print(
        f"{len(record):,} points: shown in {1e3 * first:.0f} ms; "
        f"zoom {np.median(frames):.0f} ms, at most {max(frames):.0f}"
    )


def main() -> None:
    steps: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        for size in (1e8, 1e9):
            write(path := Path(folder) / "log.csv", size)
            steps[:] = [started := time.perf_counter()]
            record = read_record(path, progress=Progress(lambda *_: steps.append(time.perf_counter()))).table
            print(
                f"{path.stat().st_size / 1e9:.2f} GB in {time.perf_counter() - started:.1f} s, {peak_gb():.2f} GB of "
                f"memory, progress at least every {np.diff(steps[1:]).max():.2f} s"
            )
        started = time.perf_counter()
        find_passages(record, [column.name for column in record.columns[1:]])
        print(f"searched for passages in {time.perf_counter() - started:.1f} s, {peak_gb():.2f} GB", flush=True)
        plot(record)


if __name__ == "__main__":
    main()
