"""The bridge, its section span by span, and its modes."""

from dataclasses import replace

from PySide6.QtWidgets import QTabWidget

from railapp.analyses.previews import modes_of
from railapp.gui.files import Files
from railapp.gui.forms import Form
from railapp.gui.grids import Grid, Record, columns_of
from railapp.gui.pages.page import ModelPage
from railapp.gui.pages.section import SectionEditor
from railapp.gui.widgets import column, label, scrolling
from railapp.gui.workbench import Workbench
from railapp.model import Bridge, Sensor
from railapp.model.bridge import PER_SPAN, RIGID
from railapp.model.fields import describe

_COLUMNS = ("spans_m", *PER_SPAN)


class BridgePage(ModelPage):
    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files)
        self.form = Form(self.document, "Bridge", Bridge, self._apply, ("section",))
        self.section = SectionEditor(self.document, self._apply)
        fields = [replace(describe(Bridge)[key], several=False, help="") for key in _COLUMNS]
        self.spans = Grid(self.document, "Spans", fields, self._apply_spans, lambda records: records[-1])
        self.spans.setFixedHeight(178)
        hint = label("Put semicolons between values for several spans or supports, as in 20; 25; 20.", "faint")
        self.side = side = QTabWidget(documentMode=True)
        side.addTab(scrolling(self.form, hint), "Beam")
        side.addTab(scrolling(self.section), "From a section")
        self.lay_out("Bridge", [side], column(self.drawing, self.spans, self.view, grow=self.view), grow=side)
        self.view.empty.setText("The frequencies and mode shapes appear here.")

    def refresh(self) -> None:
        bridge = self.document.study.bridge
        self.form.show_spec(bridge)
        self.section.refresh()
        self.draw()
        self.spans.setVisible(bridge is not None and len(bridge.spans_m) > 1)
        if bridge:
            rows = zip(bridge.spans_m, *map(bridge.each, PER_SPAN), strict=True)
            self.spans.show_records([{k: v for k, v in zip(_COLUMNS, row, strict=True) if v != RIGID} for row in rows])
        self.preview(bridge, lambda: modes_of(bridge) if bridge else None)

    def _apply(self, bridge: Bridge) -> None:
        """The first bridge gets a pair of sensors, so that a crossing can run at once. They stay at midspan."""
        study = self.document.study
        sensors = study.sensors or (() if study.bridge else _at_midspan(bridge))
        if study.bridge:
            moved = dict(zip(_at_midspan(study.bridge), _at_midspan(bridge), strict=True))
            sensors = tuple(moved.get(sensor, sensor) for sensor in sensors)
        self.document.edit(bridge=bridge, sensors=sensors)

    def _apply_spans(self, records: list[Record]) -> None:
        bridge = self.document.study.bridge
        assert bridge is not None
        sheared = any("shear_stiffness_N" in record for record in records)
        columns = columns_of(records, _COLUMNS if sheared else _COLUMNS[:-1])
        shared = {key: values[:1] for key, values in columns.items() if key in PER_SPAN and len(set(values)) == 1}
        self._apply(bridge.changed(**{"shear_stiffness_N": None, **columns, **shared}))


def _at_midspan(bridge: Bridge) -> tuple[Sensor, ...]:
    return (
        Sensor(name="mid_disp", quantity="displacement", position_m=bridge.widest_midspan_m),
        Sensor(name="mid_acc", quantity="acceleration", position_m=bridge.widest_midspan_m),
    )
