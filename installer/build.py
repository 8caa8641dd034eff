"""Build RailApp's packages for this platform into dist/, and self-test the frozen program."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from string import Template

from start import install_system_packages

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
# Stripping other libraries gains little, and breaks numpy's OpenBLAS.
STRIPPED = ("torch/lib/libtorch_cpu.so", "torch/lib/libtorch_python.so", "llvmlite/binding/*.so", "libpython3*")


def run(*command: object, cwd: Path | None = None) -> None:
    print("+", *command, flush=True)
    if subprocess.call([str(part) for part in command], cwd=cwd):
        sys.exit("The build stopped, as that command failed.")


def ask(python: Path, code: str) -> str:
    return subprocess.check_output([python, "-I", "-c", code], text=True).strip()


def environment(work: Path, gpu: bool, torch_index: str | None) -> Path:
    """A clean environment with the edition's build of torch, so that nothing else is bundled."""
    python = work / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        run(sys.executable, "-m", "venv", work / "venv")
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    torch = next(line for line in requirements if line.startswith("torch=="))
    install = python, "-m", "pip", "install", "--quiet"
    if torch_index:
        run(*install, torch, "--index-url", torch_index)
    elif gpu:
        run(*install, torch.replace("==", "==="))  # the plain release, and not a local one such as +cpu
    run(*install, "pyinstaller>=6.16,<7", ROOT)
    if (ask(python, "import torch; print(torch.version.cuda)") != "None") != gpu:
        wanted = "CUDA" if gpu else "CPU"
        sys.exit(f"This is not torch's {wanted} build. Delete {work}, and give its index with --torch-index.")
    return python


def freeze(python: Path, work: Path) -> Path:
    run(python, HERE / "assets.py", cwd=work)
    run(python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", HERE / "railapp.spec", cwd=work)
    folder = work / "dist" / "RailApp"
    if sys.platform == "linux":
        bundle = folder / "_internal"
        run("strip", "--strip-unneeded", *(path for pattern in STRIPPED for path in bundle.glob(pattern)))
        run(python, HERE / "assets.py", bundle)
    shutil.copy(folder / "_internal" / "railapp" / "docs" / "NOTICES.txt", folder)
    return folder.with_suffix(".app") if sys.platform == "darwin" else folder


def self_test(folder: Path) -> None:
    program = folder / {"win32": "railapp.exe", "darwin": "Contents/MacOS/railapp"}.get(sys.platform, "railapp")
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAILAPP_HOME"] = home
        run(program, "self-test")


def package_linux(folder: Path, work: Path, stem: Path, version: str) -> None:
    """The .deb installs under /opt; the archive runs from anywhere."""
    os.environ["XZ_OPT"] = "-T0"
    run("tar", "--owner=0", "--group=0", "-cJf", f"{stem}.tar.xz", "-C", folder.parent, folder.name)
    tree = work / "deb"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(folder, tree / "opt" / "railapp", symlinks=True, copy_function=os.link)
    for source, target in (
        (HERE / "linux" / "railapp.desktop", "usr/share/applications/railapp.desktop"),
        (HERE / "linux" / "railapp.xml", "usr/share/mime/packages/railapp.xml"),
        (work / "railapp.png", "usr/share/icons/hicolor/512x512/apps/railapp.png"),
        (folder / "NOTICES.txt", "usr/share/doc/railapp/copyright"),
    ):
        (tree / target).parent.mkdir(parents=True)
        shutil.copyfile(source, tree / target)
    (tree / "usr" / "bin").mkdir()
    (tree / "usr" / "bin" / "railapp").symlink_to("/opt/railapp/railapp")
    control = Template((HERE / "linux" / "control").read_text(encoding="utf-8")).substitute(
        version=version,
        architecture=subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
        glibc=platform.libc_ver()[1],
        kilobytes=sum(path.lstat().st_size for path in tree.rglob("*")) // 1024,
    )
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN" / "control").write_text(control, encoding="utf-8")
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", tree, f"{stem}.deb")


def package_windows(folder: Path, work: Path, stem: Path, version: str, gpu: bool) -> None:
    if gpu:  # an NSIS installer holds at most 2 GB
        shutil.make_archive(str(stem), "zip", folder.parent, folder.name)
        return
    makensis = shutil.which("makensis") or Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS", "makensis.exe")
    values = {"VERSION": version, "FOLDER": folder, "ICON": work / "railapp.ico", "OUTPUT": f"{stem}-setup.exe"}
    run(makensis, "-V2", *(f"-D{name}={value}" for name, value in values.items()), HERE / "windows" / "railapp.nsi")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edition", choices=("standard", "gpu"), default="standard")
    parser.add_argument("--torch-index", metavar="URL", help="where the edition's build of torch is published")
    parser.add_argument("--no-package", action="store_true", help="stop after the self-test of the frozen folder")
    options = parser.parse_args()
    gpu = options.edition == "gpu"
    if gpu and sys.platform == "darwin":
        parser.error("on macOS the standard edition already uses the GPU")

    if sys.platform == "linux":
        install_system_packages(with_qt=True)  # PyInstaller bundles those that Qt needs
    work = ROOT / "build" / f"{sys.platform}-{options.edition}"
    work.mkdir(parents=True, exist_ok=True)
    python = environment(work, gpu, options.torch_index)
    version = ask(python, "import railapp; print(railapp.__version__)")
    folder = freeze(python, work)
    self_test(folder)
    if options.no_package:
        return
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
    stem = ROOT / "dist" / f"RailApp-{version}{'-gpu' * gpu}-{system}-{platform.machine().lower()}"
    stem.parent.mkdir(exist_ok=True)
    if system == "linux":
        package_linux(folder, work, stem, version)
    elif system == "windows":
        package_windows(folder, work, stem, version, gpu)
    else:
        run("hdiutil", "create", "-ov", "-volname", "RailApp", "-format", "ULMO", "-srcfolder", folder, f"{stem}.dmg")
    for path in sorted(stem.parent.glob(f"{stem.name}*")):
        print(f"{path.stat().st_size / 1e6:7.0f} MB  {path}")


if __name__ == "__main__":
    main()
