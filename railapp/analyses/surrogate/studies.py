"""The LSTM paper's studies (sections 4.2 to 4.4), as variants of the surrogate's settings."""

from collections.abc import Mapping
from typing import Any

from railapp.analyses.surrogate.settings import SurrogateSettings

SCORES = (
    ("acceleration_pearson", "acceleration r", ""),
    ("acceleration_apve_percent", "acceleration APVE", "%"),
    ("displacement_pearson", "displacement r", ""),
    ("displacement_apve_percent", "displacement APVE", "%"),
    ("strain_pearson", "strain r", ""),
    ("strain_apve_percent", "strain APVE", "%"),
    ("moment_pearson", "moment r", ""),
    ("training_time_s", "training time", "s"),
)
_OWN_RANGES = {
    "speeds_kmh": None,
    "cars": None,
    "wheelbases_m": None,
    "sampling_hz": None,
    "passages": None,
    "trains": (),
}
STUDIES: dict[str, tuple[str, str, dict[str, dict[str, object]]]] = {
    "networks": ("network", "", {name: {"network": name} for name in ("physics-guided", "lstm")}),
    "architectures": (
        "architecture",
        "",
        {
            f"{layers}-{units}": {"network": "lstm", "layers": layers, "units": units}
            for layers in (1, 2, 3)
            for units in (32, 64, 128, 256)
        },
    ),
    "datasets": ("dataset", "", {name: {"dataset": name, **_OWN_RANGES} for name in "ABCDE"}),
    "load-nodes": ("load elements", "", {f"{n}": {"network": "lstm", "load_elements": n} for n in range(50, 251, 50)}),
    "speed": ("speed", "km/h", {f"{speed}": {"test.speed_kmh": speed} for speed in range(30, 101, 10)}),
    "cars": ("cars", "", {f"{cars}": {"test.cars": cars} for cars in range(4, 23, 2)}),
    "noise": (  # the paper does not give the uncertainty of its loads, so it is taken as that of its spacings
        "noise case",
        "",
        {
            f"{case}": {"test.load_error_percent": 5 * (case % 2), "test.spacing_error_percent": 5 * (case // 2)}
            for case in range(4)
        },
    ),
}


def same_training(first: SurrogateSettings, second: SurrogateSettings, inputs: Mapping[str, Any]) -> bool:
    """Whether the settings differ in their test case alone, and that takes no passage out of training."""
    from railapp.analyses.surrogate.dataset import plan

    if first.records or first.changed(test=second.test) != second:
        return False
    one, other = (plan(settings, inputs["trains"]) for settings in (first, second))
    return (one.training, one.validation) == (other.training, other.validation)
