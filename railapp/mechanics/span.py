"""One span as a single beam element of high polynomial degree.

The unknown is the bending deflection b(x), a Legendre series. The section rotates by b', the sagging moment is
M = EI b'', and shear adds -M/GAs to the deflection (no rotary inertia). The first four shape functions belong
to the deflection and rotation of the two ends and solve the static beam exactly; the rest vanish at both ends.
Frequencies converge exponentially with the degree, at under two unknowns per mode.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre

ROTATIONS = [1, 3]  # the end unknowns are (deflection, rotation) at the left, then at the right


@dataclass(frozen=True)
class Span:
    start: float
    length: float
    bending: float  # EI
    mass: float
    shear: float  # GAs; infinite for an Euler-Bernoulli beam

    def half_waves(self, omega: float) -> float:
        """Half wavelengths in the span at `omega`, from EI k^4 = m w^2 (1 + EI k^2 / GAs)."""
        inertia = self.mass * omega**2
        sheared = inertia / (2 * self.shear)
        return float(np.sqrt(sheared + np.sqrt(sheared**2 + inertia / self.bending))) * self.length / np.pi

    def omega(self, half_waves: np.ndarray) -> np.ndarray:
        """The inverse of `half_waves`: the circular frequencies of the span when simply supported."""
        k = half_waves * np.pi / self.length
        return k**2 * np.sqrt(self.bending / self.mass / (1 + self.bending * k**2 / self.shear))

    def simply_supported(self, quantity: str, at: np.ndarray, load_at: np.ndarray) -> np.ndarray:
        """An effect at `at` under a unit downward load, were the span simply supported. Arrays broadcast."""
        left = np.minimum(at, load_at) - self.start
        right = self.start + self.length - np.maximum(at, load_at)
        moment = left * right / self.length
        if quantity == "moment":
            return moment
        if quantity in ("shear", "rotation"):
            before = (load_at > at) | (at <= self.start)  # the section is before the load
            if quantity == "shear":
                return np.where(before, right, -left) / self.length
            near, far = np.where(before, left, right), np.where(before, right, left)
            return (
                np.where(before, -far, far) * (self.length**2 - far**2 - 3 * near**2) / (6 * self.bending * self.length)
            )
        return -moment * ((self.length**2 - left**2 - right**2) / (6 * self.bending) + 1 / self.shear)


class Element:
    """Stiffness, mass and shape functions of a span, accurate up to `omega`."""

    def __init__(self, span: Span, omega: float) -> None:
        self.span = span
        self.half_waves = span.half_waves(omega)
        self.size = int(1.7 * self.half_waves) + 12
        half = span.length / 2
        softness = span.bending / (span.shear * half**2)
        bending, slope, curvature, third = _basis(self.size)
        deflection = bending - softness * curvature
        left = (-1.0) ** np.arange(self.size)
        ends = np.array([left @ deflection, left @ slope / half, deflection.sum(0), slope.sum(0) / half])
        to_basis = np.eye(self.size)
        to_basis[:4, :4] = np.linalg.inv(ends[:, :4])
        to_basis[:4, 4:] = -to_basis[:4, :4] @ ends[:, 4:]
        deflection, curvature, third = deflection @ to_basis, curvature @ to_basis, third @ to_basis
        weight = 2 / (2 * np.arange(self.size) + 1)
        energy = (curvature.T * weight) @ curvature + softness * (third.T * weight) @ third
        self.stiffness = span.bending / half**3 * energy
        self.mass = span.mass * half * (deflection.T * weight) @ deflection
        convert = _to_chebyshev(self.size)
        self._series = {"displacement": convert @ deflection, "moment": span.bending / half**2 * convert @ curvature}
        self._series["rotation"] = convert @ slope @ to_basis / half
        self._series["shear"] = span.bending / half**3 * convert @ third

    def shapes(self, quantity: str, x: np.ndarray) -> np.ndarray:
        """Displacement, rotation, moment or shear at each of `x` (rows) for a unit value of each unknown (columns)."""
        local = 2 * (x - self.span.start) / self.span.length - 1
        return np.cos(np.arccos(local.clip(-1, 1))[:, None] * np.arange(self.size)) @ self._series[quantity]


@cache
def _to_chebyshev(size: int) -> np.ndarray:
    """From Legendre to Chebyshev coefficients, whose series is evaluated without a loop over the degree."""
    points = chebyshev.chebpts1(size)
    return np.linalg.solve(chebyshev.chebvander(points, size - 1), legendre.legvander(points, size - 1))


@cache
def _basis(size: int) -> tuple[np.ndarray, ...]:
    """Legendre coefficients of 1, x and the functions with orthonormal curvature, and of three derivatives."""
    curvature = np.diag(np.sqrt(np.arange(size - 2) + 0.5), k=2)
    slope = legendre.legint(curvature)[:size]
    slope[0, 1] = 1
    bending = legendre.legint(slope)[:size]
    bending[0, 0] = 1
    return bending, slope, curvature, np.vstack([legendre.legder(curvature), np.zeros(size)])
