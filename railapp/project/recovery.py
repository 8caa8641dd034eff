"""Autosave. A window keeps its unsaved work in a locked folder; a folder without a lock is left from a crash."""

import json
import secrets
import shutil
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from railapp.errors import InputError, located
from railapp.paths import replacing, user_folder
from railapp.project import Project, container
from railapp.project.file import ProjectFile, try_lock
from railapp.results import Block

if TYPE_CHECKING:
    from filelock import BaseFileLock

_STATE = "state.json"


class Autosave:
    """Writes the small manifest each time, and each block once, unless the project's own file has it."""

    def __init__(self, folder: Path, lock: "BaseFileLock") -> None:
        self.folder, self._lock = folder, lock
        self.lost: list[str] = []  # the results that `recover` could not find the data of

    @classmethod
    def new(cls) -> "Autosave":
        folder = user_folder("recovery") / secrets.token_hex(8)
        lock = try_lock(folder.with_suffix(".lock"))
        assert lock is not None
        folder.mkdir()
        return cls(folder, lock)

    @classmethod
    def abandoned(cls) -> "Autosave | None":
        """The latest unsaved work of a window that did not close properly."""
        folders = [path for path in user_folder("recovery").iterdir() if path.is_dir()]
        for folder in sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True):
            if lock := try_lock(folder.with_suffix(".lock")):
                found = cls(folder, lock)
                if (folder / _STATE).exists():
                    return found
                found.discard()
        return None

    @property
    def written(self) -> datetime:
        return datetime.fromtimestamp((self.folder / _STATE).stat().st_mtime)

    def write(self, project: Project, file: ProjectFile | None) -> None:
        manifest, blocks = container.manifest_of(project)
        own = {f"{name}.npy": block for name, block in blocks.items() if not (file and file.holds(block))}
        with located(self.folder):
            for name, block in own.items():
                if not (self.folder / name).exists():
                    with replacing(self.folder / name) as target:
                        np.save(target, block.load(), allow_pickle=False)
            state = {
                "format_version": container.FORMAT_VERSION,
                "file": str(file.path) if file else None,
                "blocks": list(blocks),
                "project": manifest,
            }
            with replacing(self.folder / _STATE) as target:
                target.write(json.dumps(state).encode())
            for path in self.folder.iterdir():
                if path.name not in (_STATE, *own):
                    path.unlink()

    def recover(self) -> tuple[Project, Path | None]:
        """The unsaved project, and the file it belongs to. Results whose data is gone are left out."""
        with located(self.folder):
            try:
                state = json.loads((self.folder / _STATE).read_bytes())
            except ValueError:
                raise InputError("the autosave is damaged") from None
            path = Path(state["file"]) if state["file"] else None
            blocks = {name: block for name in state["blocks"] if (block := self._find(name, path)) is not None}
            lost = set(state["blocks"]) - blocks.keys()
            results = list(state["project"]["results"])
            for part in ("results", "checkpoints"):
                kept = state["project"][part].items()
                state["project"][part] = {
                    key: item for key, item in kept if not any(n in json.dumps(item) for n in lost)
                }
            self.lost = [name for name in results if name not in state["project"]["results"]]
            return container.project_of(state["project"], state["format_version"], blocks), path

    def _find(self, name: str, path: Path | None) -> Block | None:
        own = self.folder / f"{name}.npy"
        try:
            block = Block.of(container.load_block(path, name) if path and not own.exists() else np.load(own))
        except (OSError, ValueError, EOFError):
            return None
        return block if block.name == name else None

    def clear(self) -> None:
        """There is no unsaved work any more."""
        for path in sorted(self.folder.iterdir(), key=lambda path: path.name != _STATE):
            path.unlink()

    def release(self) -> None:
        """Leave the work for a later start."""
        self._lock.release()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.release()
        self.folder.with_suffix(".lock").unlink(missing_ok=True)
