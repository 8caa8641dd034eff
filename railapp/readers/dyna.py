"""LS-DYNA's text databases: glstat, rcforc, nodout and matsum. They state no units."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from railapp.errors import InputError
from railapp.results import Progress

_BARE_EXPONENT = re.compile(rb"-(?<=\d-)(?=\d{3}(?![\d.]))")  # Fortran drops the E of 7.66720E-110
_PIECE = 500_000  # bytes
_NODE_QUANTITIES = {"disp": "displacement", "vel": "velocity", "accl": "acceleration"}


class Channel(NamedTuple):
    """One history of an impact. Units are as the file writes them, or empty."""

    name: str
    time: np.ndarray
    values: np.ndarray
    quantity: str = ""  # force, displacement, velocity, acceleration or energy, where the file tells
    source: str = ""  # what the directions of one node, contact or transducer share
    unit: str = ""
    time_unit: str = ""


def _numbers(fields: Sequence[bytes]) -> np.ndarray:
    """Fixed-width numbers, which touch when the second is negative."""
    text = _BARE_EXPONENT.sub(b"E-", b" ".join(fields)).replace(b"-", b" -").replace(b"E -", b"E-")
    try:
        return np.array(text.split(), float)
    except ValueError as error:
        raise InputError(f"a number is damaged ({str(error).rpartition(': b')[2]:.40})") from None


def _channel(name: str, time: np.ndarray, values: np.ndarray, quantity: str = "", source: str = "") -> Channel:
    """A restarted run writes some times again: the later values count."""
    if (time[1:] < time[:-1]).any():
        kept = np.r_[time[:-1] < np.minimum.accumulate(time[::-1])[-2::-1], True]
        time, values = time[kept], values[kept]
    return Channel(name, time, values, quantity, source)


def _groups(keys: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each key."""
    order = np.argsort(keys, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1)


def _after(label: bytes, data: bytes) -> np.ndarray:
    return _numbers(re.findall(re.escape(label) + rb" *(\S+)", data))


def _glstat(data: bytes, progress: Progress) -> Iterator[Channel]:
    start = data.index(b"\n time...")
    labels = re.findall(rb"\n [a-z][^\n]*\.\.(?= )", data[start : start + 20_000])
    time = _after(labels[0], data)
    for label in dict.fromkeys(label for label in labels if label != labels[0]):
        progress.check()
        name, values = label.decode("latin-1").strip("\n ."), _after(label, data)
        if 0 <= len(time) - len(values) <= 1:  # a running job may stop within its last step
            yield _channel(name, time[: len(values)], values, "energy" * (name == "internal energy"), "model")


def _matsum(data: bytes, progress: Progress) -> Iterator[Channel]:
    steps = data.split(b"\n time =")[1:]
    time = np.repeat(_after(b"\n time =", data), [step.count(b"mat.#=") for step in steps])
    parts = _after(b"mat.#=", data)
    for name in dict.fromkeys(re.findall(rb"(?<= )([a-z+][\w-]*)=", steps[0])):
        progress.check()
        values = _after(b" " + name + b"=", data)
        if 0 <= len(parts) - len(values) <= 1:
            for rows in _groups(parts[: len(values)]):
                part = f"part {parts[rows[0]]:.0f}"
                yield _channel(f"{part} {name.decode()}", time[rows], values[rows], "energy" * (name == b"inten"), part)


def _rcforc(data: bytes, progress: Progress) -> Iterator[Channel]:
    sides: dict[tuple[bytes, bytes], int] = {}
    keys, tables, start = [], [], 0
    while start < len(data):  # in pieces, since a search keeps other threads waiting
        progress.step(start / len(data), "Reading the contact forces")
        end = data.find(b"\n", start + _PIECE) % (len(data) + 1)
        lines = re.findall(rb"\n +([A-Za-z]+) *(\d+) +time *(\S+) +x *(\S+) +y *(\S+) +z *(\S+)", data[start:end])
        keys.append(np.array([sides.setdefault(line[:2], len(sides)) for line in lines]))
        tables.append(_numbers([field for line in lines for field in line[2:]]))
        start = end
    table = np.concatenate(tables).reshape(-1, 4)
    for (side, contact), rows in zip(sides, _groups(np.concatenate(keys)), strict=True):
        for column, axis in enumerate("xyz", start=1):
            name = f"{side.decode()} {int(contact)} {axis} force"
            yield _channel(name, table[rows, 0], table[rows, column], "force", f"contact {int(contact)}")


def _nodout(data: bytes, progress: Progress) -> Iterator[Channel]:
    blocks: dict[bytes, list[tuple[bytes, np.ndarray]]] = {}
    for block in re.finditer(rb"\( at time *(\S+) *\)\s+nodal point +([^\r\n]*)((?:\r?\n *\d[^\r\n]*)*)", data):
        progress.step(block.start() / len(data), "Reading the nodes")
        rows = _numbers([block[3]])
        if len(rows) != block[3].count(b"\n") * (1 + block[2].count(b"-")):
            raise InputError(f"a line is incomplete at time {block[1].decode('latin-1')}")
        blocks.setdefault(block[2], []).append((block[1], rows))
    for header, steps in blocks.items():
        names = re.findall(r"[xyz]-\w+(?: vel| acc)?", header.decode("latin-1"))
        table = np.concatenate([rows for _, rows in steps]).reshape(-1, 1 + len(names))
        time = np.repeat(_numbers([at for at, _ in steps]), [len(rows) // table.shape[1] for _, rows in steps])
        for rows in _groups(table[:, 0]):
            progress.check()
            node = f"node {table[rows[0], 0]:.0f}"
            for column, name in enumerate(names, start=1):
                quantity = _NODE_QUANTITIES.get(name[2:], "")
                yield _channel(f"{node} {name}", time[rows], table[rows, column], quantity, node)


_KINDS: dict[str, tuple[bytes, Callable[[bytes, Progress], Iterator[Channel]]]] = {
    "glstat": (rb"\n time\.{5}", _glstat),
    "rcforc": (rb"\n +[A-Za-z]+ *\d+ +time *\S+ +x ", _rcforc),
    "nodout": (rb"n o d a l   p r i n t", _nodout),
    "matsum": (rb"(?s)\n time =.*?mat\.#=", _matsum),
}
DATABASES = tuple(_KINDS)


def is_dyna(head: bytes) -> bool:
    """Whether a file starts as these do: a title, then the solver's version and its date."""
    return bool(re.match(rb"[^\n]*\n +(?i:ls-?dyna|ls9)[^\n]* date ", head))


def read_dyna(data: bytes, progress: Progress | None = None) -> list[Channel]:
    """Every history in a file. A file that holds only its heading has none."""
    data = data[: data.rfind(b"\n") + 1]  # a running job may stop within a line
    start = max(data.find(b"{END LEGEND}"), 0)
    for mark, read in _KINDS.values():
        if re.search(mark, data[start : start + _PIECE]):
            return list(read(data, progress or Progress()))
    if data[start : start + _PIECE].strip().count(b"\n") > 1:
        raise InputError(f"of LS-DYNA's text files, only {', '.join(DATABASES)} can be read")
    return []
