"""The icons and the licence notices of a package. Run in the build environment, in the working folder."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from railapp.paths import package_folder

_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|copyright)[^/]*(?<!\.py)(?<!\.pyc)$|/licenses/", re.IGNORECASE)
_NOT_BUNDLED = {"railapp", "pip", "pyinstaller-hooks-contrib", "altgraph", "pefile", "macholib", "triton"}
_PREFACE = """RailApp includes the software and fonts below, each under its own licence.

Qt, PySide6 and npTDMS are used under the GNU LGPL version 3. They are separate files in the folder _internal, which
you may replace with other versions. Their source code is published by their makers: qt.io and
github.com/adamreeve/npTDMS.
The icon fonts in QtAwesome are Material Design Icons (Apache 2.0), Font Awesome Free and Elusive Icons (SIL OFL 1.1),
Phosphor (MIT), Remix Icon (Apache 2.0) and Codicons (CC BY 4.0).
"""


def draw_icons() -> None:
    """The bridge of Material Design Icons, white on blue."""
    fonts = package_folder("qtawesome") / "fonts"
    (font,), (names,) = (list(fonts.glob(f"materialdesignicons6*.{kind}")) for kind in ("ttf", "json"))
    glyph = chr(int(json.loads(names.read_text(encoding="utf-8"))["bridge"], 16))
    image = Image.new("RGBA", (512, 512))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((16, 16, 496, 496), 96, "#1f66b0")
    pen.text((256, 256), glyph, "white", ImageFont.truetype(font, 400), anchor="mm")
    for kind in ("png", "ico", "icns"):
        image.save(f"railapp.{kind}")


def _python_licence() -> Path:
    places = (sysconfig.get_path("stdlib"), sys.base_prefix)
    found = [path for place in places for path in sorted(Path(place).glob("LICENSE*.txt"))]
    if not found:
        sys.exit("This Python has no LICENSE.txt to ship.")
    return found[0]


def _section(title: str, text: str) -> str:
    return f"\n{'=' * 100}\n{title}\n{'=' * 100}\n{text}\n"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def notices() -> Iterator[str]:
    yield _PREFACE
    yield _section(f"Python {sys.version.split()[0]}", _read(_python_licence()))
    for package in sorted(metadata.distributions(), key=lambda package: package.name.casefold()):
        if package.name.casefold() not in _NOT_BUNDLED:
            about = package.metadata
            files = [Path(str(file.locate())) for file in package.files or () if _LICENCE_FILE.search(file.as_posix())]
            stated = about.get_all("License-Expression") or about.get_all("License") or []
            classes = [line for line in about.get_all("Classifier") or () if line.startswith("License")]
            texts = dict.fromkeys([*stated, *classes, *(_read(file) for file in files if file.is_file())])
            yield _section(f"{package.name} {package.version}", "\n\n".join(texts))
    for text in sorted(Path(__file__).with_name("licences").iterdir()):  # those that Qt's wheels leave out
        yield _section(text.stem, _read(text))


def system_notices(bundle: Path) -> Iterator[str]:
    """The copyright files of the Debian libraries that PyInstaller took from the build computer."""
    libraries = [f"*/{path.name}" for path in bundle.glob("lib*.so*") if not path.is_symlink()]
    if libraries and shutil.which("dpkg-query"):
        owners = subprocess.run(["dpkg-query", "--search", *libraries], capture_output=True, text=True).stdout
        for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            if (path := Path("/usr/share/doc", package, "copyright")).exists():
                yield _section(package, _read(path))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        draw_icons()
        Path("NOTICES.txt").write_text("".join(notices()), encoding="utf-8")
    else:
        with Path(sys.argv[1], "railapp", "docs", "NOTICES.txt").open("a", encoding="utf-8") as file:
            file.writelines(system_notices(Path(sys.argv[1])))
