"""Scores, tables and figures of the three tasks."""

from typing import Any

import numpy as np

from railapp.analyses.seismic.events import Data
from railapp.analyses.seismic.indicators import shown
from railapp.analyses.seismic.settings import SeismicSettings
from railapp.analyses.seismic.tasks import DEFAULT, RANGE_FACTOR, Learned
from railapp.learning.filters import r2
from railapp.learning.forecasting import AHEAD, PAST, STRIDE
from railapp.results import Block, Column, Curve, Figure, Result, Table, Value, Verdict

TASKS = {"response": "Response", "virtual_sensor": "Virtual sensor", "forecast": "Forecast"}


def _mean(values: np.ndarray, axis: Any = None) -> Any:
    """Of the values that are known; NaN where none is."""
    count = np.isfinite(values).sum(axis)
    return np.nansum(values, axis) / np.where(count, count, np.nan)


def _errors(predicted: list[np.ndarray], true: list[np.ndarray]) -> np.ndarray:
    """[MAE, RMSE and R2, event, channel]."""
    rows = []
    for guess, right in zip(predicted, true, strict=True):
        if right.ndim == 3:
            guess, right = (one.transpose(0, 2, 1).reshape(-1, one.shape[1]) for one in (guess, right))
        rows.append([np.abs(guess - right).mean(0), np.sqrt(np.mean((guess - right) ** 2, 0)), r2(guess, right)])
    return np.array(rows).transpose(1, 0, 2)


def _table(title: str, names: tuple[str, ...], rows: list[tuple[Any, ...]], unit: str, printed: bool = True) -> Table:
    cells = list(zip(*rows, strict=True))
    columns = [Column.text(name, cells[index]) for index, name in enumerate(names)]
    columns += [Column.of("MAE", unit, cells[-3]), Column.of("RMSE", unit, cells[-2]), Column.of("R2", "", cells[-1])]
    return Table(title=title, columns=tuple(columns), printed=printed)


def _figure(title: str, group: str, x: tuple[str, str], y: tuple[str, str], curves: list[Curve]) -> Figure:
    return Figure(title=title, group=group, x_label=x[0], x_unit=x[1], y_label=y[0], y_unit=y[1], curves=tuple(curves))


