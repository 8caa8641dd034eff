"""Axles as groups, and a train as wagons."""

import numpy as np

BOGIE_M = 3.3  # axles of one bogie are no further apart
_COUPLING_M, _LONGEST_TWO_AXLES_M = 2.4, 10.6  # the least gap between two wagons; the wheelbase of one


def groups(behind: np.ndarray, spacing: float) -> list[np.ndarray]:
    """The axles of each group. A single axle is a group of one."""
    return np.split(np.arange(len(behind)), np.flatnonzero(np.diff(behind) >= spacing) + 1)


def wagons(behind: np.ndarray, bogies: bool) -> list[tuple[slice, bool]]:
    """The axles of each wagon, and whether it is one. Articulated cars, which share bogies, stay together.

    A wagon is symmetric and has its longest spacing in the middle, longer than the gaps to its neighbours.
    Of the ways to part a train, the one that leaves the fewest axles over is taken, and then the fewest wagons.
    """
    gaps = np.r_[0, np.diff(behind), 0]  # gaps[i] is ahead of axle i
    best: list[tuple[float, int, bool]] = [(0.0, 0, False)]
    for end in range(1, len(behind) + 1):
        options = [(best[end - 1][0] + 10, end - 1, False)]
        for size in (2,) if bogies else (2, 4, 6, 8):
            if size <= end:
                inner = gaps[end - size + 1 : end]
                middle, sides = inner[size // 2 - 1], np.delete(inner, size // 2 - 1)
                couplings = gaps[[end - size, end]]
                coupled = all(gap == 0 or _COUPLING_M < gap < max(middle - 0.3, 9 - size) for gap in couplings)
                longest = _LONGEST_TWO_AXLES_M if size == 2 and not bogies else np.inf
                tight = sides.max(initial=0) < BOGIE_M and np.abs(inner - inner[::-1]).max() < 0.35
                if tight and coupled and BOGIE_M < middle < longest:
                    options.append((best[end - size][0] + 1, end - size, True))
        best.append(min(options))
    found, end = list[tuple[slice, bool]](), len(behind)
    while end:
        _, start, whole = best[end]
        if not whole and found and not found[-1][1]:
            end = found.pop()[0].stop
        found.append((slice(start, end), whole))
        end = start
    return found[::-1]
