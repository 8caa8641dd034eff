import csv

import numpy as np
import pytest

from railapp.errors import InputError
from railapp.mechanics import shaking
from railapp.paths import RESOURCES
from railapp.readers.channels import inspect
from railapp.readers.ground_motions import Missing, motion_table, read_motions
from tests.support import shared

SAMPLES = RESOURCES / "samples"


def test_every_public_record_reads_as_expected():
    folder = shared("data/ground_motions")
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        path, told = folder / row["file"], {}
        if row["format"] == "text":
            with pytest.raises(Missing, match="no unit"):
                read_motions(path)
            told = {"unit": row["file_units"].split()[0], "step_s": float(row["dt_s"])}
        trace = read_motions(path, **told)[int(row["channel"]) - 1]
        assert (trace.step_s, len(trace.values)) == (pytest.approx(float(row["dt_s"])), int(row["npts"])), path
        if not row["pga_ms2"]:  # a velocity: the Rinaldi record, whose PGA is 0.87 g
            assert np.abs(trace.values).max() == pytest.approx(0.87 * 9.81, rel=0.05)
            with pytest.raises(InputError, match="check the unit"):
                read_motions(path, "g")
            continue
        assert np.abs(trace.values).max() == pytest.approx(float(row["pga_ms2"]), rel=1e-4), path
        spectrum = shaking.pseudo_acceleration(trace.values, trace.step_s, np.array([0.2, 0.5, 1]))
        assert spectrum == pytest.approx([float(row[f"psa_{t}s_ms2"]) for t in (0.2, 0.5, 1)], rel=5e-3), path


@pytest.mark.parametrize("suffix", ["v2", "V2c", "ASC", "smc", "EW"])
def test_each_format_gives_metres_per_second_squared(suffix, tmp_path):
    (copy := tmp_path / "renamed.txt").write_bytes((SAMPLES / f"motion.{suffix}").read_bytes().replace(b"\n", b"\r\n"))
    (channel,) = inspect(copy)
    assert (channel["unit"], channel["samples"], channel["step_s"]) == ("m/s2", 8, 0.01)
    assert channel["peak"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("AT2", "ACCELERATION", "VELOCITY", "no acceleration"),
        ("AT2", "   8,", "   9,", "announces 9"),
        ("AT2", "1.25", "x.25", "damaged"),
        ("ASC", "ACCELERATION", "VELOCITY", "no acceleration"),
        ("V2c", "cm/sec2", "counts", "no known unit"),
        ("smc", "2 CORRECTED ACCELEROGRAM", "3 VELOCITY", "no acceleration"),
    ],
)
def test_a_wrong_record_is_refused_by_its_cause(suffix, old, new, message, tmp_path):
    (path := tmp_path / "record").write_text((SAMPLES / f"motion.{suffix}").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_motions(path)


def test_plain_columns_ask_for_what_they_lack(tmp_path):
    (path := tmp_path / "a.txt").write_text("0.1\n0.2\n-0.3\n0.1\n")
    with pytest.raises(Missing, match="time step"):
        read_motions(path, "g")
    path.write_text("time [ms];north [gal];up [gal]\n0;1,5;1\n10;2,5;1\n20;0;2\n30;1;0\n")
    north, up = read_motions(path)
    assert (north.step_s, north.values[1]) == (0.01, 0.025)
    with pytest.raises(Missing, match="2: up"):
        motion_table([north, up], None, "")


def test_a_generated_motion_is_seeded_and_follows_its_spectrum():
    motion, periods = shaking.compatible((3,), 15, 0.01, 0.4), np.geomspace(0.1, 2, 20)
    ratio = shaking.pseudo_acceleration(motion, 0.01, periods) / shaking.design_spectrum(periods, 0.4)
    assert np.abs(ratio / ratio.mean() - 1).max() < 0.25
    assert 0.7 < ratio.mean() < 1.3
    assert np.array_equal(motion, shaking.compatible((3,), 15, 0.01, 0.4))
    assert not np.allclose(motion, shaking.compatible((4,), 15, 0.01, 0.4))
