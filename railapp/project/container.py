"""The bytes of a .railapp file; docs/projects.md describes the format."""

import hashlib
import json
import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from railapp import __version__
from railapp.errors import InputError, located
from railapp.project import Project
from railapp.results import Block, Progress

FORMAT = b"RailApp project"
FORMAT_VERSION = 1
KEPT_BYTES = 256_000_000  # of blocks stay in memory on opening; the rest are read when they are needed
_SLICE_BYTES = 4_000_000  # h5py holds the GIL, so large blocks move in slices


class _Guarded:
    """A file that keeps its first error to itself: HDF5 cannot close a file cleanly once a write has failed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: object) -> object:
            try:
                return getattr(self._file, name)(*arguments) if self.error is None else 0
            except OSError as error:
                self.error = error
                return 0

        getattr(self._file, name)
        return call


def manifest_of(project: Project) -> tuple[dict[str, Any], dict[str, Block]]:
    """The project as JSON data, and the blocks that it names."""
    blocks: dict[str, Block] = {}
    return project.model_dump(mode="json", context=blocks), blocks


def project_of(manifest: object, version: int, blocks: dict[str, Block]) -> Project:
    """The inverse of `manifest_of`. A change of format adds its migration here."""
    if version > FORMAT_VERSION:
        raise InputError(f"it was saved by a newer RailApp (format {version}; this one reads up to {FORMAT_VERSION})")
    try:
        return Project.parse(manifest, context=blocks)
    except InputError as error:
        raise InputError(f"the project is damaged, or from a newer RailApp ({error})") from None


def write(project: Project, target: BinaryIO, progress: Progress) -> str:
    """Write the project, and return the stamp that tells this save from any other."""
    import h5py

    manifest, blocks = manifest_of(project)
    text, stamp, guarded = json.dumps(manifest).encode(), secrets.token_hex(16), _Guarded(target)
    with h5py.File(guarded, "w", libver=("v110", "v110")) as file:  # from 1.10 on, metadata has checksums
        labels = {
            "format": FORMAT,
            "saved_by": __version__,
            "stamp": stamp,
            "sha256": hashlib.sha256(text).hexdigest(),
        }
        file.attrs.update({name: np.bytes_(value) for name, value in labels.items()}, format_version=FORMAT_VERSION)
        file["manifest"] = np.frombuffer(text, np.uint8)
        group = file.create_group("blocks")
        for index, (name, block) in enumerate(blocks.items()):
            array = block.load()
            dataset = group.create_dataset(name, array.shape, array.dtype)
            for rows in _slices(array):
                progress.step(index / len(blocks), "Saving")
                if guarded.error is None:
                    dataset[rows] = array[rows]
    if guarded.error:
        raise guarded.error
    return stamp


def read(path: Path, progress: Progress, kept_bytes: float = KEPT_BYTES) -> tuple[Project, str]:
    """Check every byte of a project file, and return the project and the stamp of its save."""
    with _opened(path) as file:
        version = int(file.attrs["format_version"])
        if version > FORMAT_VERSION:
            project_of(None, version, {})
        text = _array(file, "manifest", path).tobytes()
        if hashlib.sha256(text).hexdigest().encode() != file.attrs["sha256"]:
            raise InputError("the file is damaged (its inputs fail their checksum)")
        blocks, names = {}, list(file["blocks"])
        for index, name in enumerate(names):
            progress.step(index / len(names), "Opening")
            array = _block(file, name, path)
            kept_bytes -= array.nbytes
            blocks[name] = Block(name, array.shape, array.view if kept_bytes >= 0 else partial(load_block, path, name))
        return project_of(json.loads(text), version, blocks), bytes(file.attrs["stamp"]).decode()


def stamp_of(path: Path) -> str:
    with _opened(path) as file:
        return bytes(file.attrs["stamp"]).decode()


def load_block(path: Path, name: str) -> np.ndarray:
    with located(path), _opened(path) as file:
        if name not in file["blocks"]:
            raise InputError("the file was changed by another program and no longer holds this data")
        return _block(file, name, path)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    path.open("rb").close()  # for the system's own word on a missing or unreadable file
    if not h5py.is_hdf5(path):
        raise InputError("this is not a RailApp project")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not np.array_equal(file.attrs.get("format"), FORMAT):
                raise InputError("this HDF5 file is not a RailApp project")
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"the file is damaged ({' '.join(str(error).split()):.100})") from None


def _array(file: Any, name: str, path: Path) -> np.ndarray:
    """Only plain numbers that lie in this very file are read."""
    import h5py

    dataset = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
    if dataset is None or dataset.external or dataset.is_virtual or dataset.dtype.kind not in "fiub":
        raise InputError(f"the file is damaged ({name} is not an array of numbers)")
    if dataset.nbytes > path.stat().st_size:
        raise InputError(f"the file is damaged ({name} claims more data than the file holds)")
    array = np.empty(dataset.shape, dataset.dtype)
    for rows in _slices(array):
        array[rows] = dataset[rows]
    array.flags.writeable = False
    return array


def _block(file: Any, name: str, path: Path) -> np.ndarray:
    array = _array(file, f"blocks/{name}", path)
    if Block.name_of(array) != name:
        raise InputError("the file is damaged (stored data fails its checksum)")
    return array


def _slices(array: np.ndarray) -> list[Any]:
    if array.nbytes <= _SLICE_BYTES:
        return [...]
    step = math.ceil(len(array) * _SLICE_BYTES / array.nbytes)
    return [slice(first, first + step) for first in range(0, len(array), step)]
