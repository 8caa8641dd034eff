"""A result's table on screen: it sorts, and copies into a spreadsheet."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QLocale, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from railapp.gui import dialogs
from railapp.readers.numbers import looks_numeric
from railapp.report.csv_files import inert
from railapp.results import Table

MAX_COPIED_CELLS = 2_000_000
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


def cell_text(value: object) -> str:
    """A cell for a spreadsheet: numbers in full and with the user's decimal mark, text never as a formula."""
    if isinstance(value, float):
        return f"{value:.10g}".replace(".", QLocale.system().decimalPoint())
    text = "" if value is None else str(value)
    return text if looks_numeric(text) else inert(text)


def allow_copy(view: QTableView) -> None:
    """Copy takes the selected cells; with headings, if they are all selected."""

    def copy() -> None:
        model, selection = view.model(), view.selectionModel().selection()
        ranges = [selection.at(index) for index in range(selection.count())]
        rows = sorted({row for part in ranges for row in range(part.top(), part.bottom() + 1)})
        columns = sorted({column for part in ranges for column in range(part.left(), part.right() + 1)})
        if len(rows) * len(columns) > MAX_COPIED_CELLS:
            dialogs.tell(view, f"At most {MAX_COPIED_CELLS:,} cells can be copied. Export the tables as CSV instead.")
            return
        if isinstance(model, TableModel):
            lines = model.cells(rows, columns)
            if len(rows) == model.rowCount():
                lines.insert(0, [model.headerData(column, Qt.Orientation.Horizontal) for column in columns])
        else:
            lines = [[model.index(row, column).data() for column in columns] for row in rows]
        QApplication.clipboard().setText("".join("\t".join(map(cell_text, line)) + "\n" for line in lines))

    action = QAction("Copy", view, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
    action.setShortcut(QKeySequence.StandardKey.Copy)
    action.triggered.connect(copy)
    everything = QAction("Select all", view)
    everything.triggered.connect(view.selectAll)
    view.addActions([action, everything])
    view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.set_table(None)

    def set_table(self, table: Table | None) -> None:
        self.beginResetModel()
        self._columns = table.columns if table else ()
        self._values = [column.values for column in self._columns]
        self._order = np.arange(len(table) if table else 0)
        self.endResetModel()

    def cells(self, rows: list[int], columns: list[int]) -> list[Any]:
        return list(zip(*(self._values[column][self._order[rows]].tolist() for column in columns), strict=True))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            return self._columns[index.column()].shown(self._values[index.column()][self._order[index.row()]])
        if role == _Role.TextAlignmentRole and self._columns[index.column()].numbers is not None:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        wanted = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._columns[section].label if wanted and section < len(self._columns) else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._columns):
            self.beginResetModel()
            direction = 1 if order == Qt.SortOrder.AscendingOrder else -1
            self._order = np.argsort(self._values[column], kind="stable")[::direction]
            self.endResetModel()


class TableView(QTableView):
    def __init__(self) -> None:
        super().__init__(sortingEnabled=True, showGrid=False)
        self.setAlternatingRowColors(True)
        self._model = TableModel()
        self.setModel(self._model)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setDefaultSectionSize(140)
        self.horizontalHeader().setHighlightSections(False)
        allow_copy(self)

    def show_table(self, table: Table | None) -> None:
        header, modes = self.horizontalHeader(), QHeaderView.ResizeMode
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._model.set_table(table)
        header.setSectionResizeMode(modes.Stretch if self._model.columnCount() <= 6 else modes.Interactive)
        if table and table.printed and len(table.columns) > 6:
            header.setResizeContentsPrecision(10)
            self.resizeColumnsToContents()
        else:
            header.setDefaultSectionSize(140)
