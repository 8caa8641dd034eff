"""The title block, what the report will hold, and the exports."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QGridLayout

from railapp.gui.files import Files
from railapp.gui.forms import Form
from railapp.gui.pages.page import Page
from railapp.gui.widgets import STRETCH, button, column, label, restyle, row, scrolling
from railapp.gui.workbench import Workbench
from railapp.study import ANALYSES, TitleBlock

_STATES = {
    "current": ("Up to date: in the report", "pass"),
    "outdated": ("Out of date: left out until it runs again", "warning"),
    "missing": ("Not run", "faint"),
}


class ReportPage(Page):
    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files)
        self.form = Form(self.document, "Title block", TitleBlock, lambda block: self.document.edit(project=block))
        self._states, contents = {name: label() for name in ANALYSES}, QGridLayout()
        for index, (name, state) in enumerate(self._states.items()):
            contents.addWidget(label(ANALYSES[name].title), index, 0)
            contents.addWidget(state, index, 1)
        contents.setColumnMinimumWidth(0, 130)
        contents.setColumnStretch(1, 1)
        self.update_button = button("Bring all up to date", self.run, tip="F5")
        self.pdf_button = button("Export PDF report…", files.export_pdf, "primary")
        self.csv_button = button("Export CSV tables…", files.export_tables)
        self._last: Path | None = None
        self._open = button("", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._last))))
        files.exported.connect(self._offer)
        about = (
            "The PDF holds the title block, a summary, the inputs, the method and its assumptions, the plots and the "
            "tables, with the version and a fingerprint of the inputs on every page. The CSV export has a file for "
            "every table and curve."
        )
        main = column(
            label("Contents", "title"),
            contents,
            row(self.update_button, STRETCH),
            label(about, "faint"),
            row(self.pdf_button, self.csv_button, STRETCH),
            row(self._open, STRETCH),
            STRETCH,
        )
        main.setContentsMargins(20, 0, 0, 0)
        main.setSpacing(14)
        side = scrolling(self.form)
        self.lay_out("Title block", [side], main, grow=side)

    def _due(self) -> list[str]:
        return [name for name in self.document.study.analyses if self.document.project.state(name) != "current"]

    def refresh(self) -> None:
        project = self.document.project
        self.form.show_spec(project.study.project)
        for name, state in self._states.items():
            text, role = _STATES[project.state(name)]
            state.setText(text)
            restyle(state, "role", role)
        self.update_button.setEnabled(bool(self._due()) and self.bench.jobs.job is None)
        self._open.setVisible(self._last is not None)

    def run(self) -> None:
        if self.bench.jobs.job is None and self.bench.ready() and self._due():
            self.bench.run(*self._due())

    def _offer(self, path: Path) -> None:
        if path.is_dir() or path.suffix == ".pdf":
            self._last = path
            self._open.setText(f"Open {path.name}".replace("&", "&&"))
            self._refresh_in_view()
