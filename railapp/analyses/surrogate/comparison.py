"""A surrogate's prediction beside the simulator's: histories, spectra and scores."""

import numpy as np

from railapp.analyses.crossing_result import history_figure, spectrum_figure, spectrum_table
from railapp.analyses.surrogate.dataset import OUTPUTS, Run
from railapp.learning.metrics import score
from railapp.model.sensor import MEASURES
from railapp.results import Column, Curve, Result, Table, Value, Verdict
from railapp.units import factor, pretty

WEAK_PEARSON, WEAK_APVE_PERCENT = 0.9, 20.0
_METRICS = (
    "Pearson r", "APVE [%]", "R²", "MAE [{}]", "MSE [({})²]", "RMSE [{}]",
    "Weighted R²", "WMAE [{}]", "WMSE [({})²]", "WRMSE [{}]",
)  # fmt: skip


def title_of(run: Run) -> str:
    speed = f"{run.speed_kmh:g}" + (f" to {run.exit_speed_kmh:g}" if run.exit_speed_kmh else "")
    return f"{run.train.name} at {speed} km/h"


def histories(run: Run, predicted: np.ndarray, simulated: np.ndarray, group: str, label: str = "predicted") -> Result:
    columns = [Column.of("time", "s", np.arange(len(simulated)) / run.sampling_hz, digits=7)]
    figures = []
    for index, quantity in enumerate(OUTPUTS):
        for source, values in (("simulated", simulated), (label, predicted)):
            columns.append(Column.of(f"{quantity} {source}", MEASURES[quantity].unit, values[:, index]))
        curves = _pair("histories", "time", quantity, label)
        figures.append(history_figure(f"{quantity.capitalize()}, {title_of(run)}", group, quantity, curves))
    table = Table(title=f"Histories, {title_of(run)}", columns=tuple(columns), printed=False)
    return Result(tables={"histories": table}, figures=tuple(figures))


def _pair(table: str, x: str, quantity: str, label: str) -> list[Curve]:
    return [Curve(table=table, x=x, y=f"{quantity} {source}", label=source) for source in ("simulated", label)]


def compare(
    run: Run, predicted: np.ndarray, linear: np.ndarray, simulated: np.ndarray, beyond: list[str], group: str
) -> Result:
    """`beyond` lists how the run lies outside the training passages; the prediction is then marked."""
    label = "extrapolated" if beyond else "predicted"
    shown = histories(run, predicted, simulated, group, label)
    tables, figures = dict(shown.tables), list(shown.figures)
    tables["spectrum"] = spectrum_table(list(tables["histories"].columns[1:]), run.sampling_hz)
    headlines, verdicts = list[Value](), list[Verdict]()
    if beyond:
        verdicts.append(Verdict(level="warning", text=f"Extrapolated, so not a valid prediction: {'; '.join(beyond)}."))
    for index, quantity in enumerate(OUTPUTS):
        name, (unit, shown_in, _) = quantity.capitalize(), MEASURES[quantity]
        scale = factor(unit, shown_in)
        ours, baseline = (
            score(scale * values[:, index], scale * simulated[:, index]) for values in (predicted, linear)
        )
        headlines += [
            Value(name=f"{quantity}_pearson", label=f"{name} r", value=ours.pearson, digits=5),
            Value(
                name=f"{quantity}_apve_percent",
                label=f"{name} peak error",
                value=ours.apve_percent,
                unit="%",
                digits=3,
            ),
            Value(name=f"linear_{quantity}_pearson", value=baseline.pearson),
            Value(name=f"linear_{quantity}_apve_percent", value=baseline.apve_percent),
        ]
        if not (ours.pearson >= WEAK_PEARSON and ours.apve_percent <= WEAK_APVE_PERCENT):
            text = (
                f"Do not rely on the predicted {quantity}: it misses r ≥ {WEAK_PEARSON} "
                f"or a peak error within {WEAK_APVE_PERCENT:g} % on this passage."
            )
            verdicts.append(Verdict(level="warning", text=text))
        tables[f"{quantity}_scores"] = Table(
            title=f"{name} scores on simulated data, {title_of(run)}",
            columns=(
                Column.text("metric", [metric.format(pretty(shown_in)) for metric in _METRICS]),
                Column.of("LSTM, extrapolated" if beyond else "LSTM", "", ours, digits=5),
                Column.of("linear baseline", "", baseline, digits=5),
            ),
        )
        figures.append(spectrum_figure(f"{name} spectrum", quantity, _pair("spectrum", "frequency", quantity, label)))
    return Result(headlines=tuple(headlines), verdicts=tuple(verdicts), tables=tables, figures=tuple(figures))
