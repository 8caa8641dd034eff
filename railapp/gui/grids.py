"""An editable table that exchanges cells with a spreadsheet."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from railapp.errors import InputError, located
from railapp.gui.document import Document
from railapp.gui.entries import Editor, from_text, in_words, to_text
from railapp.gui.forms import Choice
from railapp.gui.tables import allow_copy
from railapp.gui.widgets import STRETCH, button, column, row
from railapp.model.fields import Described
from railapp.units import pretty

MAX_ROWS = 2000
Record = dict[str, Any]


class _Choices(QStyledItemDelegate):
    def __init__(self, choices: tuple[str, ...], parent: QWidget) -> None:
        super().__init__(parent)
        self._choices = choices

    def createEditor(
        self, parent: QWidget, _: QStyleOptionViewItem, __: QModelIndex | QPersistentModelIndex
    ) -> QWidget:
        choice = Choice(self._choices)
        choice.setParent(parent)
        choice.activated.connect(lambda: self.commitData.emit(choice))
        return choice


class Grid(Editor):
    """A row for each record and a column for each field. `apply` gets the records after every change."""

    def __init__(
        self,
        document: Document,
        title: str,
        fields: Sequence[Described],
        apply: Callable[[list[Record]], object],
        new_record: Callable[[list[Record]], Record],
    ) -> None:
        super().__init__(document, title)
        self._fields, self._apply, self._new_record = list(fields), apply, new_record
        self._records: list[Record] = []
        self._typed = False
        self.on_headed_paste: Callable[[str], object] | None = None
        self.table = table = QTableWidget(0, len(fields))
        header = table.horizontalHeader()
        for index, field in enumerate(fields):
            caption = "\n".join(filter(None, (field.label, field.unit and f"[{pretty(field.unit)}]")))
            item = QTableWidgetItem(caption)
            item.setToolTip(f"<p>{escape(field.help)}</p>" if field.help else "")
            table.setHorizontalHeaderItem(index, item)
            header.resizeSection(index, max(header.sectionSizeHint(index), 120 if field.kind is str else 70))
            if field.choices:
                table.setItemDelegateForColumn(index, _Choices(field.choices, table))
        if len(fields) <= 6:
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
        table.itemChanged.connect(self._commit)
        allow_copy(table)
        for keys, action in (
            (QKeySequence.StandardKey.Paste, self.paste),
            (QKeySequence.StandardKey.Delete, self._blank),
        ):
            QShortcut(keys, table, action, context=Qt.ShortcutContext.WidgetShortcut)
        self.add_button = button("Add row", self.add)
        self.remove_button = button("Remove selected rows", self.remove)
        self.setLayout(column(table, self.problem, row(self.add_button, self.remove_button, STRETCH), grow=table))

    def set_read_only(self, read_only: bool) -> None:
        triggers = QTableWidget.EditTrigger
        editing = triggers.DoubleClicked | triggers.AnyKeyPressed | triggers.EditKeyPressed | triggers.SelectedClicked
        self.table.setEditTriggers(triggers.NoEditTriggers if read_only else editing)
        self.add_button.setHidden(read_only)
        self.remove_button.setHidden(read_only)

    def show_records(self, records: list[Record]) -> None:
        if self.pending or (records == self._records and not self._typed):
            return
        self._records, self._typed = records, False
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(records))
        self._put([[to_text(field, record.get(field.key)) for field in self._fields] for record in records], 0, 0)

    def _put(self, cells: list[list[str]], top: int, left: int) -> None:
        with QSignalBlocker(self.table):
            self.table.setRowCount(max(self.table.rowCount(), top + len(cells)))
            for r, texts in enumerate(cells, start=top):
                for c, text in enumerate(texts, start=left):
                    if (item := self.table.item(r, c)) is None:
                        self.table.setItem(r, c, item := QTableWidgetItem())
                        side = (
                            Qt.AlignmentFlag.AlignLeft if self._fields[c].kind is str else Qt.AlignmentFlag.AlignRight
                        )
                        item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
                    item.setText(text)

    def add(self) -> None:
        record = self._new_record(self._records)
        self._put([[to_text(field, record.get(field.key)) for field in self._fields]], self.table.rowCount(), 0)
        self._commit()
        self.table.setCurrentCell(self.table.rowCount() - 1, 0)

    def remove(self) -> None:
        for index in sorted({cell.row() for cell in self.table.selectedIndexes()}, reverse=True):
            self.table.removeRow(index)
        self._commit()

    def _blank(self) -> None:
        if not self.add_button.isHidden():
            for cell in self.table.selectedIndexes():
                self._put([[""]], cell.row(), cell.column())
            self._commit()

    def paste(self) -> None:
        """Cells from a spreadsheet go in at the selection, in the units of the headings."""
        text = QApplication.clipboard().text()
        cells = [line.split("\t") for line in text.splitlines()]
        if not text.strip() or self.add_button.isHidden():
            return
        selected = self.table.selectedIndexes()
        top, left = (
            min((c.row() for c in selected), default=0),
            min((c.column() for c in selected), default=0),
        )
        if self.on_headed_paste and len(cells) > 1 and re.search(r"[^\W\d_eE]", text):
            self.on_headed_paste(text)
        elif top + len(cells) > MAX_ROWS or left + max(map(len, cells)) > len(self._fields):
            self.problem.setText("The pasted cells do not fit here: check the selection and the columns.")
            self.problem.show()
        else:
            if len(selected) == self.table.rowCount() * len(self._fields) and len(cells[0]) == len(self._fields):
                self.table.setRowCount(0)  # all was selected, so all is replaced
            self._put(cells, top, left)
            self._commit()

    def _commit(self) -> None:
        self._typed = True
        self.attempt(self._send)

    def _send(self) -> None:
        columns, records = range(len(self._fields)), []
        rows = [
            [item.text().strip() if (item := self.table.item(r, c)) else "" for c in columns]
            for r in range(self.table.rowCount())
        ]
        for number, texts in enumerate(rows, start=1):
            with located(f"Row {number}"):
                entries = zip(self._fields, texts, strict=True)
                records.append({field.key: from_text(field, text) for field, text in entries if text})
        try:
            self._apply([record for record in records if record])
        except InputError as error:
            message = re.sub(r"^(\w+)\[(\d+)\]\.?", self._row_named, str(error)).replace(": : ", ": ")
            place, _, cause = message.partition(": ") if message.startswith("Row") else ("", "", message)
            cause = in_words(cause, {field.key: field for field in self._fields})
            raise InputError(f"{place}: {cause}".removeprefix(": ")) from None

    def _row_named(self, match: re.Match[str]) -> str:
        """`sensors[2].name` and `loads_N[2]` both mean row 2."""
        own_column = any(field.key == match[1] for field in self._fields)
        return f"Row {match[2]}: {match[1] if own_column else ''}"


def columns_of(records: list[Record], keys: Sequence[str]) -> dict[str, list[Any]]:
    """Records as a list for each key, for a model that keeps its table by columns."""
    for number, record in enumerate(records, start=1):
        if missing := next((key for key in keys if key not in record), None):
            raise InputError(f"Row {number}: {missing}: is required")
    return {key: [record[key] for record in records] for key in keys}
