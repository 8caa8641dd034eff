from datetime import date, timedelta

import numpy as np
import pytest

from railapp.errors import InputError
from railapp.readers.channels import inspect
from railapp.readers.weather import parse_weather, read_weather
from railapp.readers.weather.columns import times_of
from tests.support import ROOT, shared

SAMPLES = ROOT / "resources" / "samples"
EPW = (SAMPLES / "weather.epw").read_text().splitlines()
TMY3 = "\n".join((SAMPLES / "weather-tmy3.csv").read_text().splitlines()[:2])


def real(name):
    return read_weather(shared(f"data/weather/{name}"), name)


def epw(days, each=1, head=EPW[:7]):
    tail = EPW[8].split(",", 4)[4]
    rows = [f"{d.year},{d.month},{d.day},{h},{tail}" for d in days for h in range(1, 25) for _ in range(each)]
    return "\n".join([*head, f"DATA PERIODS,1,{each},Data,Monday,1/1,12/31", *rows])


@pytest.mark.parametrize(
    ("name", "site", "air", "sun"),
    [
        ("CHN_Guangdong.Shaoguan.590820_CSWD.epw", (24.68, 113.6, 8), (11.7, -1.1, 37, 20.303), 1_175_017),
        ("723170TYA.CSV", (36.1, -79.95, -5), (10, -16.7, 35.6, 14.422), 1_566_203),
    ],
)
def test_typical_years_read_to_their_published_values(name, site, air, sun):
    table = real(name)
    values, (seconds, zone, _) = table["air"].values, times_of(table)
    assert (table["latitude"].values[0], table["longitude"].values[0], zone) == site
    assert (values[0], values.min(), values.max(), values.mean()) == pytest.approx(air, abs=1e-3)
    assert table["mean sun"].values.sum() == sun
    assert len(seconds) == 8760 and set(np.diff(seconds)) == {3600}
    assert "rain" not in [column.name for column in table.columns]


def test_noaa_and_open_meteo_read_to_their_published_values():
    wide, long = real("ghcn_daily_access_USW00094728_7days.csv"), real("ghcn_long_USW00094728.csv")
    assert [wide[key].values[0] for key in ("maximum", "minimum", "rain")] == [-1.7, -7.2, 19.1]
    assert (len(long), long["maximum"].values.max(), long["minimum"].values.min()) == (401, 33.3, -15.5)
    assert long["rain"].values.sum() == pytest.approx(1526)
    meteo = real("open-meteo-52.55N13.41E38m_60days.csv")
    assert meteo["date"].texts[-1] == "2020-02-29T23:00+09:00"
    assert (meteo["rain"].values.sum(), meteo["wind"].values[0]) == pytest.approx((140.6, 18.7 / 3.6))
    with pytest.raises(InputError, match="monthly"):
        real("gsom_monthly_USW00094728_head.csv")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("weather.epw", "air"),
        ("weather-tmy3.csv", "wind"),
        ("weather-ghcn.csv", "maximum"),
        ("weather-power.csv", "rain"),
        ("weather-open-meteo.csv", "cloud"),
    ],
)
def test_a_missing_value_stays_missing(name, key):
    table = read_weather(SAMPLES / name, name)
    assert np.flatnonzero(np.isnan(table[key].values)).tolist() == [1]
    assert {channel["name"]: channel["samples"] for channel in inspect(SAMPLES / name)}[key] == len(table) - 1


def test_power_days_and_hours():
    text = (SAMPLES / "weather-power.csv").read_text()
    table = parse_weather(text, "")
    assert (table["date"].texts[0], table["sun"].values[0]) == ("2024-07-01", pytest.approx(250))
    head = text.partition("T2M_MAX")[0] + "T2M  At 2 Meters (C)\nALLSKY_SFC_SW_DWN  Sun (Wh/m^2)\n-END HEADER-\n"
    table = parse_weather(head + "YEAR,MO,DY,HR,T2M,ALLSKY_SFC_SW_DWN\n2024,7,1,11,30,800\n2024,7,1,12,31,-999", "")
    assert table["date"].texts[0] == "2024-07-01T11:30+08:00"
    np.testing.assert_equal(table["sun"].values, [800, np.nan])


@pytest.mark.parametrize(
    "rows",
    [
        ("02/28/1996,23:00", "02/28/1996,24:00", "03/01/1990,01:00"),
        ("02/28/1996,23:00", "02/29/1996,00:00", "03/01/1990,01:00"),
        ("02/28/1995,23:00", "03/01/1995,00:00", "03/01/1990,01:00"),
    ],
)
def test_tmy3_midnight_at_the_end_of_february(rows):
    table = parse_weather("\n".join([TMY3, *(f"{row},0,5,1" for row in rows)]), "")
    assert [text[5:16] for text in table["date"].texts] == ["02-28T23:00", "03-01T00:00", "03-01T01:00"]


@pytest.mark.parametrize(("days", "each"), [(1, 1), (1, 4), (366, 1)])
def test_epw_of_one_day_several_rows_an_hour_or_a_leap_year(days, each):
    seconds = times_of(parse_weather(epw([date(2024, 1, 1) + timedelta(n) for n in range(days)], each), ""))[0]
    assert len(seconds) == 24 * days * each and set(np.diff(seconds)) == {3600 / each}


def test_epw_in_latin_1_with_a_week_across_new_year(tmp_path):
    head = [EPW[0].replace("Made up", "São João"), "TYPICAL/EXTREME PERIODS,1,Winter,Typical,12/22, 1/ 5"]
    (tmp_path / "a.epw").write_bytes(epw([date(2024, 7, 1)], head=head).encode("latin-1"))
    assert set(read_weather(tmp_path / "a.epw", "")["air"].values) == {27.5}


def test_plain_tables_as_people_save_them():
    table = parse_weather("Date;Tmax (°F);Tmin (°F);Weather\n02.07.2024;86,0;-9999;Rainy\n01.07.2024;95,0;68;sunny", "")
    assert table["date"].texts == ("2024-07-01", "2024-07-02")
    np.testing.assert_allclose([column.values for column in table.columns[1:]], [[35, 30], [20, np.nan], [1, 0]])
    summer = parse_weather("time,air [C]\n2024-03-31T01:00+01:00,5\n2024-03-31T03:00+02:00,4", "")
    assert summer["date"].texts == ("2024-03-31T01:00+01:00", "2024-03-31T02:00+01:00")
    midnight = parse_weather("date,hour,air [C]\n2024-02-28,23,5\n2024-02-28,24,4", "")
    assert midnight["date"].texts[1] == "2024-02-29T00:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("STATION,DATE,MAX,MIN,PRCP,FRSHTT\n1,2024-07-01,90,70,99.99,0", "GSOD files are not read"),
        ("STATION,NAME,DATE,TMAX,TMIN\nX,Y,2024-07-01,90,70", "does not say its units"),
        ("date,max,min\n2024-07-01,30,20", '"max" has no unit'),
        ("date,max [C],min [C]\n2024-07-01,20,30", "minimum is above"),
        ("date,max [C],min [C]\n2024-07-01,95,30", "outside -90 to 60"),
        ("date,max [C],min [C]\n01/02/2024,30,20\n02/02/2024,30,20", "day-first or month-first"),
        ("date,max [C],min [C]\n2024-07-01,30,20\n2024-08-01,30,20", "744 h apart"),
        ("date,air [C]\n2024-07-01 01:00,30\n2024-07-01 01:00,20", "sort the rows"),
        ("\n".join([*EPW, "2024,7,1,4,0,9,26"]), "line 12 is cut short"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_weather(text, "")
