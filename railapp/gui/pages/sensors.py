"""The sensors."""

from itertools import count

from railapp.gui.files import Files
from railapp.gui.grids import Grid, Record
from railapp.gui.pages.page import ModelPage
from railapp.gui.widgets import column, label
from railapp.gui.workbench import Workbench
from railapp.model import Sensor
from railapp.model.fields import describe


class SensorsPage(ModelPage):
    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files)
        fields = list(describe(Sensor).values())
        self.grid = Grid(self.document, "Sensors", fields, lambda rows: self.document.edit(sensors=rows), self._new)
        hint = label(
            "Drag a sensor on the drawing, type its position, or paste rows from a spreadsheet. "
            "A strain gauge needs its distance below the neutral axis.",
            "faint",
        )
        layout = column(label("Sensors", "title"), self.drawing, hint, self.grid, grow=self.grid)
        layout.setContentsMargins(14, 10, 12, 8)
        self.setLayout(layout)

    def refresh(self) -> None:
        self.grid.show_records([dict(sensor) for sensor in self.document.study.sensors])
        self.draw()

    def _new(self, records: list[Record]) -> Record:
        bridge, taken = self.document.study.bridge, {record["name"].casefold() for record in records}
        name = next(name for number in count(len(records) + 1) if (name := f"sensor_{number}") not in taken)
        return {
            "name": name,
            "quantity": "displacement",
            "position_m": bridge.widest_midspan_m if bridge else 0.0,
        }
