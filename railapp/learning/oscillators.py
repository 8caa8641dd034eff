"""The physics-guided network: damped oscillators, driven by learned functions of each axle's position.

At constant speed v, the spectrum of an output is

    Y(w) = sum over oscillators j and drives d of  H_j(w) * D_d(w) * F_jd(w / v) / v

H_j is an oscillator, or 1 for the static part. D_d sums the axles with their delays, and scales them by load or by
a power of speed. F_jd is the transform of a function of position, a weighted sum of sines over each span. A last
term lets the mass and dampers of the axles on a span change its oscillators as they move.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from railapp.results import Block

MAX_OSCILLATORS = 16
DRIVES = ("load", "wheels", "wheels by load", "dampers", "springs", "bogies", "sleeper ripple", "sleeper bounce")
HEARD_TO = 0.47  # of the sampling rate: beyond it, a filter against aliasing leaves next to nothing
HIGHEST_RATE_HZ = 400.0  # a faster record is modelled as if it had been filtered for this rate
_SHORTEST_WAVE_M, _MOST_SINES, _END_M = 0.55, 260, 3.0
SPAN, END, ENVELOPE = range(3)  # kinds of basis function
_HARMONICS = 8
_WIDEST_BOGIE_M = 3.6
_LOAD_N, _SPEED = 1e5, 20.0
# Where the vehicle filter starts: round values for each axle, over the mass of its wheelset. They are the masses of
# bogie and body, then the stiffness (1/s2) and damping (1/s) of the primary and of the secondary suspension.
_VEHICLE = (1.0, 6.0, 1000.0, 20.0, 200.0, 20.0)
_TRACK = (1e5, 150.0)


@dataclass(frozen=True)
class Crossing:
    """What a user knows of a passage."""

    behind: np.ndarray  # m behind the first axle
    loads: np.ndarray  # N
    speed: float  # m/s
    sampling_hz: float
    samples: int
    entry_s: float = 0.0  # when the first axle enters, from the first sample


def basis_of(spans_m: tuple[float, ...], sleepers: bool) -> np.ndarray:
    """Rows of (start, length, kind, half waves, is a cosine). Two cosines let a function jump at a support.

    A track with `sleepers` adds functions across each end of the bridge, and the envelopes of their ripple.
    """
    shortest = max(_SHORTEST_WAVE_M, 2 * sum(spans_m) / _MOST_SINES)
    rows = []
    for start, length in zip(np.cumsum([0, *spans_m]), spans_m, strict=False):
        rows += [(start, length, SPAN, count, 1) for count in (0, 1)]
        rows += [(start, length, SPAN, count, 0) for count in range(1, max(round(2 * length / shortest), 4) + 1)]
        rows += [(start, length, ENVELOPE, count, 0) for count in range(1, 11) if sleepers]
    for end in (0, sum(spans_m)) if sleepers else ():
        rows += [(end - _END_M, 2 * _END_M, END, count, 0) for count in range(1, 13)]
    return np.array(rows, float)


def plain_vehicle(sleepers: bool) -> np.ndarray:
    """Where the vehicle filter starts. With `sleepers`, the track's spring and each harmonic of the ripple follow."""
    return np.r_[np.log(_VEHICLE), *([np.log(_TRACK), [1, 0] * _HARMONICS] if sleepers else [])]


