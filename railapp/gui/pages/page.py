"""What every page has: a title, a narrow column of settings, and the rest."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from railapp.errors import InputError
from railapp.gui.drawing import Drawing, Scene
from railapp.gui.files import Files
from railapp.gui.jobs import Job
from railapp.gui.result_view import ResultView
from railapp.gui.widgets import SETTINGS_WIDTH, Item, boxed, column, label, row
from railapp.gui.workbench import Workbench
from railapp.model import Train
from railapp.results import Result


class Page(QWidget):
    """`refresh` shows the document. It runs on each change while the page is in view."""

    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__()
        self.bench, self.files, self.document = bench, files, bench.document
        for signal in (self.document.changed, bench.jobs.changed, files.changed):
            signal.connect(self._refresh_in_view)

    def lay_out(self, title: str, settings: list[Item], main: QWidget | QLayout, grow: Item = None) -> None:
        side = boxed(column(label(title, "title"), *settings, grow=grow))
        side.setFixedWidth(SETTINGS_WIDTH)
        layout = row(side, main, grow=main)
        layout.setContentsMargins(14, 10, 12, 8)
        self.setLayout(layout)

    def refresh(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        """What F5 does on this page."""

    def _refresh_in_view(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()


class ModelPage(Page):
    """A page with the drawing, which follows every edit and on which sensors can be dragged."""

    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files)
        self.drawing = Drawing()
        self.drawing.sensor_moved.connect(self._move_sensor)
        self._previewed: object = self

    def draw(self, train: Train | None = None) -> None:
        """Draw the whole of `train`, or else the crossing's train where it fits."""
        study, crossing = self.document.study, None
        with suppress(InputError):
            crossing = study.train(study.crossing.train) if study.crossing and not train else None
        self.drawing.show_scene(Scene(study.bridge, study.sensors, train or crossing, whole_train=train is not None))

    @cached_property
    def view(self) -> ResultView:
        return ResultView(self.bench)

    def preview(self, inputs: object, work: Callable[[], Result | None]) -> None:
        """Compute something for `view` in the background, if its `inputs` have changed."""

        def wanted() -> bool:
            return inputs == self._previewed

        def failed(error: Exception) -> None:
            if not isinstance(error, InputError):
                self.bench.report(error)
            elif wanted():
                self.view.show_result(None, str(error))

        if not wanted():
            self._previewed = inputs
            job = Job(
                "Preview",
                lambda _: work() if wanted() else None,
                lambda result: self.view.show_result(result) if wanted() else None,
                failed,
            )
            self.bench.previews.start(job)

    def _move_sensor(self, index: int, position: float) -> None:
        sensors = list(self.document.study.sensors)
        sensors[index] = sensors[index].changed(position_m=position)
        self.document.edit(sensors=sensors)
