import numpy as np
import pytest

from railapp.analyses.code_check import crossing_at
from railapp.errors import InputError
from railapp.readers.modes import modes_in
from railapp.readers.table import parse_table
from railapp.results import Progress
from railapp.study import Study, run_analysis
from railapp.study.file import load_study, save_study
from tests.analyses.measured import sine_modes
from tests.support import l2, signal

SPAN = {"spans_m": 20, "bending_stiffness_Nm2": 2.07506e10, "mass_kg_per_m": 20000, "damping_ratio": 0.01}
CHECK = {"line_speed_kmh": 160, "construction": "prestressed", "skew_deg": 40, "tracks": 1}
SENSORS = [{"name": name, "quantity": name, "position_m": 8} for name in ("acceleration", "displacement")]


def study_with(text, **sections):
    table, beam = modes_in(parse_table(text), "modes"), SPAN | {"bending_stiffness_Nm2": 1e12}
    crossing = {"train": "ICE-2-cars", "speed_kmh": 250, "modes_file": "modes"}
    base = {"bridge": beam, "sensors": SENSORS, "track": {"type": "ballasted"}, "records": {"modes": table}}
    return Study.parse(base | {"crossing": crossing, "code_check": CHECK | {"modes_file": "modes"}} | sections)


@pytest.mark.parametrize("model", ["moving-forces", "coupled", "track"])
def test_sine_modes_cross_like_the_beam_that_has_them(model):
    study = study_with(sine_modes())
    study = study.changed(crossing=study.crossing.changed(model=model))
    beam = study.changed(
        bridge=SPAN, crossing=study.crossing.changed(modes_file=None, modes=3, static_correction=False)
    )
    ours, theirs = run_analysis(study, "crossing"), run_analysis(beam, "crossing")
    for name in ("acceleration", "displacement"):
        assert l2(signal(ours, name), signal(theirs, name)) < 0.002


def test_a_skew_deck_gets_a_verdict_from_its_modes_and_an_output_point_can_govern():
    study = study_with(sine_modes(edge=1.5), sensors=[{"name": "Edge", "quantity": "acceleration", "position_m": 10}])
    result, beam = (run_analysis(s, "code_check") for s in (study, study.changed(bridge=SPAN, code_check=CHECK)))
    peak = result.summary["peak_acceleration_m_s2"]
    assert peak == pytest.approx(1.5 * beam.tables["acceleration_along"]["highest"].values[20], rel=0.03)
    assert result.tables["acceleration_at_points"]["point"].texts == ("edge",)
    assert result.tables["sweep"]["Edge"].values.max() == pytest.approx(
        1.5 * beam.tables["sweep"]["Edge"].values.max(), rel=0.01
    )
    assert "at edge" in result.tables["criteria"]["governed by"].texts[0]
    assert "planar" in " ".join(v.text for v in beam.verdicts) and "planar" not in " ".join(
        v.text for v in result.verdicts
    )


def test_a_crossing_from_the_far_end_opens_on_mirrored_modes():
    study = study_with(sine_modes(), code_check=CHECK | {"modes_file": "modes", "track_defects": False})
    along, ends = run_analysis(study, "code_check").tables["acceleration_along"], set()
    for row in (8, 32):
        point = along["train"].texts[row], along["speed"].values[row], "acceleration", along["position"].values[row]
        opened = crossing_at(*point, Progress(), **study.inputs("code_check"))
        peak = max(along["highest"].values[row], -along["lowest"].values[row])
        assert opened.summary["acceleration_peak_m_s2"] == pytest.approx(peak, rel=0.02)
        ends.add("far end" in opened.verdicts[0].text)
    assert ends == {True, False}


def test_modes_that_stop_short_of_the_cut_off_give_no_pass():
    result = run_analysis(study_with(sine_modes(count=2)), "code_check")
    assert any("end below the cut-off" in verdict.text for verdict in result.verdicts)


def test_a_study_with_modes_is_exported_and_read_back(tmp_path):
    study = study_with(sine_modes(edge=2).replace(",1,2e2,", ",,2e2,"))
    save_study(study, tmp_path / "deck.toml")
    again = load_study(tmp_path / "deck.toml")
    assert again.records[again.code_check.modes_file].columns == study.records["modes"].columns


def test_the_order_of_rows_and_the_spelling_of_units_do_not_matter():
    header, *rows = sine_modes(edge=2).splitlines()
    other = "Mode;Frequency_Hz;Damping (%);modal_mass_t;Point;X [m];UZ\n"
    other += "\n".join(row.replace(",", ";").replace(".", ",") for row in reversed(rows))
    assert modes_in(parse_table(other), "") == modes_in(parse_table("\n".join([header, *rows])), "")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("frequency [Hz]", "frequency", '"frequency" needs its unit'),
        ("damping [%]", "damping", '"damping" needs its unit'),
        ("2,16,1,2e2,track,3,", "2,17,1,2e2,track,3,", "mode 2 needs one frequency"),
        ("2,16,1,2e2,track,3,", "2,16,1,2e2,track,3.5,", "mode 2 is not given at the same positions"),
        (",2e2,", ",-2e2,", "the modal mass must be from"),
        ("track,20,", "track,26,", "beyond the bridge"),
    ],
)
def test_a_faulty_table_names_its_cause(old, new, cause):
    with pytest.raises(InputError, match=cause):
        run_analysis(study_with(sine_modes().replace(old, new)), "crossing")


def test_what_the_modes_cannot_give_is_refused():
    with pytest.raises(InputError, match="hold no moment"):
        run_analysis(study_with(sine_modes(), sensors=[SENSORS[0] | {"quantity": "moment"}]), "crossing")
    with pytest.raises(InputError, match="span 1, from 0 to 30 m, needs"):
        run_analysis(study_with(sine_modes(), bridge=SPAN | {"spans_m": 30}), "crossing")
    assert np.isnan(modes_in(parse_table(sine_modes().replace(",1,2e2,", ",,2e2,")), "")["damping"].values).all()
