"""Vertical track irregularity: spectra, and the profiles that wheels run on."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from railapp.errors import InputError
from railapp.model import Track
from railapp.results import Table

_GERMAN = {"low": 4.032e-7, "high": 10.80e-7}  # m2 rad/m
_FRA = dict(zip("123456", (1.2107, 1.0181, 0.6816, 0.5376, 0.2095, 0.0339), strict=True))  # cm2 rad/m
_CHINESE = np.array(  # TB/T 3352: S = A / f^n in mm2/(1/m), up to each f in 1/m
    [(0.0187, 1.0544e-5, 3.3891), (0.0474, 3.5588e-3, 1.9271), (0.1533, 1.9784e-2, 1.3643), (np.inf, 3.9488e-4, 3.4516)]
)  # fmt: skip
_PIECES_PER_WAVE = 40
_TILE = 64  # a tile of profile has _TILE x _TILE pieces
_RUN_OUT_M = 5.0


def spectrum(name: str, omega: np.ndarray) -> np.ndarray:
    """One-sided density in m2/(rad/m) at spatial frequencies in rad/m."""
    family, _, grade = name.partition("-")
    if family == "german":
        return _GERMAN[grade] * 0.8246**2 / ((omega**2 + 0.0206**2) * (omega**2 + 0.8246**2))
    if family == "fra":
        return 0.25e-4 * _FRA[grade] * 0.8245**2 / (omega**2 * (omega**2 + 0.8245**2))
    cycles = omega / (2 * np.pi)
    _, size, power = _CHINESE[np.searchsorted(_CHINESE[:, 0], cycles)].T
    return 1e-6 * size / cycles**power / (2 * np.pi)


class Surface(NamedTuple):
    """A stretch of profile as cubic pieces of equal length, each in powers of the distance from its start."""

    start: float
    step: float
    cubics: np.ndarray  # [piece, 4]

    @classmethod
    def through(cls, start: float, step: float, level: np.ndarray, curvature: np.ndarray) -> "Surface":
        slope = np.diff(level) / step - step * (2 * curvature[:-1] + curvature[1:]) / 6
        terms = (level[:-1], slope, curvature[:-1] / 2, np.diff(curvature) / (6 * step))
        return cls(start, step, np.column_stack(terms))

    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        return self.start + self.step * np.arange(len(self.cubics)), self.cubics[:, 0]


SMOOTH = Surface(0.0, 1.0, np.zeros((1, 4)))


class Profile(Protocol):
    @property
    def shortest_wave_m(self) -> float: ...

    def surface(self, first: float, last: float) -> Surface:
        """The profile over at least this stretch."""


@dataclass(frozen=True)
class RandomProfile:
    """A sum of cosines at the middles of equal frequency bands, of amplitude sqrt(2 S dW) and seeded phase."""

    track: Track

    @property
    def shortest_wave_m(self) -> float:
        return self.track.wavelengths_m[0]

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """Spatial frequencies and complex amplitudes."""
        highest, lowest = 2 * np.pi / np.array(self.track.wavelengths_m)
        band = (highest - lowest) / self.track.lines
        omega = lowest + band * (np.arange(self.track.lines) + 0.5)
        phase = np.random.default_rng(self.track.seed).uniform(0, 2 * np.pi, len(omega))
        return omega, np.sqrt(2 * spectrum(self.track.irregularity, omega) * band) * np.exp(1j * phase)

    def surface(self, first: float, last: float) -> Surface:
        step = self.shortest_wave_m / _PIECES_PER_WAVE
        length = step * _TILE**2
        tiles = range(int(first // length), int(last // length) + 1)
        return Surface(tiles[0] * length, step, np.vstack([_tile(self, step, index) for index in tiles]))


@lru_cache(maxsize=64)
def _tile(profile: RandomProfile, step: float, index: int) -> np.ndarray:
    """exp(iW(x + d)) = exp(iWx) exp(iWd) turns the sum over lines and points into one matrix product."""
    omega, amplitude = profile.lines()
    coarse = np.exp(1j * np.outer(step * _TILE * (index * _TILE + np.arange(_TILE + 1)), omega)) * amplitude
    fine = np.exp(1j * np.outer(omega, step * np.arange(_TILE)))
    level, curvature = ((rows @ fine).real.ravel()[: _TILE**2 + 1] for rows in (coarse, -coarse * omega**2))
    return Surface.through(0.0, step, level, curvature).cubics


@dataclass(frozen=True, eq=False)
class SampledProfile:
    """A cubic spline through levels at rising positions. Past its ends the track runs out level."""

    position: np.ndarray
    level: np.ndarray

    @property
    def shortest_wave_m(self) -> float:
        return max(8 * float(np.median(np.diff(self.position))), 0.2)

    def surface(self, first: float, last: float) -> Surface:
        from scipy.interpolate import CubicSpline

        spline = CubicSpline(self.position, self.level, bc_type="natural")
        step = self.shortest_wave_m / _PIECES_PER_WAVE
        x = first + step * np.arange(int((last - first) / step) + 2)
        inside = np.clip(x, self.position[0], self.position[-1])
        bend, slope = np.tanh((x - inside) / _RUN_OUT_M), spline(inside, 1)
        level = spline(inside) + slope * _RUN_OUT_M * bend
        return Surface.through(first, step, level, spline(inside, 2) - 2 * slope * bend * (1 - bend**2) / _RUN_OUT_M)


def profile_of(track: Track, record: Table | None, bridge_length_m: float) -> Profile | None:
    """The track's profile, or None where it is smooth. `record` is the table that `track.profile` names."""
    if record is None:
        return None if track.irregularity == "none" else RandomProfile(track)
    position = record["position"].values - track.profile_origin_m
    if position[0] > 0 or position[-1] < bridge_length_m:
        first, last = record["position"].values[[0, -1]]
        raise InputError(
            f"track.profile_origin_m: the profile runs from {first:.10g} to {last:.10g} m and does not cover "
            f"the bridge, which starts at {track.profile_origin_m:.10g} m"
        )
    return SampledProfile(position, record["level"].values)
