"""The accuracy class of any weighing system, from a table of static and measured weights."""

from typing import Annotated, Literal

import numpy as np

from railapp import units
from railapp.analyses.accuracy import cost323, oiml
from railapp.analyses.accuracy.cost323 import Conditions
from railapp.analyses.accuracy.sheet import Weighings, oiml_classes, wave_classes
from railapp.errors import InputError
from railapp.model.fields import Name, Real, Several, Spec, Whole, about, within
from railapp.results import Column, Progress, Result, Table, Verdict

TestConditions = Annotated[
    cost323.TestConditions,
    about(
        "Test conditions",
        help="r1: one vehicle at one speed, load and position. r2: one vehicle, with these varied. "
        "R1: 2 to 10 vehicles, repeated. R2: tens to hundreds taken from the traffic.",
    ),
]
Environment = Annotated[
    cost323.Environment,
    about("Environment", help="I: a few hours. II: up to a few days in one season. III: all seasons."),
]


class AccuracySettings(Spec):
    """COST 323 (WAVE) and OIML R 106 classes of any weighing system."""

    file: Annotated[
        Name | None,
        about(
            "Table of runs",
            help="Columns: criterion (gross, group, single, axle_of_group, wagon or train), static and measured.",
            blank="required to run",
        ),
    ] = None
    test_conditions: TestConditions
    environment: Environment
    verification: Annotated[
        Literal["in-service", "initial"],
        about("Verification", help="Initial, where the same runs calibrated the system, narrows the tolerances."),
    ] = "in-service"
    excluded_runs: Annotated[
        Several[Annotated[Whole, within(1, 10**7)]],
        about("Excluded runs", help="Rows of the table, counted from 1. The report lists them.", blank="none"),
    ] = ()
    coupled_wagons: Annotated[bool, about("Wagons weighed coupled", help="For OIML R 106.", rare=True)] = True
    largest_wagon_t: Annotated[
        Annotated[Real, within(1, 1000)] | None,
        about("Largest wagon mass", "t", "OIML limits are no less than at 35 % of it.", rare=True, blank="not used"),
    ] = None
    scale_interval_t: Annotated[
        Annotated[Real, within(0.001, 1)] | None,
        about("Scale interval", "t", "OIML limits are no less than this for each wagon.", rare=True, blank="not used"),
    ] = None
    wagons_in_train: Annotated[
        Whole, within(1, 1000), about("Wagons in a train", help="Multiplies those two floors, up to 10.", rare=True)
    ] = 1


def run(settings: AccuracySettings, progress: Progress, *, file: Table | None = None) -> Result:
    if file is None:
        raise InputError("file: a table of static and measured weights is required")
    progress.step(0, "Assessing")
    table, initial = file, settings.verification == "initial"
    every = Weighings(table["criterion"].values, table["static"].values, table["measured"].values, table["static"].unit)
    numbers = np.arange(1, len(table) + 1)
    if beyond := [number for number in settings.excluded_runs if number > len(table)]:
        raise InputError(f"excluded_runs: there is no run {beyond[0]}, as the table has {len(table)}")
    excluded = np.isin(numbers, settings.excluded_runs)
    if excluded.all():
        raise InputError("excluded_runs: every run is excluded")
    conditions = Conditions(settings.test_conditions, settings.environment, initial)
    rules = _rules(settings, every.unit)
    result = wave_classes(every[~excluded], conditions).joined(oiml_classes(every[~excluded], rules))

    def listed(title: str, rows: np.ndarray, printed: bool) -> Table:
        columns = (
            Column.of("run", "", numbers[rows]),
            Column.text("criterion", every.criterion[rows].tolist()),
            Column.of("static", every.unit, every.static[rows], 5),
            Column.of("measured", every.unit, every.measured[rows], 5),
            Column.of("error", "%", every.errors[rows], 3),
        )
        return Table(title=title, columns=columns, printed=printed)

    tables = {"runs": listed("Runs assessed", ~excluded, len(table) <= 200)}
    if not excluded.any():
        return result.joined(Result(tables=tables, method=("No run was excluded.",)))
    whole = wave_classes(every, conditions).joined(oiml_classes(every, rules))
    tables["excluded"] = listed("Runs excluded by the user", excluded, True)
    for key in {"classes", "oiml"} & whole.tables.keys():
        tables[f"{key}_all_runs"] = whole.tables[key].model_copy(update={"title": "Classes with no run excluded"})
    both = "; ".join(f"{value.label}: {value.text}" for value in whole.headlines)
    text = f"{excluded.sum()} of {len(table)} runs were excluded by the user. With all runs: {both}."
    return result.joined(Result(tables=dict(sorted(tables.items())), verdicts=(Verdict(level="warning", text=text),)))


def _rules(settings: AccuracySettings, unit: str) -> oiml.Rules:
    largest, interval = settings.largest_wagon_t or 0.0, settings.scale_interval_t or 0.0
    if (largest or interval) and unit not in units.units_of("force"):
        raise InputError('largest_wagon_t and scale_interval_t need weights with a unit, as in "static [t]"')
    tonne = units.factor("t", unit) if largest or interval else 0.0
    initial = settings.verification == "initial"
    return oiml.Rules(initial, settings.coupled_wagons, largest * tonne, interval * tonne, settings.wagons_in_train)
