import csv
from collections import defaultdict

import numpy as np
import pytest

from railapp.model import Train, library
from tests.support import shared


@pytest.mark.parametrize(
    ("name", "axles", "length"), [("HSLM-A1", 50, 397.525), ("hslm-a10", 36, 388.525), ("ICE2", 56, 350.52)]
)
def test_library_trains(name, axles, length):
    behind, _ = library.find(name).axles()
    assert (len(behind), behind[-1]) == (axles, pytest.approx(length))


@pytest.mark.parametrize("file", ["hslm_a", "real_trains", "annex_d_fatigue"])
def test_the_library_matches_the_published_tables(file):
    tables = defaultdict(list)
    for row in csv.DictReader(shared(f"facts/trains/{file}.csv").read_text().splitlines()):
        tables[row["train"]].append((float(row["position_m"]), float(row["load_N"])))
    for name, axles in tables.items():
        np.testing.assert_allclose(np.transpose(library.find(name).axles()), axles, atol=1e-6)


def test_the_papers_ice():
    behind, loads = library.find("ICE-5-cars-2.3m").axles()
    np.testing.assert_allclose(behind[:5], [0, 2.3, 17.375, 19.675, 24.775])
    np.testing.assert_allclose(loads[::4] / 9810, [16, 14.6, 14.6, 14.6, 16])


def test_a_car_type_fills_in_only_what_is_left_out():
    car = Train.parse({"name": "x", "cars": [{"type": "velaro e", "body_mass_kg": 50000}]}).cars[0]
    assert (car.body_mass_kg, car.bogie_mass_kg, car.secondary_damping_Ns_per_m) == (50000, 3500, 4e4)
