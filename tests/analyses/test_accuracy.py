import csv

import numpy as np
import pytest

from railapp.analyses.accuracy import cost323, oiml
from railapp.analyses.accuracy.cost323 import Conditions
from railapp.errors import InputError
from railapp.study import run_analysis
from railapp.study.file import load_study, save_study
from tests.support import ROOT

ROWS = list(csv.DictReader((ROOT / "tests/analyses/data/cost323_rows.csv").read_text().splitlines()))


def assessed(folder, text, **settings):
    (folder / "runs.csv").write_text(text)
    lines = {"file": "runs.csv", "test_conditions": "R2", "environment": "I"} | settings
    (folder / "s.toml").write_text("[accuracy]\n" + "".join(f"{key} = {value!r}\n" for key, value in lines.items()))
    return run_analysis(load_study(folder / "s.toml"), "accuracy")


def runs(errors, criterion="gross"):
    return "criterion,static,measured\n" + "".join(f"{criterion},200,{200 + 2 * error}\n" for error in errors)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['source']} {row['criterion']} {row['n']}")
def test_published_rows(row, tmp_path):
    errors = np.random.default_rng(0).normal(size=int(row["n"]))
    errors = float(row["mean"]) + float(row["sd"]) * (errors - errors.mean()) / errors.std(ddof=1)
    verification = "initial" if row["k"] == "0.8" else "in-service"
    text = runs(errors, row["criterion"])
    result = assessed(tmp_path, text, test_conditions=row["plan"], environment=row["env"], verification=verification)
    found = {column.name: column.values[0] for column in result.tables["classes"].columns}
    assert found["class"] == row["class_calc" if "class" in row["mismatch"] else "class_printed"]
    n, mean, sd, delta = (float(row[key]) for key in ("n", "mean", "sd", "delta_calc"))
    assert found["pi0"] == pytest.approx(float(row["pi0_calc"]), abs=0.001)
    assert found["delta_min"] == pytest.approx(float(row["dmin_calc"]), abs=0.001)
    if "class" not in row["mismatch"]:
        assert (found["delta"], found["pi"]) == pytest.approx((delta, float(row["pi_calc"])), abs=0.005)
    shifts = (-0.005, 0.005)  # the printed mean and sd are rounded
    possible = [cost323.confidence(delta, int(n), mean + a, sd + b) for a in shifts for b in shifts]
    rounding = 0.5 * 10 ** -len(row["pi_printed"].partition(".")[2])
    assert min(possible) - rounding <= float(row["pi_printed"]) <= max(possible) + rounding


def test_the_class_is_the_first_that_is_met():
    rng = np.random.default_rng(1)
    for _ in range(200):
        criterion, conditions = rng.choice(list(cost323.CRITERIA)), Conditions("R1", "II", rng.random() < 0.5)
        sample = int(rng.integers(5, 300)), rng.normal(0, 10), 10 ** rng.uniform(-1, 2.3)
        found = cost323.assess(criterion, *sample, conditions)
        tolerances = {c: conditions.factor * cost323.tolerance(criterion, c) for c in (5, 7, *range(10, 2000, 5))}
        assert found.grade == next(c for c, d in tolerances.items() if cost323.confidence(d, *sample) >= found.pi0)


def test_too_few_runs_give_no_class_and_none_is_retained(tmp_path):
    summary = assessed(tmp_path, runs([0] * 20) + "single,80,80\n" * 4).summary
    assert summary == {"class_retained": "no class", "gross_class": "A(5)", "single_axle_class": "no class"}


def test_an_outlier_stays_until_it_is_excluded_and_is_then_listed(tmp_path):
    text = runs([1, -1] * 10 + [40])
    assert assessed(tmp_path, text).summary["gross_class"] == "D+(20)"
    result = assessed(tmp_path, text, excluded_runs=[21])
    assert result.summary["gross_class"] == "A(5)"
    assert result.tables["excluded"]["run"].values.tolist() == [21]
    assert "D+(20)" in result.verdicts[-1].text


def test_units_spellings_and_an_exported_study(tmp_path):
    text = "Criterion;Static [t];Measured [kg]\n" + "Axle of a group;8,5;8670\n" * 5
    table = assessed(tmp_path, text).tables["classes"]
    assert table["mean"].values[0] == pytest.approx(2)
    save_study(load_study(tmp_path / "s.toml"), tmp_path / "again.toml")
    assert run_analysis(load_study(tmp_path / "again.toml"), "accuracy").tables["classes"] == table


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (runs([1, 2]) + "gros,1,1\n", 'line 4.*did you mean "gross"'),
        (runs([1, 2]) + "gross,0,1\n", "line 4.*above zero"),
        (runs([1, 2]) + "gross,5,\n", "line 4.*missing"),
        (runs([1, 2]).replace("static", "static [kN]"), '"measured" has no unit'),
    ],
)
def test_bad_tables_name_the_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        assessed(tmp_path, text)


def test_oiml_limits():
    def grade(errors, criterion="wagon", **rules):
        static = np.full(len(errors), 20.0)
        return oiml.classify(criterion, static, static * (1 + np.array(errors) / 100), oiml.Rules(**rules))

    nine = [0.25] * 9
    assert grade([*nine, 0.5]) == "0.5"
    assert grade([*nine, 0.5], initial=True) == "0.5"
    assert grade([*nine, 0.51], initial=True) == "1"
    assert grade([*nine, 0.5], initial=True, coupled=False) == grade([*nine, 0.5], "train", initial=True) == "1"
    assert grade([*nine, 2.1]) == "outside class 2"
    assert grade([*nine, 2.1], largest_wagon=150) == "1"
    assert grade([0] * 4) == "no class"
