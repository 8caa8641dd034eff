"""A surrogate's prediction beside the simulated or measured response: histories, spectra and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railapp.analyses.crossing_result import history_figure, spectrum_figure, spectrum_table
from railapp.analyses.surrogate.dataset import Output, Run
from railapp.learning.metrics import score
from railapp.model.sensor import MEASURES
from railapp.results import Column, Curve, Result, Table, Value, Verdict
from railapp.units import factor, pretty

WEAK_PEARSON, WEAK_APVE_PERCENT = 0.9, 20.0
_METRICS = (
    "Pearson r", "APVE [%]", "R²", "MAE [{}]", "MSE [({})²]", "RMSE [{}]",
    "Weighted R²", "WMAE [{}]", "WMSE [({})²]", "WRMSE [{}]",
)  # fmt: skip
_PLOTS_IN_A_TAB = 3


def title_of(run: Run) -> str:
    speed = f"{run.speed_kmh:.4g}" + (f" to {run.exit_speed_kmh:g}" if run.exit_speed_kmh else "")
    return f"{run.train.name} at {speed} km/h"


def keys_of(outputs: Sequence[Output]) -> list[str]:
    """Names for summary.json and CSV files: the quantity, numbered from its second channel on."""
    kinds = [output.quantity for output in outputs]
    return [f"{kind}_{n + 1}" if (n := kinds[:index].count(kind)) else kind for index, kind in enumerate(kinds)]


@dataclass(frozen=True)
class Shown:
    """One passage. Arrays are [sample, output]."""

    run: Run
    outputs: Sequence[Output]
    predicted: np.ndarray
    true: np.ndarray | None
    source: str  # of `true`: simulated or measured
    label: str = "predicted"  # or extrapolated; or fitted, for a passage that was learned from
    half_widths: np.ndarray | None = None

    def _curves(self, table: str, x: str, name: str, band: bool = False) -> list[Curve]:
        edges = (f"{name} {self.label}, low", f"{name} {self.label}, high") if band else None
        curves = [Curve(table=table, x=x, y=f"{name} {self.source}", label=self.source)] * (self.true is not None)
        return [*curves, Curve(table=table, x=x, y=f"{name} {self.label}", label=self.label, band=edges)]

    def _tab(self, group: str, index: int) -> str:
        return f"{group} {index // _PLOTS_IN_A_TAB + 1}" if len(self.outputs) > _PLOTS_IN_A_TAB else group

    def _signals(self) -> list[Column]:
        sources = [(self.source, self.true), (self.label, self.predicted)]
        return [
            Column.of(f"{name} {source}", MEASURES[quantity].unit, values[:, index])
            for index, (name, quantity) in enumerate(self.outputs)
            for source, values in sources
            if values is not None
        ]

    def histories(self, group: str) -> Result:
        time = np.arange(len(self.predicted)) / self.run.sampling_hz - self.run.entry_s
        columns, figures = [Column.of("time", "s", time, digits=7), *self._signals()], []
        for index, (name, quantity) in enumerate(self.outputs):
            if self.half_widths is not None:
                for edge, sign in (("low", -1), ("high", 1)):
                    values = self.predicted[:, index] + sign * self.half_widths[:, index]
                    columns.append(Column.of(f"{name} {self.label}, {edge}", MEASURES[quantity].unit, values))
            curves = self._curves("histories", "time", name, self.half_widths is not None)
            title = f"{titled(name, quantity)}, {title_of(self.run)}"
            figures.append(history_figure(title, self._tab(group, index), quantity, curves))
        table = Table(title=f"Histories, {title_of(self.run)}", columns=tuple(columns), printed=False)
        return Result(tables={"histories": table}, figures=tuple(figures))

    def spectra(self) -> Result:
        shown = {measure.unit: measure.shown_in for measure in MEASURES.values()} | {"m": "m"}
        signals = [Column.of(s.name, shown[s.unit], s.values * factor(s.unit, shown[s.unit])) for s in self._signals()]
        figures = [
            spectrum_figure(
                f"{titled(name, quantity)} spectrum", quantity, self._curves("spectrum", "frequency", name)
            ).model_copy(update={"group": self._tab("Spectra", index)})
            for index, (name, quantity) in enumerate(self.outputs)
        ]
        return Result(tables={"spectrum": spectrum_table(signals, self.run.sampling_hz)}, figures=tuple(figures))

    def scores(self, network: str, linear: np.ndarray) -> Result:
        assert self.true is not None
        headlines, verdicts, tables = list[Value](), list[Verdict](), {}
        fitted = self.label == "fitted"
        for index, (key, output) in enumerate(zip(keys_of(self.outputs), self.outputs, strict=True)):
            name, (unit, shown_in, _) = titled(*output), MEASURES[output.quantity]
            scale, key = factor(unit, shown_in), "fitted_" * fitted + key
            ours, baseline = (score(scale * v[:, index], scale * self.true[:, index]) for v in (self.predicted, linear))
            headlines += [
                Value(name=f"{key}_pearson", label=f"{name} r{', fitted' * fitted}", value=ours.pearson, digits=6),
                Value(
                    name=f"{key}_apve_percent",
                    label=f"{name} peak error{', fitted' * fitted}",
                    value=ours.apve_percent,
                    unit="%",
                    digits=3,
                ),
                Value(name=f"linear_{key}_pearson", value=baseline.pearson),
                Value(name=f"linear_{key}_apve_percent", value=baseline.apve_percent),
            ]
            if not (ours.pearson >= WEAK_PEARSON and ours.apve_percent <= WEAK_APVE_PERCENT):
                text = (
                    f"Do not rely on the predicted {output.name}: it misses r ≥ {WEAK_PEARSON} "
                    f"or a peak error within {WEAK_APVE_PERCENT:g} % on this passage."
                )
                verdicts.append(Verdict(level="warning", text=text))
            tables[f"{key}_scores"] = Table(
                title=f"{name} scores on {self.source} data, {title_of(self.run)}",
                columns=(
                    Column.text("metric", [metric.format(pretty(shown_in)) for metric in _METRICS]),
                    Column.of(network if self.label == "predicted" else f"{network}, {self.label}", "", ours, digits=5),
                    Column.of("linear baseline", "", baseline, digits=5),
                ),
            )
        return Result(headlines=tuple(headlines), verdicts=tuple(verdicts), tables=tables)


def titled(name: str, quantity: str) -> str:
    return name.capitalize() if name == quantity else name


def extrapolation(beyond: list[str]) -> Result:
    text = f"Extrapolated, so not a valid prediction: {'; '.join(beyond)}."
    return Result(verdicts=(Verdict(level="warning", text=text),) * bool(beyond))
