import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railapp.errors import InputError
from railapp.readers.axles import trains_in
from railapp.readers.numbers import parse_number
from railapp.readers.profiles import profile_in
from railapp.readers.table import MissingUnit, parse_table, read_table
from railapp.units import exact

RIGHT = ((0, 2.5, 1017.375), (195000, 195000, 112500))


def axles(sheet):
    (train,) = trains_in(sheet, "mine")
    return train.positions_m, train.loads_N


@pytest.mark.parametrize(
    "text",
    [
        "position_m,load_N\n0,195000\n2.5,195000\n1017.375,112500",
        "Position [m];Load [kN]\r\n0;195\r\n2,5;195\r\n1.017,375;112,5\r\n",
        "AXLE LOAD (KN)\tPOSITION (MM)\n195\t0\n195\t2500\n112.5\t1 017 375\n",
        'x [m],P [N]\n0,"195,000"\n2.5,"195,000"\n"1,017.375","112,500"\n',
        "My train, version 2\nSpeed,200\n\nposition,load\nm,kN\n0,195\n,\n2.5,195\n1017.375,112.5\nTotal,502.5\n",
        "# from the operator\n# position [m]  load [kN]\n 0   195\n 2.5 195\n 1.017375e3 112.5\n",
        "axle,spacing in m,load/kN,note\n1,,195,front\n2,2.5,195,\n3,1014.875,112.5,rear\n",
        '"x_m","load_kN"\n"m","kN"\n"0","195"\n"2.5","195"\n"1017.375","112.5"\n',
        "car,axle,spacing [m],load [kN]\n#1,1,,195\n#1,2,2.5,195\n#2,1,1014.875,112.5\nTotal weight,3,1017,502.5\n",
        "x[m] P[kN]\n0 195\n# 1 195\n2.5 195\n1017.375 112.5\n",
        "distance to next axle [m],load [kN]\n2.5,195\n1014.875,195\n3,112.5\n",
        "spacing [m],load [kN]\n2.5,195\n1014.875,195\n,112.5\n",
        "axle,position_m,load_kN\n3,1027.375,112.5\n2,12.5,195\n1,10,195\n",
        "position_m,load_kN\n0,195\nposition_m,load_kN\n2.5,195\n1017.375,112.5\nEnd of report\n",
    ],
)
def test_spellings_of_one_axle_table(text):
    assert axles(parse_table(text)) == RIGHT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Achslasten für München\nx [m];P [kN]\n0;195\n2,5;195\n1017,375;112,5\n", encoding
    )
    assert axles(read_table(path)) == RIGHT


def test_a_spreadsheet_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("axles")
    for row in (
        ["ICE"],
        [],
        [None, "position [m]", "load [kN]"],
        [None, 0, 195],
        [None, 2.5, "195"],
        [None, 1017.375, 112.5],
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert axles(read_table(tmp_path / "a.xlsx")) == RIGHT
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="more than one sheet"):
        read_table(tmp_path / "a.xlsx")


def test_a_missing_unit_is_asked_for_and_never_guessed():
    text = "position [m],load\n0,20\n3,20\n"
    with pytest.raises(MissingUnit, match='"load" has no unit'):
        axles(parse_table(text))
    assert axles(parse_table(text, {"load": "t"}))[1] == (196200, 196200)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("x [m],P [kN]\n0,195\n#DIV/0!,195\n6,195\n", "line 3"),
        ("x [mm];P [kN]\n0;195\n3.000;195\n11.460;195\n", "only 0.003 m behind"),
        ("spacing [m],P [kN]\n,100\n3,100\n3,100\n6,300\n", "line 5 looks like a total"),
        ("distance to next axle [m],P [kN]\n,100\n3,100\n", "not behind"),
        ("x_m,load_kN\nm,t\n0,20\n3,20\n", "give each column one unit"),
        ("0,195\n3,195\n", "no header"),
        ("position [m],load [kN]\n0,195\n3,n/a\n6,195\n", 'line 3, column "load": "n/a" is not a number'),
        ("position [m],load [kN]\n0,195\n3,195\n6", "line 4.*missing"),
        ("position [m],load [kN]\n0,195\n3,5,195\n7,195", "line 3 has more cells"),
        ("position [m];load [N]\n0;195,000\n3;195,000\n", "could be 195 or 195000"),
        ("position [m],load [kN]\n0,195\n11,195\n3,195\n", "line 4: this axle is not behind"),
        ("position [m],load [m]\n0,195\n3,195\n", 'the unit "m" is not one of'),
        ("position [m],wheel load [kN]\n0,95\n3,95\n", "no column such as"),
        ("spacing [m],load [kN]\n3,195\n11,195\n", "ahead or the one behind"),
        ("position [m],load [N]\n0,195\n3,195\n", "must be from 1000"),
        ("position [m],load [kN]\n0,n/a\n3,195\n6,195\n", "line 2"),
    ],
)
def test_bad_tables_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        axles(parse_table(text))


def test_several_trains_in_one_table():
    trains = trains_in(parse_table("train,x_m,load_kN\nA,0,100\n,3,100\nB,0,200\nb,5,200\n"), "file")
    assert [(train.name, train.positions_m) for train in trains] == [("A", (0, 3)), ("B", (0, 5))]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_read_back_with_either_decimal_mark(value):
    assert parse_number(exact(value)) == value
    assert parse_number(exact(value).replace(".", ","), ",") == value


@given(st.text(alphabet='01,.;\t\n "-e[]m#x', max_size=60))
def test_any_text_is_read_or_refused_with_a_cause(text):
    try:
        assert trains_in(parse_table("x [m],P [kN]\n" + text), "t")
    except InputError as error:
        assert str(error)


def test_a_profile_in_descending_order():
    table = profile_in(parse_table("chainage [km],level [mm]\n1.003,4\n1.002,3\n1.001,2\n1.000,1\n"), "p")
    np.testing.assert_allclose(
        [column.values for column in table.columns], [[1000, 1001, 1002, 1003], [1e-3, 2e-3, 3e-3, 4e-3]]
    )
