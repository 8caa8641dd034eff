"""What the runs say of the absorber: its indicators, when it bottoms out, and how a simulation meets a test."""

import numpy as np

from railapp.analyses.crash.campaign import Campaign, same_speed
from railapp.analyses.crash.history import History
from railapp.analyses.crash.selection import Surrogate
from railapp.analyses.crash.settings import PAPER_MASS_KG, CrashSettings, Simulator
from railapp.analyses.crash.simulator import fold_length, simulate
from railapp.results import Column, Result, Table, Value, Verdict
from railapp.units import factor, number

_WARNED_BEYOND = 0.1
_LIVELY = 0.2  # restitution; a plastic absorber gives less, and a mass stated too low gives more
_PAPER_SPEED = 16.21
_PAPER = {  # its finite-element run, and its test
    ("stroke", "mm"): (464, 458),
    ("energy", "kJ"): (199, 188),
    ("first peak", "kN"): (1598, 1631),
    ("folds", ""): (8, 8),
    ("duration", "ms"): (60, 64),
}


def indicators(run: History, filter_name: str) -> list[Value]:
    peak = float(run.filtered(filter_name).force.max())
    peak_label = "Peak force" if filter_name == "none" else f"Peak force, {filter_name}"
    return [
        Value(name="stroke_m", label="Stroke", value=run.stroke, unit="m", shown_in="mm"),
        Value(name="energy_J", label="Energy", value=float(run.energy.max()), unit="J", shown_in=readable(run, "J")),
        Value(name="peak_force_N", label=peak_label, value=peak, unit="N", shown_in=readable(run, "N")),
        Value(name="mean_force_N", label="Mean force", value=run.mean_force, unit="N", shown_in=readable(run, "N")),
        Value(
            name="force_efficiency_percent", label="Mean / peak", value=100 * run.mean_force / peak, unit="%", digits=3
        ),
    ]


def readable(run: History, unit: str) -> str:
    """kN or kJ, unless the impact is a small one."""
    return f"k{unit}" if run.force.max() >= 2000 else unit


def runs_table(campaign: Campaign, filter_name: str) -> Result:
    entries = campaign.entries
    figures = [indicators(entry.history, filter_name) for entry in entries]
    columns = [
        Column.text("run", [entry.name for entry in entries]),
        Column.text("use", [entry.use for entry in entries]),
        Column.of("speed", "m/s", [entry.history.speed for entry in entries]),
    ]
    for values in zip(*figures, strict=True):
        first, unit = values[-1], values[-1].shown_in or values[-1].unit
        numbers = [float(value.value) * factor(first.unit, unit) for value in values]
        columns.append(Column.of(first.label[0].lower() + first.label[1:], unit, numbers, first.digits))
    columns.append(Column.of("final velocity", "m/s", [entry.history.velocity[-1] for entry in entries], 3))
    tables, verdicts = {"runs": Table(title="Runs and tests", columns=tuple(columns))}, []
    if entries[0].channels:
        checks = [
            Column.of(f"{name} balance", "%", [100 * entry.balances.get(name, np.nan) for entry in entries], 3)
            for name in ("momentum", "travel", "energy")
        ]
        channels = Column.text("channels", [entry.channels for entry in entries])
        tables["balances"] = Table(title="Channels and their balances", columns=(columns[0], channels, *checks))
    off = [(abs(ratio - 1), name, entry.name) for entry in entries for name, ratio in entry.balances.items()]
    if off and max(off)[0] > _WARNED_BEYOND:
        size, name, run = max(off)
        verdicts.append(Verdict(level="warning", text=f"The {name} balance of {run} is {100 * size:.0f} % out."))
    if lively := [e.name for e in entries if e.channels and not e.balances and e.history.restitution > _LIVELY]:
        text = f"The force of {lively[0]} throws the mass back unusually fast. Check the moving mass and the speed."
        verdicts.append(Verdict(level="warning", text=text))
    if moving := [entry.name for entry in entries if not entry.history.stops]:
        text = f"The mass does not stop in {moving[0]}, so stroke and energy are those at the end of the record."
        verdicts.append(Verdict(level="warning", text=text))
    return Result(tables=tables, verdicts=tuple(verdicts))


