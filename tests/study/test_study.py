import pytest

from railapp.errors import InputError
from railapp.paths import DOCS
from railapp.study import ANALYSES
from railapp.study.file import example, load_study, save_study
from railapp.study.reference import reference
from tests.support import CASES, girder

GIRDER = example("crossing").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass_kg_per_m", "mass_kg_m", 'bridge.mass_kg_m: unknown key (did you mean "mass_kg_per_m"?)'),
        ("[crossing]", "[crosing]", 'crosing: unknown key (did you mean "crossing"?)'),
        ("[32.0]", "[32.0, 0]", "bridge.spans_m[2]: must be from 0.5 to 2000 m, not 0"),
        ("= 28868", "= nan", "bridge.mass_kg_per_m[1]: must be a finite number"),
        ("= 28868", "= [28868, 28868]", "mass_kg_per_m has 2 values"),
        ("= 0.02", "= 2", "bridge.damping_ratio: must be from 0 to 0.3, not 2"),
        ("= 300", "= true", "crossing.speed_kmh: must be a number"),
        ('"mid_acc"', '"MID_DISP"', 'two sensors are named "MID_DISP"'),
        ('"strain"', '"stress"', "sensors[3].quantity: must be 'displacement'"),
        ("= 300", "= 300,5", "not valid TOML"),
        ("ICE-8-cars", "gone.csv", "gone.csv: No such file"),
    ],
)
def test_bad_studies_name_the_file_the_place_and_the_cause(old, new, message, tmp_path):
    (path := tmp_path / "bad.toml").write_text(GIRDER.replace(old, new))
    with pytest.raises(InputError) as raised:
        load_study(path)
    assert str(raised.value).startswith(str(path))
    assert message in str(raised.value)


def test_an_axle_table_is_imported_from_beside_the_study(tmp_path):
    (tmp_path / "two.csv").write_text("train,position_m,load_kN\nA,0,100\nA,3,100\nB,0,200\n")
    (path := tmp_path / "a.toml").write_text(GIRDER.replace("ICE-8-cars", "two.csv#b"))
    study = load_study(path)
    assert study.train(study.crossing.train).loads_N == (200e3,)
    path.write_text(GIRDER.replace("ICE-8-cars", "two.csv"))
    with pytest.raises(InputError, match="holds the trains A, B"):
        load_study(path)


def test_an_exported_study_reads_back(tmp_path):
    trains = [{"name": "桥.csv", "cars": [{"type": "Manchester", "count": 3}]}]
    bridge = girder().bridge.changed(support_stiffness_N_per_m=[1e9, float("inf")])
    study = girder(trains=trains, bridge=bridge, surrogate={}, crossing={"train": "桥.csv", "speed_kmh": 90})
    save_study(study, tmp_path / "a.toml")
    assert load_study(tmp_path / "a.toml") == study

    study = load_study(CASES / "07_ice4car_32m_rigid_contact.toml")
    save_study(study, tmp_path / "b.toml")
    assert (
        load_study(tmp_path / "b.toml").inputs("crossing")["profile"].columns
        == study.inputs("crossing")["profile"].columns
    )


def test_results_go_out_of_date_with_their_own_inputs_alone(trained):
    def outdated(**sections):
        changed = trained.with_study(trained.study.changed(**sections))
        return [name for name in trained.results if changed.state(name) == "outdated"]

    study = trained.study
    assert outdated(project={"title": "new"}, trains=[{"name": "other", "positions_m": [0], "loads_N": [1e5]}]) == []
    assert outdated(sensors=study.sensors[:1]) == ["crossing"]
    assert outdated(surrogate=study.surrogate.changed(units=8)) == ["surrogate", "prediction"]
    assert outdated(track=study.track.changed(seed=2)) == ["crossing", "surrogate", "prediction"]
    assert outdated(trains=[{"name": "ICE-2-cars", "positions_m": [0], "loads_N": [1e5]}]) == [
        "crossing",
        "prediction",
    ]


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis_has_an_example(name):
    assert name in load_study(example(name)).analyses


def test_the_reference_page_is_current():
    assert (DOCS / "study.md").read_text(encoding="utf-8") == reference(), "run python -m railapp.study.reference"
