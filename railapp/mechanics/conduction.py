"""Heat conduction through layers, in one dimension.

Linear finite elements give thermal modes, each integrated exactly for a surface flux that is linear over a step.
The flux into the top is h(t) (outside(t) - T); the bottom exchanges heat with `below` through a fixed coefficient.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from railapp.compiled import kernel

_FIRST_M, _GROWTH = 0.008, 0.12  # an element at depth z is about _FIRST_M + _GROWTH z long


def mesh(thicknesses_m: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The depths of the nodes, and each element's layer."""
    edges, start = np.r_[0, np.cumsum(thicknesses_m)], _FIRST_M / _GROWTH
    nodes, layers = [0.0], []
    for layer, (top, bottom) in enumerate(zip(edges[:-1] + start, edges[1:] + start, strict=True)):
        count = max(int(np.ceil(np.log(bottom / top) / _GROWTH)), 2)
        nodes += list(np.geomspace(top, bottom, count + 1)[1:] - start)
        layers += [layer] * count
    return np.array(nodes), np.array(layers)


def at_depths(nodes: np.ndarray, depths: Sequence[float] | np.ndarray) -> np.ndarray:
    """[node, depth]: the weights that interpolate a profile."""
    return np.array([np.interp(depths, nodes, row) for row in np.eye(len(nodes))])


def mean_and_gradient(nodes: np.ndarray, thickness: float) -> np.ndarray:
    """[node, 2]: weights for the mean of the top `thickness`, and for its equivalent linear gradient.

    The gradient is the first moment about mid-depth over the second moment of area, positive for a warmer top.
    """
    depths = (np.arange(400) + 0.5) / 400 * thickness
    lever = thickness / 2 - depths
    return at_depths(nodes, depths) @ np.column_stack([np.full(400, 1 / 400), lever / (lever @ lever)])


def conduct(
    nodes: np.ndarray,
    conductivity: np.ndarray,
    capacity: np.ndarray,
    top: tuple[np.ndarray, np.ndarray],
    bottom: tuple[float, np.ndarray],
    step_s: float,
    weights: np.ndarray,
) -> np.ndarray:
    """[step, output], from the steady state of the first day's means. `weights` are [node, output].

    Each element has a conductivity in W/mK and a capacity in J/m3K. `top` and `bottom` are a film coefficient in
    W/m2K and the temperature outside.
    """
    lengths, (film, outside), (bottom_film, below) = np.diff(nodes), top, bottom

    def assembled(own: np.ndarray, coupled: np.ndarray) -> np.ndarray:
        return np.diag(np.r_[own, 0] + np.r_[0, own]) + np.diag(coupled, 1) + np.diag(coupled, -1)

    stiffness = assembled(conductivity / lengths, -conductivity / lengths)
    mass = assembled(capacity * lengths * 5 / 12, capacity * lengths / 12)  # halfway to lumped: fourth order
    mean_film, day = film.mean(), max(round(86_400 / step_s), 1)
    stiffness[0, 0] += mean_film
    stiffness[-1, -1] += bottom_film
    rates, shapes = eigh(stiffness, mass, check_finite=False)
    decay, average = np.exp(-rates * step_s), -np.expm1(-rates * step_s) / (rates * step_s)
    old, new = (average - decay) / rates, (1 - average) / rates
    upper, lower = np.ascontiguousarray(shapes[0]), bottom_film * shapes[-1]
    state = (upper * mean_film * outside[:day].mean() + lower * below[:day].mean()) / rates
    gains = np.array([decay, old * upper, new * upper, old * lower, new * lower, upper])
    history = np.empty((len(outside), len(rates)))
    history[0] = state
    _step(gains, mean_film, film, outside, below, history)
    return history @ (shapes.T @ weights)


@kernel
def _step(
    gains: np.ndarray, mean_film: float, film: np.ndarray, outside: np.ndarray, below: np.ndarray, state: np.ndarray
) -> None:
    """The modes hold the mean film; the rest of it is a flux that depends on the new surface temperature."""
    modes, flux, own = state.shape[1], mean_film * outside[0], 0.0
    for mode in range(modes):
        own += gains[5, mode] * gains[2, mode]
    for now in range(1, len(outside)):
        free, before, after = 0.0, below[now - 1], below[now]
        for mode in range(modes):
            value = gains[0, mode] * state[now - 1, mode] + gains[1, mode] * flux
            value += gains[3, mode] * before + gains[4, mode] * after
            state[now, mode] = value
            free += gains[5, mode] * value
        extra = film[now] - mean_film
        flux = (film[now] * outside[now] - extra * free) / (1 + extra * own)
        for mode in range(modes):
            state[now, mode] += gains[2, mode] * flux