def bottoming(campaign: Campaign, surrogate: Surrogate) -> Result:
    """The speed at which the learned force law uses the whole stroke. Outside the runs it is only an estimate."""
    from scipy.optimize import brentq

    stroke, trolley, law, fastest = campaign.available_stroke, campaign.trolley, surrogate.law, surrogate.runs[-1]
    if stroke is None or not all(run.stops for run in surrogate.runs):
        return Result()

    def spare(speed: float) -> float:
        time = np.linspace(0, 6 * stroke / speed + 2 * fastest.time[fastest.turn], 4000)
        return stroke - trolley.hit(law.at(speed, 1.02 * stroke), speed, time).stroke

    guess = fastest.speed * (stroke / fastest.stroke) ** 0.5
    if not spare(guess / 4) > 0 > spare(4 * guess):
        return Result()
    speed = brentq(spare, guess / 4, 4 * guess, rtol=1e-4)
    if surrogate.covers(speed):
        value = Value(name="bottoming_speed_m_s", label="Bottoms out at", value=speed, unit="m/s", digits=3)
    else:
        value = Value(
            name="bottoming_speed_estimate_m_s", label="Bottoms out, extrapolated", value=speed, unit="m/s", digits=3
        )
    return Result(headlines=(value, Value(name="available_stroke_m", value=stroke, unit="m")))


def against_tests(settings: CrashSettings, campaign: Campaign, surrogate: Surrogate) -> Result:
    """Each imported test beside the run at its speed, or else beside the prediction. Mean force and energy decide."""
    rows: list[tuple[str, str, str, str, str, float]] = []
    verdicts, limit = [], settings.test_tolerance_percent
    for entry in (entry for entry in campaign.entries if entry.use == "test" and settings.runs):
        speed = entry.history.speed
        twin = next((run for run in surrogate.runs if same_speed(run.speed, speed)), None)
        computed, kind = (twin, "run") if twin else (surrogate.predict(speed), "prediction")
        if isinstance(computed, str):
            verdicts.append(Verdict(level="warning", text=f"{entry.name} is not compared: {computed}."))
            continue
        off = {}
        pairs = zip(indicators(entry.history, settings.filter)[:4], indicators(computed, settings.filter), strict=False)
        for measured, value in pairs:
            off[value.name] = 100 * (float(value.value) / float(measured.value) - 1)
            rows.append((entry.name, kind, value.label, measured.text, value.text, off[value.name]))
        met = max(abs(off["mean_force_N"]), abs(off["energy_J"])) <= limit
        text = (
            f"The {kind} at {number(speed)} m/s is {'' if met else 'not '}within {number(limit)} % of the test "
            f"{entry.name}: mean force {off['mean_force_N']:+.1f} %, energy {off['energy_J']:+.1f} %."
        )
        verdicts.append(Verdict(level="pass" if met else "fail", text=text))
    if not rows:
        return Result(verdicts=tuple(verdicts))
    *texts, differences = zip(*rows, strict=True)
    columns = map(Column.text, ("test", "beside", "figure", "tested", "computed"), texts)
    table = Table(title="Simulation against test", columns=(*columns, Column.of("difference", "%", differences, 3)))
    method = (
        "The comparison with a test follows the crash paper's reading of EN 15227: mean force and energy decide. "
        "In the standard it validates a finite-element model; it does not approve a surrogate."
    )
    return Result(verdicts=tuple(verdicts), tables={"tests": table}, method=(method,))


def against_paper(settings: CrashSettings, campaign: Campaign) -> Result:
    """The simulator beside the paper's figures, as long as it simulates the paper's absorber and trolley."""
    absorber, usual = settings.simulator, Simulator()
    same = absorber.changed(speeds_m_s=usual.speeds_m_s, noise_percent=usual.noise_percent) == usual
    if settings.runs or not same or campaign.trolley != (PAPER_MASS_KG, 0):
        return Result()
    run = simulate(absorber, campaign.trolley, _PAPER_SPEED)
    folds = run.stroke / fold_length(absorber, _PAPER_SPEED)
    simulated = 1e3 * run.stroke, run.energy.max() / 1e3, run.force.max() / 1e3, round(folds), 1e3 * run.duration
    columns = (
        Column.text("figure", [f"{name} [{unit}]" if unit else name for name, unit in _PAPER]),
        Column.of("simulator", "", simulated, 3),
        Column.of("paper's finite elements", "", [pair[0] for pair in _PAPER.values()]),
        Column.of("paper's test", "", [pair[1] for pair in _PAPER.values()]),
    )
    title = f"The simulator at {_PAPER_SPEED} m/s, without noise, beside the crash paper to which it is fitted"
    return Result(tables={"paper": Table(title=title, columns=columns)})
