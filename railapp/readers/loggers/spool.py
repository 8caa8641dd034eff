"""Columns that grow on disk, so that a record need not fit in memory."""

import hashlib
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from railapp.paths import user_folder
from railapp.results import Block, Progress

IN_MEMORY_BYTES = 200_000_000


class Spool:
    """One nameless file, which the system removes once no block refers to it, or after a crash."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=user_folder("imports"))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._pieces: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        self._size, self._lock = 0, threading.Lock()

    def add(self, key: Hashable, values: np.ndarray) -> None:
        self._file.seek(self._size)
        self._pieces[key].append((self._size, len(values)))
        self._size += self._file.write(np.ascontiguousarray(values, float).data)

    def pieces(self, key: Hashable) -> Iterator[np.ndarray]:
        for start, count in self._pieces[key]:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(8 * count)
            yield np.frombuffer(data)

    def block(self, key: Hashable, offset: float, progress: Progress) -> Block:
        """The column less `offset`. In a large record it is read back when it is needed."""
        shape = (sum(count for _, count in self._pieces[key]),)
        held: Callable[[], np.ndarray | None] = lambda: None  # noqa: E731

        def load() -> np.ndarray:
            nonlocal held
            if (array := held()) is None:
                array, first = np.empty(shape), 0
                for piece in self.pieces(key):
                    array[first : first + len(piece)], first = piece - offset, first + len(piece)
                array.flags.writeable, held = False, weakref.ref(array)
            return array

        if self._size <= IN_MEMORY_BYTES:
            return Block.of(load())
        digest = hashlib.sha256(f"{np.dtype(float).str}{shape}".encode())  # `Block.name_of`, piece by piece
        for piece in self.pieces(key):
            progress.check()
            digest.update((piece - offset).data)
        return Block(digest.hexdigest()[:32], shape, load)