class Oscillators(nn.Module):
    """Every value is a buffer in float64: `identification` solves for them, so none needs a gradient."""

    spans: Tensor  # [span]: lengths in m
    basis: Tensor  # see `basis_of`
    orders: Tensor  # [output]: 2 for an acceleration, else 0
    poles: Tensor  # [oscillator, 2]: logarithms of the circular frequency and the damping ratio
    count: Tensor  # of the oscillators in use
    vehicle: Tensor  # see `plain_vehicle`
    sleeper_m: Tensor  # their spacing; 0 for a track without any
    weights: Tensor  # [output, static part or oscillator, drive, basis function]
    couplings: Tensor  # [output, oscillator, span, mass or damper]
    shares: Tensor  # [output, oscillator]: about how much of the response is its ringing
    mean_load: Tensor
    mean_presence: Tensor  # [span]
    pivot: Tensor  # rad/s: below about this, a response counts as static
    top_hz: Tensor  # the highest sampling rate that was learned from

    @classmethod
    def holding(cls, values: dict[str, np.ndarray | float]) -> Self:
        network = cls()
        for name, value in values.items():
            network.register_buffer(name, torch.tensor(value, dtype=torch.float64))
        return network

    @classmethod
    def from_arrays(cls, arrays: dict[str, Block]) -> Self:
        return cls.holding({name: arrays[name].load() for name in cls.__annotations__})

    @property
    def used(self) -> Tensor:
        return self.poles[: int(self.count)]

    @property
    def main_frequency_hz(self) -> float:
        """That of the oscillator that rings most."""
        return float(self.poles[self.shares.sum(0).argmax(), 0].exp()) / (2 * math.pi)

    def shapes(self, wavenumber: Tensor) -> Tensor:
        """The Fourier transform of each basis function: [..., function]."""
        _, length, _, count, cosine = self.basis.T
        regions, which = torch.unique(self.basis[:, :3], dim=0, return_inverse=True)
        ripple = self.harmonic(wavenumber) * 2 * math.pi / self.sleeper_m.clamp(min=1e-9)
        kappa = wavenumber[..., None] + 1e-7 - ripple[..., None] * (regions[:, 2] == ENVELOPE)  # off removable poles
        first, last = (_turn(-kappa * x) for x in (regions[:, 0], regions[:, :2].sum(1)))
        ends = torch.stack([first - last, first + last], -1)
        ends = torch.cat([ends, 1j * kappa[..., None] * ends], -1).flatten(-2)
        own, column = count * math.pi / length, (4 * which + count % 2 + 2 * cosine).long()
        size = torch.where(cosine > 0, 1, own) / (own**2 - kappa.square()[..., which])
        return torch.view_as_complex(torch.view_as_real(ends[..., column]) * size[..., None])

    def harmonic(self, wavenumber: Tensor) -> Tensor:
        """The nearest harmonic of the sleepers' ripple."""
        return torch.round(wavenumber * self.sleeper_m / (2 * math.pi))

    def drives(self, crossing: Crossing, omega: Tensor) -> Tensor:
        """[frequency, drive], before the vehicle filter."""
        loads, speed = torch.tensor(crossing.loads) / _LOAD_N, crossing.speed / _SPEED
        ones, extra = torch.ones_like(loads), loads - self.mean_load / _LOAD_N
        gaps = np.diff(crossing.behind)
        gaps = np.where(gaps < _WIDEST_BOGIE_M, gaps, 0)
        partner = torch.tensor(np.r_[gaps, 0] - np.r_[0, gaps])  # how far behind the other axle of the bogie is
        gains = torch.stack(
            [loads, speed**2 * ones, speed**2 * extra, speed * ones, ones, speed**2 * partner, loads, loads], 1
        )
        gains /= crossing.speed
        angle = omega[:, None] * (torch.tensor(crossing.behind) / crossing.speed + crossing.entry_s)
        return torch.complex(angle.cos() @ gains, -angle.sin() @ gains)

    def presence(self, crossing: Crossing, samples: int) -> Tensor:
        """[span, sample]: the axles on each span, weighed by sin² of their place on it, less the usual number."""
        lead = (np.arange(samples) / crossing.sampling_hz - crossing.entry_s) * crossing.speed
        rows, spans = [], self.spans.numpy()
        for start, length in zip(np.cumsum([0, *spans]), spans, strict=False):
            first, last = (np.searchsorted(crossing.behind, lead - x) for x in (start + length, start))
            sums = np.r_[0, np.cumsum(np.exp(-2j * np.pi * crossing.behind / length))]
            rows.append(
                (last - first - (np.exp(2j * np.pi * (lead - start) / length) * (sums[last] - sums[first])).real) / 2
            )
        return torch.tensor(np.array(rows)) - self.mean_presence[:, None]

    def vibration(self, omega: Tensor) -> Tensor:
        """[output, frequency]: the gain that takes the static part out of a response."""
        ratio = (omega / self.pivot) ** 4
        return torch.where(self.orders[:, None] > 0, 1, ratio / (1 + ratio))

    def predict(
        self, crossing: Crossing, frequency_factor: float = 1.0, check: Callable[[], None] = lambda: None
    ) -> np.ndarray:
        """[sample, output]. `frequency_factor` scales every oscillator's frequency and leaves the static part."""
        from scipy.fft import next_fast_len

        poles, rate = self.used + torch.tensor([math.log(frequency_factor), 0]), crossing.sampling_hz
        decay_s = min(7 / float(poles.sum(1).min().exp()), 60) if len(poles) else 0
        passed_s = crossing.entry_s + (crossing.behind[-1] + float(self.spans.sum())) / crossing.speed
        size = next_fast_len(int(max(crossing.samples, passed_s * rate) + (decay_s + 1) * rate), real=True)
        band_hz = min(rate, float(self.top_hz))
        omega = 2 * math.pi * rate / size * torch.arange(int(size * band_hz / rate) // 2 + 1, dtype=torch.float64)
        weights = self.weights[:, : len(poles) + 1]
        parts = []
        for part in omega.split(4096):
            check()
            parts.append(self._forced(crossing, part, poles, weights))
        spectrum = torch.cat(parts, -1) * differentiated(omega, self.orders)
        spectrum *= rate * roll_off(omega, band_hz)

        gains = torch.einsum("fjk,ojsk->osf", coupling_filters(omega, poles), self.couplings[:, : len(poles)] + 0j)
        presence, vibration, coupled = self.presence(crossing, size), self.vibration(omega), spectrum
        for _ in range(30):
            check()
            moved = torch.fft.rfft(presence * torch.fft.irfft(coupled * vibration, size)[:, None])[..., : len(omega)]
            before, coupled = coupled, spectrum + (gains * moved).sum(1)
            if ((coupled - before).norm(dim=1) <= 2e-4 * spectrum.norm(dim=1)).all():
                spectrum = coupled  # a series that does not settle is left out
                break
        return torch.fft.irfft(spectrum, size)[:, : crossing.samples].T.numpy()

    def _forced(self, crossing: Crossing, omega: Tensor, poles: Tensor, weights: Tensor) -> Tensor:
        drives = self.drives(crossing, omega) * drive_filters(
            omega, self.harmonic(omega / crossing.speed), self.vehicle
        )
        forces = weighed(self.shapes(omega / crossing.speed), weights)
        return ((forces * drives[:, None, None]).sum(-1) * responses(omega, poles)[:, None]).sum(-1).T


def _turn(angle: Tensor) -> Tensor:
    return torch.complex(angle.cos(), angle.sin())


def weighed(shapes: Tensor, weights: Tensor) -> Tensor:
    """Sum complex `shapes` [..., function] with real `weights` [***, function], to [..., ***]."""
    flat = weights.reshape(-1, weights.shape[-1]).T
    summed = torch.complex(shapes.real.contiguous() @ flat, shapes.imag.contiguous() @ flat)
    return summed.reshape(*shapes.shape[:-1], *weights.shape[:-1])


def roll_off(omega: Tensor, rate: Tensor | float) -> Tensor:
    """A filter against aliasing that halves at 0.45 of the sampling rate, as those of loggers do."""
    return torch.special.erfc((omega / (2 * math.pi * rate) - 0.45) / 0.0255) / 2


def differentiated(omega: Tensor, orders: Tensor) -> Tensor:
    return torch.where(orders.reshape(-1, *[1] * omega.dim()) > 0, -(omega**2), 1)


def responses(omega: Tensor, poles: Tensor) -> Tensor:
    """[..., static part or oscillator], each with a static gain of 1."""
    ratio = omega[..., None] / poles[:, 0].exp()
    own = 1 / torch.complex(1 - ratio**2, 2 * poles[:, 1].exp() * ratio)
    return torch.cat([torch.ones(*omega.shape, 1, dtype=own.dtype), own], -1)


def coupling_filters(omega: Tensor, poles: Tensor) -> Tensor:
    """[..., oscillator, mass or damper]."""
    own = responses(omega, poles)[..., 1:]
    return torch.stack([own, own * 1j * omega[..., None] / poles[:, 0].exp()], -1)


def apparent_mass(omega: Tensor, vehicle: Tensor) -> Tensor:
    """What a wheel weighs at each frequency, over its own mass, with a bogie and a car body sprung above it."""
    bogie, body, primary, primary_damper, secondary, secondary_damper = vehicle[:6].exp()
    s = 1j * omega
    above = bogie + body / (1 + body * s**2 / (secondary + secondary_damper * s))
    return 1 + above / (1 + above * s**2 / (primary + primary_damper * s))


def drive_filters(omega: Tensor, harmonic: Tensor, vehicle: Tensor) -> Tensor:
    """[..., drive]. On a track with sleepers the wheel also bounces on the track's spring."""
    mass = apparent_mass(omega, vehicle)
    one, bounce, ripple = torch.ones_like(mass), torch.ones_like(mass), torch.zeros_like(mass)
    if len(vehicle) > len(_VEHICLE):
        stiffness, damping = vehicle[6:8].exp()
        bounce = 1 / (1 - mass * omega**2 / (stiffness + 1j * damping * omega))
        sizes = torch.complex(vehicle[8::2], vehicle[9::2])[harmonic.clamp(1, _HARMONICS).long() - 1]
        ripple = sizes * (harmonic > 0) / harmonic.clamp(min=1) ** 4
    wheel = mass * bounce
    return torch.stack(
        [one, wheel, wheel, one, one, (mass - 1) * bounce, ripple, ripple * wheel * (omega / 100) ** 2], -1
    )
