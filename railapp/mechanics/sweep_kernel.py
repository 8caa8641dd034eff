"""One train at sixteen speeds at once.

Every lane moves the train by the same distance in a step, so the modal forces and the static corrections are built
once for all of them, and only the time step differs. A row is worked out only for the stretches in
which a bound says that it could reach a new extreme. `railapp.mechanics.sweep` builds the arrays.
"""

from typing import Any

import numpy as np

from railapp.compiled import kernel
from railapp.mechanics.lanes import WIDTH, exceeds, larger, load, plus, smaller, spread, store, times

CHUNK = 32  # steps whose modal response stays in the cache until every row has read it


@kernel
def advance(
    first_step: int,
    last_step: int,
    travel: float,  # in a step
    behind: np.ndarray,
    loads: np.ndarray,
    cell: float,
    table: np.ndarray,  # [node + 1, column], for a unit load: modal forces, then the other rows' static corrections
    weights: np.ndarray,  # [row, mode]
    shaking: int,  # the first rows read accelerations, the others displacements
    jumps: bool,  # whether any mode moves at an end of the deck
    steps: np.ndarray,  # [mode, 10, lane], as in kernels.Structure
    state: np.ndarray,  # [mode, 3, lane]: q, v and f
    forces: np.ndarray,  # [CHUNK + 2, column]: each step, then the lowest and highest of them
    history: np.ndarray,  # [2, mode, CHUNK + 2, lane]: a, then q, laid out likewise
    extremes: np.ndarray,  # [row, 2, lane]: lowest and highest
) -> None:
    front = back = 0
    length = (len(table) - 2) * cell
    for start in range(first_step, last_step, CHUNK):
        for t in range(CHUNK):
            lead = (start + t) * travel
            while back < len(behind) and behind[back] <= lead:
                back += 1
            while front < back and lead - behind[front] > length:
                front += 1
            _load(lead, behind[front:back], loads[front:back], cell, table, forces[t])
            if jumps:
                _step_on(lead / travel, travel, behind, loads, back, table[0, : len(state)], forces[t], 1.0)
                _step_on(
                    (lead - length) / travel, travel, behind, loads, front, table[-2, : len(state)], forces[t], -1.0
                )
        for c in range(0, forces.shape[1], WIDTH):
            _bracket(forces, c, forces.shape[1])
        for m in range(len(state)):
            _vibrate(steps[m], state[m], forces[:, m], history[0, m], history[1, m])
            _bracket(history[0, m], 0, WIDTH)
            _bracket(history[1, m], 0, WIDTH)
        for row in range(shaking):
            _watch(weights[row], history[0], forces[:, 0], np.float32(0), extremes[row])
        for row in range(shaking, len(weights)):
            _watch(weights[row], history[1], forces[:, len(state) + row - shaking], np.float32(1), extremes[row])


@kernel
def _add(total: Any, a: Any, b: Any) -> Any:
    return plus(total, times(a, b))


@kernel
def _bracket(values: np.ndarray, first: int, stride: int) -> None:
    lowest = highest = load(values, first)
    for t in range(1, CHUNK):
        lowest, highest = (
            smaller(lowest, load(values, first + t * stride)),
            larger(highest, load(values, first + t * stride)),
        )
    store(values, first + CHUNK * stride, lowest)
    store(values, first + (CHUNK + 1) * stride, highest)


@kernel
def _load(lead: float, behind: np.ndarray, loads: np.ndarray, cell: float, table: np.ndarray, out: np.ndarray) -> None:
    columns, per_cell = len(out), 1 / cell
    for c in range(0, columns, WIDTH):
        store(out, c, spread(np.float32(0)))
    for k in range(len(behind)):
        place = (lead - behind[k]) * per_cell
        node = int(place)
        ahead = loads[k] * (place - node)
        left, right = spread(np.float32(loads[k] - ahead)), spread(np.float32(ahead))
        for c in range(0, columns, WIDTH):
            at = node * columns + c
            store(out, c, _add(_add(load(out, c), left, load(table, at)), right, load(table, at + columns)))


@kernel
def _step_on(
    lead: float,
    travel: float,
    behind: np.ndarray,
    loads: np.ndarray,
    first_short: int,
    shapes: np.ndarray,
    out: np.ndarray,
    sign: float,
) -> None:
    """Over an elastic end support the modal force jumps. Axles within half a step of the end, which `lead` is so
    many steps past, count in part, so that the jump acts at its true instant and not at the next step."""
    k = first_short
    while k > 0 and lead - behind[k - 1] / travel < 0.5:
        k -= 1
    while k < len(behind) and behind[k] / travel - lead < 0.5:
        share = 0.5 + lead - behind[k] / travel - (k < first_short)
        for m in range(len(shapes)):
            out[m] += sign * share * loads[k] * shapes[m]
        k += 1


@kernel
def _vibrate(s: np.ndarray, state: np.ndarray, force: np.ndarray, shake: np.ndarray, move: np.ndarray) -> None:
    q, v, old = load(state, 0), load(state, WIDTH), load(state, 2 * WIDTH)
    qq, qv, q_old, q_new = load(s, 0), load(s, WIDTH), load(s, 2 * WIDTH), load(s, 3 * WIDTH)
    vq, vv, v_old, v_new = load(s, 4 * WIDTH), load(s, 5 * WIDTH), load(s, 6 * WIDTH), load(s, 7 * WIDTH)
    friction, spring = spread(-s[8, 0]), spread(-s[9, 0])
    for t in range(CHUNK):
        new = spread(np.float64(force[t]))
        pushed, sped = _add(times(q_old, old), q_new, new), _add(times(v_old, old), v_new, new)
        q, v, old = _add(_add(pushed, qq, q), qv, v), _add(_add(sped, vq, q), vv, v), new
        store(move, t * WIDTH, q)
        store(shake, t * WIDTH, _add(_add(new, friction, v), spring, q))
    store(state, 0, q)
    store(state, WIDTH, v)
    store(state, 2 * WIDTH, old)


@kernel
def _watch(weights: np.ndarray, history: np.ndarray, static: np.ndarray, share: Any, extremes: np.ndarray) -> None:
    lowest, highest = load(extremes, 0), load(extremes, WIDTH)
    floor, ceiling = spread(share * static[CHUNK]), spread(share * static[CHUNK + 1])
    for m in range(len(weights)):
        weight, at = spread(weights[m]), (m * (CHUNK + 2) + CHUNK) * WIDTH
        a, b = times(weight, load(history, at)), times(weight, load(history, at + WIDTH))
        floor, ceiling = plus(floor, smaller(a, b)), plus(ceiling, larger(a, b))
    if not (exceeds(lowest, floor) or exceeds(ceiling, highest)):
        return
    for t in range(0, CHUNK, 4):
        a, b = spread(share * static[t]), spread(share * static[t + 1])
        c, d = spread(share * static[t + 2]), spread(share * static[t + 3])
        for m in range(len(weights)):
            weight, at = spread(weights[m]), (m * (CHUNK + 2) + t) * WIDTH
            a, b = _add(a, weight, load(history, at)), _add(b, weight, load(history, at + WIDTH))
            c, d = _add(c, weight, load(history, at + 2 * WIDTH)), _add(d, weight, load(history, at + 3 * WIDTH))
        lowest = smaller(lowest, smaller(smaller(a, b), smaller(c, d)))
        highest = larger(highest, larger(larger(a, b), larger(c, d)))
    store(extremes, 0, lowest)
    store(extremes, WIDTH, highest)
