"""What keeps the window answering while a worker thread imports, compiles and trains."""

import ctypes
import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

_NATIVE = {  # package: its large shared libraries
    "torch": ("lib/libtorch_cpu.so", "lib/libtorch_cuda.so", "lib/libtorch_python.so"),
    "llvmlite": ("binding/libllvmlite.so",),
}


def install(parent: QObject) -> None:
    """Hand the GIL over quickly, and collect garbage in small steps on the window's thread alone.

    An automatic collection can take a tenth of a second once torch is loaded, and on a worker thread it would
    destroy Qt objects from the wrong thread.
    """
    sys.setswitchinterval(0.0002)
    gc.disable()
    timer = QTimer(parent, interval=100)
    timer.timeout.connect(lambda: gc.collect(1))
    timer.start()


def preload(package: str) -> None:
    """Map a package's libraries with the GIL released; `import` would hold it for up to a second."""
    spec = None if package in sys.modules or sys.platform != "linux" else find_spec(package)
    if spec is None or spec.origin is None:
        return
    for library in (Path(spec.origin).parent / name for name in _NATIVE[package]):
        if library.exists():  # a failure is left for the import to report
            ctypes.CDLL(None).dlopen(os.fsencode(library), os.RTLD_NOW)
