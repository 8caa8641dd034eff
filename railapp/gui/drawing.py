"""The elevation of the bridge with its supports, train and sensors, to scale along the track."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from railapp.gui import theme
from railapp.model import Bridge, Sensor, Train
from railapp.results import CURVE_COLOURS

_MARGIN = 24  # pixels, as are the other sizes here
_DECK_DEPTH = 9
_GRIP = 9
SWING = 12  # of the largest deflection
_CENTRED = Qt.AlignmentFlag.AlignCenter


@dataclass(frozen=True)
class Scene:
    bridge: Bridge | None = None
    sensors: tuple[Sensor, ...] = ()
    train: Train | None = None
    whole_train: bool = False  # zoom out until all of it shows
    lead_m: float | None = None  # where its first axle is; by default near the far end
    deck: tuple[np.ndarray, np.ndarray] | None = None  # positions, and deflections within -1 to 1


class Drawing(QWidget):
    sensor_moved = Signal(int, float)

    def __init__(self, movable: bool = True, height: int = 190) -> None:
        super().__init__()
        self.scene, self._movable = Scene(), movable
        self._behind = self._loads = np.zeros(0)
        self._dragged: tuple[int, float] | None = None
        self._grabbed_at = 0.0
        self.setFixedHeight(height)
        self.setMouseTracking(True)
        self.setAccessibleName("Drawing of the bridge")
        theme.current.changed.connect(self.update)

    def show_scene(self, scene: Scene) -> None:
        if scene.train is not self.scene.train:
            self._behind, self._loads = scene.train.axles() if scene.train else (np.zeros(0), np.zeros(0))
        self.scene = scene
        self.update()

    @property
    def _length(self) -> float:
        return self.scene.bridge.length_m if self.scene.bridge else 0.0

    @property
    def _lead(self) -> float:
        return 0.85 * self._length if self.scene.lead_m is None else self.scene.lead_m

    def _range(self) -> tuple[float, float]:
        """The position at the left margin, and pixels per metre."""
        first, last = -0.18 * self._length, 1.18 * self._length
        if self.scene.whole_train and len(self._behind):
            first, last = min(first, self._lead - self._behind[-1] - 4), max(last, self._lead + 4)
        return first, (self.width() - 2 * _MARGIN) / max(last - first, 1.0)

    def pixel(self, x: float) -> float:
        first, scale = self._range()
        return _MARGIN + (x - first) * scale

    @property
    def _rail(self) -> float:
        return self.height() - (74 if self._movable else 44)

    def _level(self, x: float) -> float:
        deck = self.scene.deck
        return self._rail - (SWING * float(np.interp(x, *deck, left=0, right=0)) if deck else 0.0)

    def markers(self) -> list[QPointF]:
        """Where each sensor is drawn. Those at one place stack downwards."""
        points: list[QPointF] = []
        for index, sensor in enumerate(self.scene.sensors):
            x = self._dragged[1] if self._dragged and self._dragged[0] == index else sensor.position_m
            across = min(self.pixel(x), self.width() - _GRIP)
            taken = {round(point.y()) for point in points if abs(point.x() - across) < 90}
            rows = [round(self._rail + _DECK_DEPTH + 9 + 14 * row) for row in range(3)]
            points.append(QPointF(across, next((y for y in rows if y not in taken), rows[index % 3])))
        return points

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current.colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.line))
            painter.setBrush(QColor(colours.base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setClipRect(self.rect().adjusted(2, 2, -2, -2))
            if self.scene.bridge:
                self._paint_bridge(painter, self.scene.bridge)
            elif not self.scene.whole_train:
                painter.setPen(QColor(colours.faint))
                painter.drawText(self.rect(), _CENTRED, "Enter the spans, stiffness and mass on the Bridge page.")
                return
            if self.scene.train:
                self._paint_train(painter, self.scene.train)
            if self.scene.bridge:
                self._paint_sensors(painter, self.scene.bridge)

    def _paint_bridge(self, painter: QPainter, bridge: Bridge) -> None:
        colours, rail, supports = theme.current.colours, self._rail, bridge.supports_m
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.rail if theme.current.name == "light" else colours.line))
        painter.drawRect(QRectF(0, rail, self.pixel(0) - 2, _DECK_DEPTH))
        painter.drawRect(QRectF(self.pixel(bridge.length_m) + 2, rail, self.width(), _DECK_DEPTH))
        xs, ys = self.scene.deck or (np.array([0, bridge.length_m]), np.zeros(2))
        first, scale = self._range()
        top = [QPointF(x, y) for x, y in zip(_MARGIN + (xs - first) * scale, rail - SWING * ys, strict=True)]
        painter.setBrush(QColor(colours.steel))
        painter.drawPolygon(QPolygonF([*top, *(point + QPointF(0, _DECK_DEPTH) for point in reversed(top))]))

        base, size = rail + _DECK_DEPTH, min(7.0, 0.3 * min(bridge.spans_m) * scale + 1)
        for index, (at, stiffness) in enumerate(zip(supports, bridge.each("support_stiffness_N_per_m"), strict=True)):
            x = self.pixel(at)
            if not bridge.continuous and 0 < index < len(bridge.spans_m):
                painter.setPen(QPen(QColor(colours.base), 2))
                painter.drawLine(QLineF(x, rail - 1, x, base))
            painter.setPen(QPen(QColor(colours.text), 1.2))
            painter.setBrush(QColor(colours.text))
            if np.isinf(stiffness):
                painter.drawPolygon(
                    QPolygonF([QPointF(x, base), QPointF(x - size, base + 11), QPointF(x + size, base + 11)])
                )
            else:
                coils = [
                    QPointF(x + size * 0.7 * side, base + 2.5 * turn)
                    for turn, side in enumerate((0, 1, -1, 1, -1, 1, 0))
                ]
                painter.drawPolyline(QPolygonF(coils))
                painter.drawLine(QLineF(x - size, base + 15, x + size, base + 15))

        painter.setPen(QColor(colours.faint))
        y = self.height() - 11
        for start, length in zip(supports, bridge.spans_m, strict=False):
            left, right, text = self.pixel(start), self.pixel(start + length), f"{length:g} m"
            room = (right - left - painter.fontMetrics().horizontalAdvance(text)) / 2 - 4
            painter.drawLines([QLineF(left, y - 4, left, y + 4), QLineF(right, y - 4, right, y + 4)])
            if room > 0:
                painter.drawLines([QLineF(left, y, left + room, y), QLineF(right - room, y, right, y)])
                painter.drawText(QRectF(left, y - 10, right - left, 20), _CENTRED, text)

    def _paint_train(self, painter: QPainter, train: Train) -> None:
        colours, scale = theme.current.colours, self._range()[1]
        radius = float(np.clip(0.46 * scale, 1.5, 7))
        height = float(np.clip(2.6 * scale, 12, self._rail - 2 * radius - 26))
        body = QColor(colours.accent)
        body.setAlpha(45)
        painter.setPen(QPen(QColor(colours.accent), 1.2))
        painter.setBrush(body)
        front = self._lead + (train.cars[0].axles_m[0] if train.cars else 0)
        for car in train.each_car:
            left, right = self.pixel(front - car.length_m), self.pixel(front)
            if right > 0 and left < self.width():
                painter.drawRoundedRect(
                    QRectF(left + 1, self._rail - 2 * radius - 2 - height, right - left - 2, height), 4, 4
                )
            front -= car.length_m
        painter.setBrush(QColor(colours.accent))
        for behind, share in zip(self._behind, self._loads / self._loads.max(), strict=True):
            if -radius < (x := self.pixel(self._lead - behind)) < self.width() + radius:
                y = self._level(self._lead - behind)
                if train.cars:
                    painter.drawEllipse(QPointF(x, y - radius), radius, radius)
                else:  # an arrow as long as the load is large
                    head = min(radius, 3.5)
                    painter.drawLine(QLineF(x, y - 2, x, y - share * max(height, 30)))
                    painter.drawPolygon(
                        QPolygonF([QPointF(x, y - 1), QPointF(x - head, y - 8), QPointF(x + head, y - 8)])
                    )
        painter.setPen(QColor(colours.faint))
        painter.drawText(QPointF(10, 18), f"{train.name}  →")

    def _paint_sensors(self, painter: QPainter, bridge: Bridge) -> None:
        if not self._movable:
            return
        colours = theme.current.colours
        for index, (sensor, point) in enumerate(zip(self.scene.sensors, self.markers(), strict=True)):
            colour = QColor(CURVE_COLOURS[1] if bridge.holds(sensor.position_m) else colours.bad)
            painter.setPen(colour)
            painter.setBrush(colour)
            painter.drawLine(QLineF(point.x(), self._rail + _DECK_DEPTH, point.x(), point.y()))
            painter.drawEllipse(point, 4, 4)
            text = painter.fontMetrics().elidedText(sensor.name, Qt.TextElideMode.ElideRight, 110)
            if self._dragged and self._dragged[0] == index:
                text += f"  {self._dragged[1]:g} m"
            elif not bridge.holds(sensor.position_m):
                text += " is off the bridge"
            elif len(self.scene.sensors) > 24 or self.scene.whole_train:
                continue
            width = painter.fontMetrics().horizontalAdvance(text)
            painter.drawText(point + QPointF(8 if point.x() + width + 12 < self.width() else -8 - width, 4), text)

    def _sensor_at(self, point: QPointF) -> int | None:
        if not self._movable or self.scene.bridge is None:
            return None
        distances = [QLineF(point, marker).length() for marker in self.markers()]
        return int(np.argmin(distances)) if distances and min(distances) <= _GRIP else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (index := self._sensor_at(event.position())) is not None:
            self._dragged, self._grabbed_at = (
                (index, self.scene.sensors[index].position_m),
                event.position().x(),
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged is None:
            over = self._sensor_at(event.position()) is not None
            self.setCursor(Qt.CursorShape.SizeHorCursor if over else Qt.CursorShape.ArrowCursor)
        elif self.scene.bridge and abs(event.position().x() - self._grabbed_at) > 2:
            (first, scale), bridge = self._range(), self.scene.bridge
            x = float(np.clip(first + (event.position().x() - _MARGIN) / scale, 0, bridge.length_m))
            quarters = np.array(bridge.supports_m[:-1])[:, None] + np.outer(bridge.spans_m, np.arange(5) / 4)
            nearest = float(quarters.flat[np.abs(quarters - x).argmin()])
            self._dragged = (
                self._dragged[0],
                round(nearest, 9) if abs(nearest - x) * scale < 5 else round(x, 1),
            )
            self._grabbed_at = np.inf
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self._dragged = self._dragged, None
        if dragged:
            self.sensor_moved.emit(*dragged)
            self.update()
