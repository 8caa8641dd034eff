"""Where the application's own files are."""

import os
from importlib.util import find_spec
from pathlib import Path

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
    latin = _package_folder("fontpkg_fira_sans") / "files"
    cjk = _package_folder("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc"
    return [*(latin / f"FiraSans-{style}.ttf" for style in ("Regular", "SemiBold", "Italic")), cjk]


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name)
    return Path(spec.origin).parent
