"""The measured sets in the shared data folder, as a study with daily weather alone."""

from pathlib import Path

import numpy as np
import pandas as pd

from railapp.analyses.temperature.drive import Site, sun_geometry
from railapp.readers.weather.columns import DAY_S, stamps, weather_table
from railapp.results import Column, Table
from railapp.study import Study


def _study(frame: pd.DataFrame, site: Site, **settings: object) -> Study:
    """`frame` has air, sun and the sensors by local time in s. A day needs half its rows; sunny is clearness >= 0.5."""
    seconds = frame.index.to_numpy(float)
    weather = frame[["air", "sun"]].assign(space=sun_geometry(seconds, site)[0]).dropna()
    days = weather.groupby(weather.index.to_numpy() // DAY_S)
    kept = days["air"].count() >= DAY_S / np.median(np.diff(seconds)) / 2
    daily = {"maximum": days["air"].max(), "minimum": days["air"].min()}
    daily["sunny"] = days["sun"].sum() >= 0.5 * days["space"].sum()
    values = {key: column[kept].to_numpy(float) for key, column in daily.items()}
    channels = (Column.of(str(name), "C", frame[name]) for name in frame.columns[2:])
    records = {
        "weather": weather_table("weather", DAY_S * kept.index[kept].to_numpy(float), None, values),
        "record": Table(title="record", columns=(Column.of("time", "s", seconds - seconds[0]), *channels)),
    }
    settings |= dict(zip(("latitude_deg", "longitude_deg", "utc_offset_h"), site, strict=True))
    settings |= {"weather": "weather", "records": "record", "record_start": stamps(seconds[:1])[0]}
    return Study.parse({"temperature": settings, "records": records})


def girder(folder: Path) -> Study:
    frame = pd.read_csv(folder / "nibelungen_box_girder" / "API_df_output_2023-08.csv")
    times = pd.to_datetime(frame["Timestamp"], format="ISO8601").dt.as_unit("s").astype("int64") + 3600
    frame = frame.set_index(times).iloc[:, [1, 2, 4, 5, 6, 7]]
    frame.columns = pd.Index(["air", "sun", "deck", "north web", "south web", "bottom slab"])
    layers = [{"name": "concrete", "thickness_m": 0.5, "conductivity_W_per_mK": 1.67, "density_kg_per_m3": 2400}]
    return _study(frame, Site(49.63, 8.38, 1), layers=layers, depths_m=[0.171, 0.25, 0.25, 0.25], separate_members=True)


def soil(folder: Path, first: int = 4, last: int = 10) -> Study:
    path = folder / "uscrn_dinosaur_soil" / "CRNH0203-2013-CO_Dinosaur_2_E.txt"
    frame = pd.read_csv(path, sep=r"\s+", header=None, na_values=["-9999.0", "-99999"])
    times = pd.to_datetime(frame[3].astype(str)) + pd.to_timedelta(frame[4] // 100 - 0.5, "h")  # the hour's middle
    kept = (times.dt.year == 2013) & times.dt.month.between(first, last)
    frame = frame.set_index(times.dt.as_unit("s").astype("int64"))[kept.to_numpy()].iloc[:, [9, 13, *range(33, 38)]]
    frame.columns = pd.Index(["air", "sun", "5 cm", "10 cm", "20 cm", "50 cm", "100 cm"])
    ground = {"conductivity_W_per_mK": 0.8, "density_kg_per_m3": 1600, "specific_heat_J_per_kgK": 1100}
    layers = [{"name": "topsoil", "thickness_m": 0.15} | ground, {"name": "soil", "thickness_m": 4} | ground]
    return _study(frame, Site(40.24, -108.97, -7), layers=layers, depths_m=[0.05, 0.1, 0.2, 0.5, 1.0])
