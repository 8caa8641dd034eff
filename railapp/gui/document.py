"""The open project, with its undo history."""

from collections import deque

from PySide6.QtCore import QObject, Signal

from railapp.project import Project
from railapp.results import Block
from railapp.study import Study

_UNDO_STEPS = 500


class Document(QObject):
    """Undo covers the study. Results are not undone: they are up to date again once their inputs are back."""

    changed = Signal()
    replaced = Signal()  # another project, or an undo: whatever is half typed no longer applies

    def __init__(self) -> None:
        super().__init__()
        self.project = self.saved = Project()
        self.problems: dict[QObject, str] = {}  # entries that are typed but not valid, by their editor
        self._undo, self._redo = deque[Study](maxlen=_UNDO_STEPS), list[Study]()

    @property
    def study(self) -> Study:
        return self.project.study

    @property
    def modified(self) -> bool:
        return self.project is not self.saved and self.project != self.saved

    @property
    def can_undo(self) -> bool:
        return bool(self._undo or self.problems)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def reset(self, project: Project, saved: bool = True) -> None:
        self._undo.clear()
        self._redo.clear()
        self.saved = project if saved else Project()
        self._replace(project)

    def update(self, project: Project) -> None:
        if project.study != self.study:
            self._undo.append(self.study)
            self._redo.clear()
        self.project = project
        self.changed.emit()

    def edit(self, **sections: object) -> None:
        """Replace sections of the study, as one step to undo."""
        study = self.study.changed(**sections)
        if study != self.study:
            self.update(self.project.with_study(study))

    def undo(self) -> None:
        if self.problems:
            self._replace(self.project)
        elif self._undo:
            self._redo.append(self.study)
            self._replace(self.project.with_study(self._undo.pop()))

    def redo(self) -> None:
        if self._redo:
            self._undo.append(self.study)
            self._replace(self.project.with_study(self._redo.pop()))

    def remembered_blocks(self) -> set[Block]:
        """Imported data that an undo or a redo would bring back."""
        tables = (table for study in (*self._undo, *self._redo) for table in study.records.values())
        return {column.numbers for table in tables for column in table.columns if column.numbers is not None}

    def _replace(self, project: Project) -> None:
        self.project = project
        self.problems.clear()
        self.replaced.emit()
        self.changed.emit()
