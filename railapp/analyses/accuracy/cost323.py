"""The accuracy classes of COST 323 and WAVE. Errors, tolerances and confidences are in per cent."""

import math
from dataclasses import dataclass
from typing import Literal

TestConditions = Literal["r1", "r2", "R1", "R2"]
Environment = Literal["I", "II", "III"]
CRITERIA = {
    "gross": "Gross weight",
    "group": "Group of axles",
    "single": "Single axle",
    "axle_of_group": "Axle of a group",
}
FEWEST_RUNS, TABLED_RUNS = 5, 10  # published results go down to five; the table of pi0 starts at ten
NO_CLASS = "no class"
_Z = {"r1": 2.675, "r2": 2.36, "R1": 2.155, "R2": 2.0}
_ENVIRONMENT = {"I": 1.0, "II": 1.05, "III": 1.1}
_LETTERS = {5: "A", 7: "B+", 10: "B", 15: "C", 20: "D+", 25: "D"}


@dataclass(frozen=True)
class Conditions:
    test: TestConditions
    environment: Environment
    initial: bool = False

    @property
    def factor(self) -> float:
        return 0.8 if self.initial else 1.0


@dataclass(frozen=True)
class Assessment:
    criterion: str
    n: int
    mean: float
    sd: float
    grade: int | None = None  # the class, as its tolerance on gross weight
    pi0: float = math.nan
    delta: float = math.nan
    delta_min: float = math.nan
    pi: float = math.nan


def class_name(grade: int | None) -> str:
    return NO_CLASS if grade is None else f"{_LETTERS.get(grade, 'E')}({grade})"


def tolerance(criterion: str, grade: float) -> float:
    """The tolerance delta of a criterion in the class whose tolerance on gross weight is `grade`."""
    if criterion == "group":
        return grade / 0.7 if grade < 7 else grade + 3 if grade < 30 else 1.1 * grade
    if criterion == "single":
        return grade * (85 - grade) / 50 if grade < 10 else grade + 5 if grade < 25 else 1.2 * grade
    if criterion == "axle_of_group":
        return 2 * grade if grade < 10 else grade + 10 if grade < 25 else 1.2 * grade + 5
    return grade


def _margin(n: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(n - 1, 0.975)) / math.sqrt(n)


def required_confidence(n: int, conditions: Conditions) -> float:
    """pi0 = 2 Phi(z/e - t/sqrt(n)) - 1."""
    return 100 * math.erf((_Z[conditions.test] / _ENVIRONMENT[conditions.environment] - _margin(n)) / math.sqrt(2))


def confidence(delta: float, n: int, mean: float, sd: float) -> float:
    """pi: a lower bound on the chance that one error lies within +-delta."""
    from scipy.special import stdtr

    sd, margin = max(sd, 1e-9), _margin(n)
    return 100 * float(stdtr(n - 1, (delta - mean) / sd - margin) - stdtr(n - 1, (-delta - mean) / sd + margin))


def assess(criterion: str, n: int, mean: float, sd: float, conditions: Conditions) -> Assessment:
    """The best class for which pi reaches pi0."""
    from scipy.optimize import brentq

    if n < FEWEST_RUNS:
        return Assessment(criterion, n, mean, sd)
    pi0 = required_confidence(n, conditions)
    smallest = brentq(lambda delta: confidence(delta, n, mean, sd) - pi0, 0, abs(mean) + 20 * sd + 1e-6, xtol=1e-10)
    beyond = max(5 * int(smallest / 7) - 5, 30)  # no class below this one, from E(30) on, is wide enough
    grades = [*_LETTERS, *range(beyond, beyond + int(smallest) + 10, 5)]
    grade = next(grade for grade in grades if conditions.factor * tolerance(criterion, grade) >= smallest)
    delta = conditions.factor * tolerance(criterion, grade)
    return Assessment(criterion, n, mean, sd, grade, pi0, delta, smallest, confidence(delta, n, mean, sd))


def retained(assessments: list[Assessment]) -> int | None:
    """The worst class; none while any criterion has too few runs."""
    grades = [found.grade for found in assessments if found.grade is not None]
    return max(grades) if grades and len(grades) == len(assessments) else None