def outcome(settings: SeismicSettings, data: Data, learned: Learned) -> Result:
    test, valid = data.used_for("test"), learned.strengths <= RANGE_FACTOR
    true, kinds = [event.response for event in test], np.array([event.kind for event in test])
    errors = {
        task: {method: _errors(guesses, right) for method, guesses in predictions.items()}
        for task, predictions, right in (
            ("response", learned.response, true),
            ("virtual_sensor", learned.virtual, true),
            ("forecast", learned.forecast, learned.futures),
        )
    }
    groups = {f"{kind}s": valid & (kinds == kind) for kind in dict.fromkeys(sorted(kinds))} | {"beyond range": ~valid}
    groups = {name: chosen for name, chosen in groups.items() if chosen.any()}
    main, one_unit = valid & (kinds == "earthquake"), len(set(data.units)) == 1
    unit, mask = data.units[0] if one_unit else "", [1, 1, 1] if one_unit else [np.nan, np.nan, 1]
    scores = [
        (TASKS[task], group, method, *_mean(values[:, chosen], (1, 2)) * mask)
        for task, methods in errors.items()
        for group, chosen in groups.items()
        for method, values in methods.items()
    ]
    points = [
        (TASKS[task], data.channels[channel], *_mean(errors[task][DEFAULT][:, main, index], 1))
        for task in TASKS
        for index, channel in enumerate(learned.points if task == "forecast" else range(len(data.channels)))
    ]
    each = (Column.of(f"{TASKS[task].lower()} R2", "", _mean(errors[task][DEFAULT][2], 1), 3) for task in TASKS)
    names, simulated = [event.name for event in test], not settings.records
    tables = {
        "scores": _table("Scores on the test events", ("task", "events", "method"), scores, unit),
        "points": _table("Scores at each point, on the test earthquakes", ("task", "point"), points, unit),
        "events": Table(
            title="Test events",
            columns=(
                Column.text("event", names),
                Column.of("ground over learned", "", learned.strengths, 3),
                Column.text("range", ["within" if ok else "beyond: not valid" for ok in valid]),
                *each,
            ),
        ),
        "split": Table(
            title="Use of each event",
            columns=tuple(Column.text(key, [getattr(e, key) for e in data.events]) for key in ("name", "use")),
            printed=not simulated,
        ),
    }
    responses = [guess if ok else guess * np.nan for guess, ok in zip(learned.response[DEFAULT], valid, strict=True)]
    headlines = [
        Value(name=f"{task}{suffix}_r2", value=score, label=f"{label} R²" if method == DEFAULT else "", digits=3)
        for task, label in TASKS.items()
        for suffix, method in (("", DEFAULT), ("_linear", "linear"))
        if np.isfinite(score := float(_mean(errors[task][method][2, main])))
    ]
    if one_unit and main.any():  # as in the seismic paper's Table 5, where the largest strains count most
        guess, right = (np.concatenate([one[i].ravel() for i in np.flatnonzero(main)]) for one in (responses, true))
        known = np.isfinite(right)
        if known.any():
            pooled = float(r2(guess[known], right[known]))
            headlines.insert(1, Value(name="response_pooled_r2", value=pooled, label="Response R², pooled", digits=3))
    source = "simulated" if simulated else "measured"
    text = f"Means over the channels of {main.sum()} {source} earthquakes that no model has seen. The forecast is "
    verdicts = [Verdict(level="note", text=f"{text}scored over {AHEAD * data.step:.3g} s.")]
    if beyond := [name for name, ok in zip(names, valid, strict=True) if not ok]:
        text = f"Up to {learned.strengths.max():.2g} times stronger than any event learned: {'; '.join(beyond[:4])}. "
        text += "No response is predicted for these, and their rebuilt channels are extrapolated."
        verdicts.append(Verdict(level="warning", text=text))
    each_point = _mean(errors["response"][DEFAULT][2, main], 0)
    if weak := [name for name, score in zip(data.channels, each_point, strict=True) if score < 0.5]:
        text = f"Do not rely on the response predicted at {', '.join(weak[:12])}: R² is below 0.5."
        verdicts.append(Verdict(level="warning", text=text))
    if poor := int((_mean(errors["response"][DEFAULT][2], 1)[valid] < 0.5).sum()):
        text = f"The response is poorly predicted (R² below 0.5) in {poor} of the test events: see their table."
        verdicts.append(Verdict(level="warning", text=text))
    arrays = {
        f"histories.{index}": Block.of(np.array(parts, np.float32))
        for index, parts in enumerate(zip(true, responses, learned.virtual[DEFAULT], strict=True))
    }
    tables["channels"] = Table(
        title="Channels", columns=(Column.text("name", data.channels), Column.text("unit", data.units)), printed=False
    )
    headlines.append(Value(name="step_s", value=data.step, unit="s"))
    at = names.index(shown(settings, names))
    result = Result(
        headlines=tuple(headlines), verdicts=tuple(verdicts), method=_method(learned), tables=tables, arrays=arrays
    )
    result = result.joined(_histories(data, learned, names[at], arrays[f"histories.{at}"].load()))
    for group in ("earthquakes", "sines"):
        if group in groups:
            result = result.joined(_skill(data, learned, group, np.flatnonzero(groups[group])))
    return result


