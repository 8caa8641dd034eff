from pathlib import Path

import numpy as np
import pytest

from railapp.study import Study, run_analysis
from railapp.study.file import example, load_study

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
TINY_SURROGATE = {
    "network": "lstm",
    "speeds_kmh": [80, 90, 100],
    "cars": [2, 3],
    "wheelbases_m": [2.3, 2.5],
    "sampling_hz": [100],
    "layers": 1,
    "units": 16,
    "load_elements": 32,
    "epochs": 25,
    "learning_rate": 0.01,
    "held_out": 2,
    "test": {"speed_kmh": 85},
}


def shared(relative):
    """A file of the shared data beside the checkout; the test is skipped where that folder is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"the shared data folder is not beside the checkout ({relative})")
    return path


def girder(**sections):
    study = load_study(example("crossing"))
    return study.changed(**{"crossing": study.crossing.changed(train="ICE-2-cars"), **sections})


def cross(bridge, sensors, train="HSLM-A1", track=None, **settings):
    """The result of a crossing. `sensors` are (quantity, position) pairs, named s0, s1 and so on."""
    listed = [
        {"name": f"s{index}", "quantity": quantity, "position_m": x, "below_axis_m": 1.5}
        for index, (quantity, x) in enumerate(sensors)
    ]
    own = [] if isinstance(train, str) else [{"name": "own", **train}]
    crossing = {"train": "own" if own else train, **settings}
    study = Study.parse(
        {"bridge": bridge, "track": track or {}, "sensors": listed, "trains": own, "crossing": crossing}
    )
    return run_analysis(study, "crossing")


def signal(result, name, table="response"):
    return result.tables[table][name].values


def l2(values, reference):
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)
