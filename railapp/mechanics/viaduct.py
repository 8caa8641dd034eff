"""One plane of a viaduct as four layers of beams, reduced to a few dozen shapes."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import interpolate, linalg

from railapp.model.viaduct import POINTS, Viaduct
from railapp.units import GRAVITY

CUTOFF_HZ = 35.0
RAIL_STEP_M = 0.1
APPROACH_M = 5.0  # the track is clamped this far beyond each abutment
_TRACK_MASS = (121.3, 1275.0, 1400.0)  # kg/m: both rails, slab, base plate
_TRACK_BENDING = {True: (2.16e6, 9.8e9, 1.28e10), False: (1.325e7, 6.0e7, 5.1e7)}  # N m2, lateral or not
_FIBRES_M = {True: (0.075, 1.275, 1.475, 2.75), False: (-0.081, 0.1, 0.095, -1.91)}  # from each layer's own axis
_PIER_AREA_M2, _PIER_MODULUS, _DENSITY, _VERTICAL_BEARINGS, _VERTICAL_BEDDING = 11.14, 3.2e10, 2500.0, 2e10, 5e9
GROUND = -1


@dataclass(frozen=True)
class Frame:
    """Nodes that move and turn in one plane. Node n has the unknowns 2 n and 2 n + 1."""

    places: list[float]
    masses: np.ndarray  # [node]
    beams: list[tuple[int, int, float]]  # two nodes and EI
    springs: list[tuple[int, int, float]]  # two nodes, or one and GROUND, and the stiffness
    bearings: list[tuple[int, int]]  # girder, then pier or GROUND; lateral plane only
    clamped: list[int]
    piers: list[int]  # these do not turn
    rail: list[int]
    middle: list[list[int]]  # each layer's nodes along the middle span


@dataclass(frozen=True)
class Plane:
    modes: np.ndarray  # rows: mass, damping, stiffness without the bearings, participation
    bearings: np.ndarray  # [bearing, mode]
    law: np.ndarray
    rail: np.ndarray  # [point, mode], from APPROACH_M before the bridge
    strain: np.ndarray  # [grating, mode]
    deck: np.ndarray  # [mode], at the middle of the middle span
    first_hz: float


def bearing_law(viaduct: Viaduct) -> np.ndarray:
    """Stiffness, yield force and hardening ratio of the pair at a girder's end."""
    weight = (viaduct.girder_mass_kg_per_m + sum(_TRACK_MASS)) * viaduct.span_m * GRAVITY / 2
    force = viaduct.bearing_friction * weight if viaduct.bearings == "sliding" else 2 * viaduct.bearing_yield_N
    return np.array([force / viaduct.bearing_yield_m, force, viaduct.bearing_hardening_ratio])


def rayleigh(viaduct: Viaduct) -> tuple[float, float]:
    low, high = 2 * np.pi * 5.12, 2 * np.pi * 17.04
    return 2 * viaduct.damping_ratio * low * high / (low + high), 2 * viaduct.damping_ratio / (low + high)