def _histories(data: Data, learned: Learned, event: str, parts: np.ndarray) -> Result:
    labels, columns = ("actual", "from the ground", "from neighbours"), []
    for label, part in zip(labels, parts, strict=True):
        columns += [Column.of(f"{n} {label}", u, v) for n, u, v in zip(data.channels, data.units, part.T, strict=True)]
    time = Column.of("time", "s", data.step * np.arange(parts.shape[1]), 6)
    tables = {"histories": Table(title=f"Histories: {event}", columns=(time, *columns), printed=False)}
    known, figures = np.isfinite(parts).all(axis=1), []
    failed = np.flatnonzero(~known[0]).tolist()
    for channel in list(dict.fromkeys(failed[:2] + learned.points[:: max(len(learned.points) - 1, 1)]))[:2]:
        name, unit = data.channels[channel], data.units[channel]
        drawn = [label for label, ok in zip(labels, known[:, channel], strict=True) if ok]
        curves = [Curve(table="histories", x="time", y=f"{name} {label}", label=label) for label in drawn]
        figures.append(_figure(f"{name}: {event}", "Histories", ("Time", "s"), ("Response", unit), curves))
    alike = [c for c in learned.points if known[0, c] and data.units[c] == data.units[learned.points[0]]]
    if alike:
        values, unit = parts[:, :, alike].reshape(3, -1), data.units[alike[0]]
        values = values[:, :: values.shape[1] // 1500 + 1]
        pairs = tuple(Column.of(label, unit, one) for label, one in zip(labels, values, strict=True))
        tables["agreement"] = Table(title=f"Predicted against actual: {event}", columns=pairs, printed=False)
        drawn = [label for label, one in zip(labels[1:], values[1:], strict=True) if np.isfinite(one).all()]
        curves = [Curve(table="agreement", x="actual", y=label, label=label, style="points") for label in drawn]
        figures.append(_figure(tables["agreement"].title, "Agreement", ("Actual", unit), ("Predicted", unit), curves))
    return Result(tables=tables, figures=tuple(figures))


def _skill(data: Data, learned: Learned, group: str, events: np.ndarray) -> Result:
    """R2 of all samples up to each horizon."""
    columns, key, counts = [], f"skill_{group}", np.arange(1, AHEAD + 1)
    for method, guesses in learned.forecast.items():
        skills = []
        for index in events:
            true = learned.futures[index]
            sums = (true, true**2, (guesses[index] - true) ** 2)
            mean, square, error = (one.mean(0).cumsum(1) / counts for one in sums)
            skills.append(1 - error / np.where(square > mean**2, square - mean**2, np.nan))
        columns.append(Column.of(method, "", _mean(np.array(skills), (0, 1))))
    title = f"Forecast skill up to each horizon: {group}"
    table = Table(title=title, columns=(Column.of("horizon", "s", data.step * counts), *columns), printed=False)
    curves = [Curve(table=key, x="horizon", y=c.name, label=c.name) for c in columns if np.isfinite(c.values).all()]
    figures = (_figure(title, "Forecast", ("Horizon", "s"), ("R²", ""), curves),) if curves else ()
    return Result(tables={key: table}, figures=figures)


def _method(learned: Learned) -> tuple[str, ...]:
    return (
        "Whole events are used for training, validation or the test. Every choice is made on the validation events. "
        f"Ground motion over {RANGE_FACTOR} times the strongest learned is beyond range and in no headline figure.",
        "Response: an average of linear filters, some of them fed also by a learned yielding oscillator "
        f"({learned.oscillator_hz:.3g} Hz) or by a term for softening, and some fitted to events of similar amplitude. "
        "The linear baseline is a causal filter; persistence is a multiple of the ground motion.",
        "Virtual sensor: each channel in turn is rebuilt by a two-sided filter on the others and the ground. The "
        "linear baseline uses the same instant alone; persistence is a multiple of the most similar channel.",
        f"Forecast: the {AHEAD} samples after the last {PAST}, every {STRIDE} samples, at up to six points, without "
        "the coming ground motion. The default blends the linear baseline with an autoregression fitted to each "
        "window. The seismic paper's R² of 0.9446 is from other data and cannot be compared.",
    )
