"""Starting the application."""

import logging
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from railapp.gui import dialogs, responsive, theme
from railapp.gui.window import MainWindow


def create() -> tuple[QApplication, MainWindow]:
    app = QApplication(sys.argv[:1])
    app.setApplicationName("RailApp")
    log = RotatingFileHandler(dialogs.log_file(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True)
    logging.basicConfig(handlers=[log], format="%(asctime)s %(levelname)s %(message)s")
    responsive.install(app)
    theme.load_fonts(app)
    window = MainWindow()

    def unexpected(_kind: type, error: BaseException, _trace: TracebackType | None) -> None:
        QTimer.singleShot(0, window, lambda: window.workbench.report(error))

    sys.excepthook = unexpected
    return app, window


def start(path: Path | None) -> int:
    app, window = create()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    QTimer.singleShot(0, window, lambda: window.files.start_with(path))
    return app.exec()
