"""Where the application's own files are, and how it writes the user's."""

import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import platformdirs

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent  # a wheel, or a checkout
RESOURCES = _ROOT / "resources"
DOCS = _ROOT / "docs"
FONT_FAMILIES = ("Fira Sans", "Noto Sans CJK JP")  # the second covers Chinese, Japanese and Korean


def user_folder(name: str) -> Path:
    """A folder of the user's own for logs, caches or recovery, under RAILAPP_HOME if that is set."""
    root = os.environ.get("RAILAPP_HOME") or platformdirs.user_state_dir("RailApp", appauthor=False)
    folder = Path(root) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def font_files() -> list[Path]:
    """The files of `FONT_FAMILIES`, with the large CJK collection last."""
    latin = package_folder("fontpkg_fira_sans") / "files"
    cjk = package_folder("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc"
    return [*(latin / f"FiraSans-{style}.ttf" for style in ("Regular", "SemiBold", "Italic")), cjk]


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name)
    return Path(spec.origin).parent


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file beside `path` that takes its place once it is whole and on the disk.

    A kill, a full disk or an error leaves the old file as it was.
    """
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("the file is read-only")
    partial = path.with_name(f"{_partial_prefix(path)}{secrets.token_hex(4)}.partial")
    try:
        with partial.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Clear what killed writers of `path` left behind. Call it only while no one else may write there."""
    path = path.resolve()
    for stale in path.parent.glob(f"{glob.escape(_partial_prefix(path))}{'?' * 8}.partial"):
        stale.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    return f".{path.name[:20]}.{zlib.crc32(os.fsencode(path.name)):08x}."
