"""Opening and saving, so that no save is lost to a crash or to another window."""

import hashlib
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from railapp.errors import InputError, located
from railapp.paths import remove_partials, replacing, user_folder
from railapp.project import Project, container
from railapp.results import Block, Progress

if TYPE_CHECKING:
    from filelock import BaseFileLock

SUFFIX = ".railapp"


class InUse(InputError):
    """Another window holds the file."""


def try_lock(path: Path) -> "BaseFileLock | None":
    """A lock that the system frees when the process dies, or None if someone has it."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class ProjectFile:
    """The sole right to write one file, from now until `close`.

    A lock keeps out this user's other windows. A stamp, checked just before the file is replaced, catches
    writers that the lock cannot see: other users, other computers, synchronised folders.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).resolve()
        self._stamp: str | None = None
        self._stored: list[Block] = []
        name = hashlib.sha256(os.fsencode(os.path.normcase(self.path))).hexdigest()[:32]
        lock = try_lock(user_folder("locks") / name)
        if lock is None:
            raise InUse(f"{self.path}: it is open in another RailApp window")
        self._lock = lock

    def __enter__(self) -> "ProjectFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.release()

    def holds(self, block: Block) -> bool:
        return block in self._stored

    def open(self, progress: Progress | None = None) -> Project:
        with located(self.path):
            project, self._stamp = container.read(self.path, progress or Progress())
        self._stored = list(project.blocks())
        return project

    def save(self, project: Project, progress: Progress | None = None, in_use: Iterable[Block] = ()) -> None:
        """`in_use` are blocks that stay wanted though the project no longer has them, as for Undo."""
        blocks = list(project.blocks())
        with located(self.path):
            self._check_unchanged()
            for block in in_use:
                if block not in blocks:
                    block.load = block.load().view
            remove_partials(self.path)
            with replacing(self.path) as file:
                stamp = container.write(project, file, progress or Progress())
                self._check_unchanged()
        self._stamp, self._stored = stamp, blocks
        for block in blocks:
            if isinstance(block.load, partial):  # read on demand: from this file now, after Save As too
                block.load = partial(container.load_block, self.path, block.name)

    def _check_unchanged(self) -> None:
        if self._stamp is not None and self.path.exists() and container.stamp_of(self.path) != self._stamp:
            raise InputError("someone else has saved it since you opened it; use Save As to keep both versions")


def open_project(path: Path | str, progress: Progress | None = None) -> Project:
    """Read a whole project into memory, without holding its file."""
    with located(path):
        return container.read(Path(path), progress or Progress(), kept_bytes=float("inf"))[0]


def save_project(project: Project, path: Path | str, progress: Progress | None = None) -> None:
    with ProjectFile(path) as file:
        file.save(project, progress)
