"""`railapp self-test`: proof that this installation computes, trains, saves and reports correctly."""

import json
import math
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from railapp import report
from railapp.paths import RESOURCES
from railapp.project import Project
from railapp.project.file import open_project, save_project
from railapp.readers.channels import inspect
from railapp.study import ANALYSES, Study
from railapp.study.file import example, load_study

_EPOCHS = 5


def _expect(condition: object, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)


def _closed_forms(_: Path) -> None:
    """A slow axle on a simple span: f = pi/(2 L^2) sqrt(EI/m), w = P L^3/(48 EI), M = P L/4."""
    span, stiffness, mass, load = 20.0, 2e10, 15e3, 2e5
    study = Study.parse(
        {
            "bridge": {
                "spans_m": span,
                "bending_stiffness_Nm2": stiffness,
                "mass_kg_per_m": mass,
                "damping_ratio": 0.1,
            },
            "trains": [{"name": "axle", "positions_m": [0], "loads_N": [load]}],
            "sensors": [
                {"name": name, "quantity": name, "position_m": span / 2} for name in ("displacement", "moment")
            ],
            "crossing": {"train": "axle", "speed_kmh": 5},
        }
    )
    summary = Project(study=study).run("crossing").results["crossing"].summary
    for name, right in (
        ("first_frequency_hz", math.pi / (2 * span**2) * math.sqrt(stiffness / mass)),
        ("displacement_peak_m", load * span**3 / (48 * stiffness)),
        ("moment_peak_Nm", load * span / 4),
    ):
        _expect(math.isclose(float(summary[name]), right, rel_tol=2e-3), f"{name} is {summary[name]}, not {right}")


def _example(name: str, folder: Path) -> None:
    """Run an example, with any training cut short; then save, reopen and report it."""
    study = load_study(example(name))
    for analysis in study.analyses:
        if hasattr(settings := getattr(study, analysis), "epochs"):
            study = study.changed(**{analysis: settings.changed(epochs=min(settings.epochs, _EPOCHS))})
    project, path = Project(study=study), folder / "test.railapp"
    for analysis in study.analyses:  # each one works from what the file gives back
        save_project(project.run(analysis), path)
        project = open_project(path)
        _expect(project.state(analysis) == "current", f"{analysis} did not come back from the project file")
        if loss := project.results[analysis].tables.get("loss"):
            _expect(loss["training"].values[-1] < loss["training"].values[0], "the loss did not fall")
    report.write_tables(project.study, project.results, folder)
    report.write_pdf(project.study, project.results, folder / "report.pdf")
    summary = json.loads((folder / "summary.json").read_bytes())[name]
    _expect(summary and None not in summary.values(), f"the summary has gaps: {summary}")
    _expect((folder / "report.pdf").read_bytes().startswith(b"%PDF"), "the report is no PDF")


def _window(_: Path) -> None:
    from railapp.gui.app import tour

    _expect(tour(example("crossing")).state("crossing") == "current", "the window ran no crossing")


def _samples(_: Path) -> None:
    """Read a small file of each format that RailApp imports."""
    folder = RESOURCES / "samples"
    for name, (channel, peak) in json.loads((folder / "expected.json").read_bytes()).items():
        found = {entry["name"]: entry["peak"] for entry in inspect(folder / name)}
        _expect(math.isclose(float(str(found[channel])), peak, rel_tol=1e-6), f"{name} reads as {found}")


def self_test() -> bool:
    checks: dict[str, Callable[[Path], None]] = {
        "closed forms": _closed_forms,
        "file formats": _samples,
        "window": _window,
    }
    checks |= {f"{name} example, saved, reopened and reported": partial(_example, name) for name in ANALYSES}
    passed = True
    for title, check in checks.items():
        try:
            with tempfile.TemporaryDirectory() as folder:
                check(Path(folder))
            print(f"ok      {title}", flush=True)
        except Exception:
            passed = False
            print(f"FAILED  {title}\n{traceback.format_exc()}", flush=True)
    return passed