def frame_of(viaduct: Viaduct, lateral: bool) -> Frame:
    span, spans, per_span = viaduct.span_m, viaduct.spans, POINTS + 1
    local = np.r_[0, span * (0.5 + 4.5 / 32.5 * (np.arange(POINTS) - POINTS // 2)), span]
    along = np.r_[-APPROACH_M, (span * np.arange(spans)[:, None] + local[:-1]).ravel(), span * spans]
    along = np.r_[along, along[-1] + APPROACH_M]
    places, masses, beams = list[float](), list[float](), list[tuple[int, int, float]]()

    def shares(x: np.ndarray) -> np.ndarray:
        return np.convolve(np.diff(x), [0.5, 0.5])

    def beam(x: np.ndarray, mass: float, bending: float) -> list[int]:
        nodes = list(range(len(places), len(places) + len(x)))
        places.extend(x)
        masses.extend(mass * shares(x))
        beams.extend((a, b, bending) for a, b in pairwise(nodes))
        return nodes

    track = [beam(along, mass, bending) for mass, bending in zip(_TRACK_MASS, _TRACK_BENDING[lateral], strict=True)]
    bending = viaduct.lateral_stiffness_Nm2 if lateral else viaduct.vertical_stiffness_Nm2
    girders = [beam(local + span * index, viaduct.girder_mass_kg_per_m, bending) for index in range(spans)]
    height = viaduct.pier_height_m
    pier_mass = (33 / 140 if lateral else 1 / 3) * _DENSITY * _PIER_AREA_M2 * height
    piers = list(range(len(places), len(places) + spans - 1))
    places.extend(span * np.arange(1, spans))
    masses.extend([pier_mass] * len(piers))
    pier = 3 * viaduct.pier_stiffness_Nm2 / height**3 if lateral else _PIER_MODULUS * _PIER_AREA_M2 / height
    springs = [(node, GROUND, pier) for node in piers]
    mortar, sliding = (viaduct.mortar_N_per_m2, viaduct.sliding_layer_N_per_m2) if lateral else [_VERTICAL_BEDDING] * 2
    for (upper, lower), bedding in zip(pairwise(track), (viaduct.fastener_N_per_m2, mortar), strict=True):
        springs += zip(upper, lower, bedding * shares(along), strict=True)
    under = [[nodes[1 + per_span * index :][: per_span + 1] for nodes in track] for index in range(spans)]
    for layers, girder in zip(under, girders, strict=True):
        springs += zip(layers[2], girder, sliding * shares(local), strict=True)
    supports = [GROUND, *piers, GROUND]
    bearings = [(girder[-end], supports[index + end]) for index, girder in enumerate(girders) for end in (0, 1)]
    if not lateral:
        springs, bearings = springs + [(*pair, _VERTICAL_BEARINGS) for pair in bearings], []
    clamped, middle = [nodes[end] for nodes in track for end in (0, -1)], [*under[spans // 2], girders[spans // 2]]
    return Frame(places, np.array(masses), beams, springs, bearings, clamped, piers, track[0], middle)


def _stiffness(frame: Frame) -> np.ndarray:
    """With two rows and columns more, for the ground."""
    matrix = np.zeros((2 * len(frame.places) + 2,) * 2)
    pattern = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
    for a, b, bending in frame.beams:
        length = frame.places[b] - frame.places[a]
        scale = np.array([1, length, 1, length])
        matrix[2 * a : 2 * b + 2, 2 * a : 2 * b + 2] += bending / length**3 * pattern * np.outer(scale, scale)
    for a, b, spring in frame.springs:
        matrix[[2 * a, 2 * b, 2 * a, 2 * b], [2 * a, 2 * b, 2 * b, 2 * a]] += spring * np.array([1, 1, -1, -1])
    return matrix


@lru_cache(maxsize=8)
def plane_of(viaduct: Viaduct, lateral: bool) -> Plane:
    """The elastic modes below the cutoff, and the static shape for a slip of each bearing."""
    frame, law = frame_of(viaduct, lateral), bearing_law(viaduct)
    full, free = _stiffness(frame), np.setdiff1d(np.arange(len(frame.places)), frame.clamped)
    moves, turns = 2 * free, 2 * np.setdiff1d(free, frame.piers) + 1
    turning = -linalg.solve(full[np.ix_(turns, turns)], full[np.ix_(turns, moves)], assume_a="pos")
    root = np.sqrt(frame.masses[free])
    loose = (full[np.ix_(moves, moves)] + full[np.ix_(moves, turns)] @ turning) / np.outer(root, root)
    slips = np.zeros((len(frame.bearings), len(frame.places) + 1))
    for row, pair in zip(slips, frame.bearings, strict=True):
        row[list(pair)] = 1, -1
    slips = slips[:, free] / root
    elastic = loose + law[0] * slips.T @ slips
    squares, every = linalg.eigh(elastic, driver="evd")
    kept = max(int(np.searchsorted(squares, (2 * np.pi * CUTOFF_HZ) ** 2)), 3 * viaduct.spans)
    rest = every[:, kept:]
    residual = rest @ (rest.T @ np.vstack([slips, root]).T / squares[kept:, None])
    basis = np.hstack([every[:, :kept], linalg.orth(residual / np.linalg.norm(residual, axis=0), 1e-6)])
    stiffness, mix = linalg.eigh(basis.T @ loose @ basis)
    basis = basis @ mix
    shapes = np.zeros((len(full), len(stiffness)))
    shapes[moves] = basis / root[:, None]
    shapes[turns] = turning @ shapes[moves]

    def curve(nodes: list[int]) -> interpolate.CubicHermiteSpline:
        at = np.array(nodes)
        return interpolate.CubicHermiteSpline(np.array(frame.places)[at], shapes[2 * at], shapes[2 * at + 1])

    strain = [
        -fibre * curve(nodes)(np.array(frame.places)[nodes[1:-1]], 2)
        for fibre, nodes in zip(_FIBRES_M[lateral], frame.middle, strict=True)
    ]
    rail = curve(frame.rail)(np.arange(-APPROACH_M, frame.places[frame.rail[-1]], RAIL_STEP_M))
    alpha, beta = rayleigh(viaduct)
    modes = np.array([np.ones(len(stiffness)), alpha + beta * stiffness, stiffness, root @ basis])
    deck = shapes[2 * frame.middle[-1][POINTS // 2 + 1]]
    first = float(np.sqrt(squares[0]) / (2 * np.pi))
    return Plane(modes, slips @ basis, law, np.ascontiguousarray(rail), np.vstack(strain), deck, first)
