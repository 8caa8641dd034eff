"""Set RailApp up in its own environment beside this checkout, then start it.

python3 installer/start.py          the window on the girder example; with no display, that example's report
python3 installer/start.py test     the tests; further arguments go to pytest
python3 installer/start.py setup    only the set-up, with the test and lint tools
python3 installer/start.py ...      anything else goes to the `railapp` command
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What Qt needs from Linux: library, Debian and Ubuntu package, Fedora package
QT_LIBRARIES = (
    ("libEGL.so.1", "libegl1", "mesa-libEGL"),
    ("libGL.so.1", "libgl1", "mesa-libGL"),
    ("libdbus-1.so.3", "libdbus-1-3", "dbus-libs"),
    ("libfontconfig.so.1", "libfontconfig1", "fontconfig"),
    ("libglib-2.0.so.0", "libglib2.0-0", "glib2"),
    ("libX11-xcb.so.1", "libx11-xcb1", "libX11-xcb"),
    ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
    ("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    ("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    ("libxcb-image.so.0", "libxcb-image0", "xcb-util-image"),
    ("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    ("libxcb-randr.so.0", "libxcb-randr0", "libxcb"),
    ("libxcb-render-util.so.0", "libxcb-render-util0", "xcb-util-renderutil"),
    ("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    ("libxcb-xfixes.so.0", "libxcb-xfixes0", "libxcb"),
)


def require(*command: object) -> None:
    if subprocess.call([str(part) for part in command]):
        sys.exit(f"Set-up stopped, as this failed: {' '.join(map(str, command))}")


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(with_qt: bool) -> None:
    missing = [entry for entry in QT_LIBRARIES if with_qt and not loads(entry[0])]
    if not PYTHON.exists() and find_spec("ensurepip") is None:
        missing.append(("Python's venv", f"python3.{sys.version_info.minor}-venv", "python3"))
    if not missing:
        return
    print("Installing system packages for", ", ".join(entry[0] for entry in missing), flush=True)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        sys.exit("There is no sudo: ask an administrator to install them, then run this again.")
    if shutil.which("apt-get"):
        subprocess.call([*sudo, "apt-get", "update", "-qq"])
        require(*sudo, "apt-get", "install", "-y", "-qq", *(entry[1] for entry in missing))
    elif shutil.which("dnf"):
        require(*sudo, "dnf", "install", "-y", *{entry[2] for entry in missing})
    else:
        sys.exit("Install them with your package manager, then run this again.")


def install_railapp(extras: str) -> None:
    """Nothing is fetched again until pyproject.toml changes, so later starts work offline."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extras or 'app'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {ENVIRONMENT}; the first time takes a few minutes.", flush=True)
    if not PYTHON.exists():
        require(sys.executable, "-m", "venv", ENVIRONMENT)
    require(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}[{extras}]" if extras else ROOT)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("RailApp needs Python 3.11 or later.")
    sys.path.insert(0, str(ROOT))
    from railapp.cli import has_display  # needs the standard library alone

    command = arguments[0] if arguments else ""
    extras = {"test": "test", "setup": "test,lint"}.get(command, "")
    if sys.platform == "linux":
        install_system_packages(with_qt=bool(extras) or has_display())
    install_railapp(extras)
    if command == "setup":
        return 0
    if command == "test":
        return subprocess.call([str(PYTHON), "-m", "pytest", "-n", "2", *arguments[1:]], cwd=ROOT)
    example = str(ROOT / "resources" / "examples" / "crossing.toml")
    if not arguments:
        arguments = [example] if has_display() else ["run", example, "--out", str(ROOT / "out")]
    return subprocess.call([str(PYTHON), "-m", "railapp", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
