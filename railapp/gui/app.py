"""Starting the application."""

import logging
import signal
import sys
from contextlib import ExitStack
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from railapp.gui import dialogs, responsive, theme
from railapp.gui.window import MainWindow
from railapp.project import Project
from railapp.study.file import load_study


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


class _DocumentOpener(QObject):
    """macOS hands a double-clicked project over as an event, not as an argument."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.files.open(Path(event.file()))
        return False


def start(path: Path | None) -> int:
    app, window = create()
    if sys.platform == "darwin":
        app.installEventFilter(_DocumentOpener(window))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    QTimer.singleShot(0, window, lambda: window.files.start_with(path))
    return app.exec()


def tour(study: Path) -> Project:
    """For the self-test: open a study in the real window, run it, draw every page and return the project."""
    errors: list[BaseException] = []
    with ExitStack() as stack:
        stack.callback(setattr, sys, "excepthook", sys.excepthook)
        sys.excepthook = lambda _kind, error, _trace: errors.append(error)
        app = QApplication.instance() or QApplication(sys.argv[:1])
        assert isinstance(app, QApplication)
        theme.load_fonts(app)
        window = MainWindow()
        bench = window.workbench
        for runner in (bench.jobs, bench.previews):
            runner.failed.disconnect()
            runner.failed.connect(errors.append)
        window.show()
        window.document.reset(Project(study=load_study(study)))
        bench.run(*window.document.study.analyses)
        bench.jobs.wait()
        for name in window.page_names:
            window.go_to(name)
            bench.previews.wait()
            app.processEvents()
            window.grab()
        window.document.saved = window.document.project
        window.close()
    if errors:
        raise errors[0]
    return window.document.project
