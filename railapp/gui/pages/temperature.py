"""The temperature workspace: the results, the layers and the forecast."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QApplication, QStackedWidget, QTabBar

from railapp.analyses.temperature.settings import CRTS_II, Day, Layer, TemperatureSettings
from railapp.errors import located
from railapp.gui import dialogs
from railapp.gui.files import Files
from railapp.gui.grids import Grid, Record
from railapp.gui.importing import import_record
from railapp.gui.jobs import Job
from railapp.gui.pages.record_buttons import RecordButtons
from railapp.gui.pages.workspace import Workspace
from railapp.gui.widgets import STRETCH, boxed, button, column, label, row
from railapp.gui.workbench import Workbench
from railapp.model.fields import Spec, describe
from railapp.readers.weather import parse_weather, read_weather
from railapp.results import Progress, Table

_KINDS = dialogs.TABLES.replace("Tables (", "Weather (*.epw ")


class WeatherButtons(RecordButtons):
    def __init__(self, bench: Workbench, starter: Spec) -> None:
        tip = describe(TemperatureSettings)["weather"].help
        super().__init__(bench, "temperature", "weather", "weather", starter, tip)

    def _choose(self) -> None:
        if path := dialogs.file_to_open(self, "Import weather", _KINDS):
            self.import_file(path)

    def import_file(self, path: Path | str) -> None:
        """A file, or pasted text."""
        name = " ".join(path.name.split())[-200:] if isinstance(path, Path) else "Pasted weather"

        def work(_: Progress) -> Table:
            with located(name):
                return read_weather(path, name) if isinstance(path, Path) else parse_weather(path, name)

        self._bench.jobs.start(Job("Importing", work, self._use))


class TemperaturePage(Workspace):
    hidden = ("weather", "layers", "forecast")

    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files, "temperature")
        self.weather, self._source = WeatherButtons(bench, self._starter), label()
        self.paste_button = button(
            "Paste weather",
            lambda: self.weather.import_file(QApplication.clipboard().text()),
            tip="Cells headed date, maximum [C], minimum [C] and sunny; or date, air [C] and sun [W/m2]",
        )
        self.record_button = button("Import record…", lambda: import_record(bench, None, self.use_record))
        controls = column(self.weather, row(self.paste_button, self.record_button, STRETCH), self._source)
        self.form.append(boxed(controls), first=True)
        self.layers = Grid(
            self.document,
            "Layers",
            list(describe(Layer).values()),
            lambda rows: self._change(layers=rows),
            lambda rows: dict(Layer(name=f"layer {len(rows) + 1}", thickness_m=0.1)),
        )
        self.forecast = Grid(
            self.document,
            "Forecast",
            list(describe(Day).values()),
            lambda rows: self._change(forecast=rows),
            self._next_day,
        )
        self.preset_button = button("Back to CRTS II", lambda: self._change(layers=CRTS_II))
        hint = label("From the slab downwards. The preset holds typical values.", "faint")
        layers = row(hint, self.preset_button, grow=hint)
        days = label("Type or paste a row for each day. The outlook names the hours at risk.", "faint")
        self.tabs, panes = QTabBar(expanding=False), QStackedWidget()
        for title in ("Results", "Layers", "Forecast"):
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(panes.setCurrentIndex)
        self.layout().replaceWidget(self.view, boxed(column(self.tabs, panes, grow=panes)))  # type: ignore[union-attr]
        panes.addWidget(self.view)
        panes.addWidget(boxed(column(layers, self.layers, grow=self.layers)))
        panes.addWidget(boxed(column(days, self.forecast, grow=self.forecast)))

    @property
    def _settings(self) -> TemperatureSettings:
        return self.document.study.temperature or self._starter

    def _change(self, **values: Any) -> None:
        self._apply(self._settings.changed(**values))

    def _next_day(self, rows: list[Record]) -> Record:
        if not rows:
            return {"date": date.today().isoformat(), "maximum_c": 30.0, "minimum_c": 20.0, "sky": "sunny"}
        return rows[-1] | {"date": (date.fromisoformat(rows[-1]["date"]) + timedelta(1)).isoformat()}

    def use_record(self, name: str) -> None:
        self._change(records=(name,), record_start=None)

    def import_file(self, path: Path) -> None:
        self.weather.import_file(path)

    def run(self, resume: bool = True) -> None:
        self.tabs.setCurrentIndex(0)
        super().run(resume)

    def refresh(self) -> None:
        super().refresh()
        settings = self._settings
        dates = getattr(self.document.study.records.get(settings.weather or ""), "columns", None)
        span = f", {dates[0].texts[0][:10]} to {dates[0].texts[-1][:10]}" if dates and dates[0].texts else ""
        self._source.setText(
            f"Weather: {settings.weather or ('generated' if settings.generated_days else 'none')}{span}"
        )
        self.layers.show_records([dict(layer) for layer in settings.layers])
        self.forecast.show_records([dict(day) for day in settings.forecast])
        if not (settings.weather or settings.generated_days or settings.forecast):
            self.view.empty.setText("Import or paste weather, or type it under Forecast. Then press Predict (F5).")
