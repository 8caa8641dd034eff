"""Small widgets and layouts that the pages share."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

SETTINGS_WIDTH = 330
STRETCH = None
Item = QWidget | QLayout | None


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """A label that shows its text as text, whatever markup it holds."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def say(widget: QLabel, text: str) -> None:
    """Show a message, or hide the label when there is none."""
    widget.setText(text)
    widget.setVisible(bool(text))


def restyle(widget: QWidget, name: str, value: object) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def button(text: str, action: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"))
    widget.setToolTip(tip)
    widget.setProperty("role", role)
    widget.clicked.connect(lambda: action())
    return widget


def _filled(layout: QBoxLayout, items: tuple[Item, ...], grow: Item) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is grow))
        else:
            layout.addWidget(item, int(item is grow))
    return layout


def row(*items: Item, grow: Item = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, grow)


def column(*items: Item, grow: Item = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, grow)


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(*items: Item) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    content = column(*items, STRETCH)
    content.setContentsMargins(0, 0, 6, 0)
    area.setWidget(boxed(content))
    return area


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
