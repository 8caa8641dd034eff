"""Time to the first window, and the longest stall of its event loop during each kind of job.

The jobs run in a new process with an empty kernel cache, so imports and compilation are included.
Needs a display; on a server, run it under xvfb-run.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import timed


def show_and_exit() -> None:
    from railapp.gui.app import create

    app, window = create()
    window.show()
    app.processEvents()
    window.repaint()
    os._exit(0)


def jobs(folder: Path) -> None:
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    from railapp.gui import dialogs
    from railapp.gui.app import create
    from railapp.study.file import example

    _, window = create()
    window.show()
    bench, files, ticks = window.workbench, window.files, [time.perf_counter()]
    beat = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    beat.timeout.connect(lambda: ticks.append(time.perf_counter()))
    beat.start()

    def pause(seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def measure(title: str, action: Callable[[], object]) -> None:
        pause(0.3)
        ticks[:] = [started := time.perf_counter()]
        action()
        for runner in (bench.jobs, bench.previews, files.saver):
            runner.wait()
        seconds = time.perf_counter() - started
        pause(0.3)
        stall = max(map(float.__sub__, ticks[1:], ticks))
        print(f"{title:34} {seconds:6.2f} s, longest stall {1e3 * stall:4.0f} ms", flush=True)

    def export(action: Callable[[], None], name: str) -> Callable[[], None]:
        dialogs.file_to_save = dialogs.folder_to_fill = lambda *_: folder / name  # type: ignore[assignment]
        return action

    measure("open the example", lambda: files.open(example("crossing")))
    for name in ("crossing", "surrogate", "prediction"):
        if name == "surrogate":
            bench.document.edit(surrogate={"network": "lstm", "epochs": 3})
        window.go_to(name)
        measure(f"{name}, first run", window.page(name).run)
    window.go_to("crossing")
    measure("crossing, second run", window.page("crossing").run)
    measure("save", export(files.save, "a.railapp"))
    measure("PDF", export(files.export_pdf, "a.pdf"))
    measure("CSV", export(files.export_tables, "tables"))
    measure("open the project", lambda: files.open(folder / "a.railapp"))
    for batching in ("windows", "passages"):
        bench.document.edit(surrogate={"network": "lstm", "batching": batching})
        bench.run("surrogate")
        pause(6)
        measure(f"cancel, updates after {batching}", window.job_bar.cancel.click)
    os._exit(0)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        command, environment = [sys.executable, "-m", "benchmarks.window"], os.environ | {"RAILAPP_HOME": home}
        seconds, _ = timed(lambda: subprocess.run([*command, "show"], env=environment, check=True), 5)
        print(f"{'first window':34} {seconds:6.2f} s", flush=True)
        subprocess.run([*command, "jobs"], env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["show"]:
        show_and_exit()
    elif sys.argv[1:] == ["jobs"]:
        jobs(Path(os.environ["RAILAPP_HOME"]))
    else:
        main()
