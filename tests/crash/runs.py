"""Simulated runs, written as the files that users bring."""

from functools import cache

import numpy as np

from railapp.analyses.crash.history import Trolley
from railapp.analyses.crash.settings import Simulator
from railapp.analyses.crash.simulator import simulate
from railapp.study import run_analysis
from railapp.study.file import load_study

TROLLEY = Trolley(1515, 0)
TITLE = " ANTI-CLIMBER\n                    ls-dyna smp d R14 R14.0_515_8a12796 date 12/12/2022\n\n"


@cache
def truth(speed):
    return simulate(Simulator(), TROLLEY, speed)


def table(path, columns):
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return path


def csv_run(folder, speed, scale=1.0):
    run = truth(speed)
    return table(folder / f"v{speed}.csv", {"time [ms]": 1e3 * run.time, "force [kN]": scale * run.force / 1e3})


def dyna_run(folder, speed, nodes=(7,)):
    """In mm, ms and kg. The trolley travels along -x, and reaches the wall after 2 ms."""
    run, folder = truth(speed), folder / f"v{speed}"
    folder.mkdir()
    time = np.arange(0, 1e3 * run.time[-1], 0.1)
    crush, velocity, force, energy = run.at((time - 2) / 1e3)
    travel = -1e3 * crush - speed * np.minimum(time, 2)
    contact = "".join(
        f"  {side}           3 time{t:12.5E}  x {sign * f / 1e3:12.5E}  y  1.00000E-03  z  0.00000E+00 mass  0.0E+00\n"
        for t, f in zip(time, force, strict=True)
        for side, sign in (("slave ", 1), ("master", -1))
    )
    motion = "".join(
        f"\n n o d a l   p r i n t   o u t   f o r   t i m e  s t e p       1      ( at time {t:.7E} )\n\n"
        " nodal point  x-disp     y-disp      z-disp      x-vel       y-vel       z-vel\n"
        + "".join(f"{node:9}{d:12.5E}-7.66720-110 0.00000E+00{-v:12.5E} 0.00000E+00 0.00000E+00\n" for node in nodes)
        for t, d, v in zip(time, travel, velocity, strict=True)
    )
    energies = "".join(
        f"\n time...........................{t:14.5E}\n internal energy................{0.95 * e:14.5E}\n"
        for t, e in zip(time[::3], energy[::3], strict=True)
    )
    for name, text in (("rcforc", contact), ("nodout", motion), ("glstat", energies)):
        (folder / name).write_text(TITLE + text)
    return folder


def study_of(folder, runs, **settings):
    import tomli_w

    section = {"mass_kg": 1515, "predictor": "force-law", **settings}
    section["runs"] = [run | {"file": str(run["file"])} for run in runs]
    (folder / "study.toml").write_text(tomli_w.dumps({"crash": {k: v for k, v in section.items() if v is not None}}))
    return load_study(folder / "study.toml")


def result_of(folder, runs, **settings):
    return run_analysis(study_of(folder, runs, **settings), "crash")
