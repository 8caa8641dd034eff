"""The wagon and train classes of OIML R 106: a limit on each error, not a confidence test."""

from dataclasses import dataclass

import numpy as np

CLASSES = (0.2, 0.5, 1.0, 2.0)  # the limit in service, in per cent; half of it at initial verification
FEWEST_RUNS = 5


@dataclass(frozen=True)
class Rules:
    initial: bool = False
    coupled: bool = True
    largest_wagon: float = 0.0  # these two in the unit of the weights; zero widens no limit
    scale_interval: float = 0.0
    wagons_in_train: int = 1


def limits(criterion: str, static: np.ndarray, grade: float, rules: Rules) -> np.ndarray:
    wagons = min(rules.wagons_in_train, 10) if criterion == "train" else 1
    share = grade / (200 if rules.initial else 100)
    return np.maximum(share * np.maximum(static, 0.35 * rules.largest_wagon * wagons), rules.scale_interval * wagons)


def classify(criterion: str, static: np.ndarray, measured: np.ndarray, rules: Rules) -> str:
    """At initial verification a tenth of the coupled wagons may exceed the limit, none by more than twice."""
    if len(static) < FEWEST_RUNS:
        return "no class"
    allowed = len(static) // 10 if criterion == "wagon" and rules.initial and rules.coupled else 0
    for grade in CLASSES:
        used = np.abs(measured - static) / limits(criterion, static, grade, rules) - 1e-9
        if (used > 1).sum() <= allowed and used.max() <= 2:
            return f"{grade:g}"
    return "outside class 2"
