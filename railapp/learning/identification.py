"""Fits `Oscillators` to passages, as a task of the shared trainer.

An epoch is one step of variable projection, on a sample of the lines of each passage's spectrum. The weights are
linear, so Bayesian least squares gives them at once; the evidence sets the prior of each group of weights, and
switches off those that the data does not call for. Frequencies, damping, the vehicle filter and the timing of
measured passages then take a Gauss-Newton step. A record that is cut off while the bridge still rings differs from
a whole one by a free vibration, which is projected out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn

from railapp.learning import oscillators as net
from railapp.learning import solving
from railapp.learning.alignment import align
from railapp.learning.metrics import relative_error
from railapp.learning.oscillators import DRIVES, HEARD_TO, MAX_OSCILLATORS, Crossing, Oscillators
from railapp.learning.peaks import missing_poles, shared_peaks
from railapp.results import Progress

LINES, FEWEST_LINES = 5000, 64  # of all passages together, and of each
MOST_PASSAGES = 200  # an even spread of a larger set is fitted
_ROUGHNESS = 3.3  # rad/m: the irregularity is followed down to wavelengths of 1.9 m
_BANDS = torch.tensor([0.5, 1, 1.7, 2.5, _ROUGHNESS, 6, 9.5])  # rad/m: weights of one band share a prior
_MOST_WEIGHTS = 2000
_NUDGE = 1e-6


@dataclass
class _Lines:
    """Spectral lines as [passage, line]; `real` is 0 where a short passage is padded."""

    omega: Tensor
    real: Tensor
    values: Tensor  # [output, passage, line]
    coupled: Tensor  # [output, passage, line, span]
    rate: Tensor  # [passage, 1]
    scale: Tensor  # [output, passage, 1]: the norm of each whole spectrum


@dataclass
class OscillatorTask:
    crossings: Sequence[Crossing]
    targets: Sequence[np.ndarray]  # [sample, output]
    validation_crossings: Sequence[Crossing]
    validation_targets: Sequence[np.ndarray]
    spans_m: tuple[float, ...]
    orders: tuple[int, ...]
    measured: bool  # speeds and entry times are estimates
    sleeper_spacing_m: float  # 0 where the wheels run on the deck itself
    seed: int
    progress: Progress
    latest: list[np.ndarray] = field(default_factory=list)  # the last predictions of the validation passages

    def build(self) -> Oscillators:
        kept = np.unique(np.linspace(0, len(self.crossings) - 1, MOST_PASSAGES).round().astype(int))
        self.crossings, self.targets = [self.crossings[i] for i in kept], [self.targets[i] for i in kept]
        basis, outputs = net.basis_of(self.spans_m, self.sleeper_spacing_m > 0), len(self.orders)
        top_hz = min(max(crossing.sampling_hz for crossing in self.crossings), net.HIGHEST_RATE_HZ)
        found = shared_peaks(*self._spread(40), self.orders, HEARD_TO * top_hz, self.sleeper_spacing_m)
        found = found[: 0 if self._static else None]
        poles = np.zeros((MAX_OSCILLATORS, 2))
        poles[: len(found)] = found
        groups = outputs, MAX_OSCILLATORS + 1, len(DRIVES) + 1, 2 * len(_BANDS) + 5
        network = Oscillators.holding(
            {
                "spans": np.array(self.spans_m),
                "basis": basis,
                "orders": np.array(self.orders),
                "poles": poles,
                "count": len(found),
                "vehicle": net.plain_vehicle(self.sleeper_spacing_m > 0),
                "weights": np.zeros((outputs, MAX_OSCILLATORS + 1, len(DRIVES), len(basis))),
                "couplings": np.zeros((outputs, MAX_OSCILLATORS, len(self.spans_m), 2)),
                "shares": np.zeros((outputs, MAX_OSCILLATORS)),
                "mean_load": float(np.mean([crossing.loads.mean() for crossing in self.crossings])),
                "mean_presence": np.zeros(len(self.spans_m)),
                "pivot": math.exp(found[:, 0].min()) / 2 if len(found) else 10.0,
                "top_hz": top_hz,
                "sleeper_m": self.sleeper_spacing_m,
                # What the next epoch starts from:
                "epoch": 0,
                "next_poles": poles,
                "next_count": len(found),
                "next_vehicle": net.plain_vehicle(self.sleeper_spacing_m > 0),
                "timing": np.zeros((len(self.crossings), 2)),
                "priors": np.zeros(groups),  # variances; 0 until a group has been fitted
                "noise": np.zeros((outputs, len(self.crossings), self._line_count)),
            }
        )
        passing = [
            network.presence(crossing, crossing.samples).numpy() for crossing in self.crossings[:: len(kept) // 12 + 1]
        ]
        network.mean_presence += torch.tensor(np.mean([row[:, row.sum(0) > 0].mean(1) for row in passing], axis=0))
        self._lines = self._sample_lines(network)
        self._inputs: tuple[Tensor, Tensor] | None = None
        return network

    @property
    def _static(self) -> bool:
        """At one speed, static channels cannot tell a vibration or a rough track from their influence line."""
        speeds = [crossing.speed for crossing in self.crossings]
        return not any(self.orders) and max(speeds) < 1.02 * min(speeds)

    @property
    def _line_count(self) -> int:
        most = max(
            len(y) * min(1, net.HIGHEST_RATE_HZ / c.sampling_hz)
            for c, y in zip(self.crossings, self.targets, strict=True)
        )
        return max(min(LINES // len(self.crossings), int(most) // 2), FEWEST_LINES)

    def _sample_lines(self, network: Oscillators) -> _Lines:
        """Lines are likelier where the response is strong round about, never by their own noise."""
        from scipy.ndimage import uniform_filter1d

        rng, count, rows = np.random.default_rng(self.seed), self._line_count, []
        for crossing, target in zip(self.crossings, self.targets, strict=True):
            self.progress.check()
            size, rate = len(target), crossing.sampling_hz
            spectrum = torch.fft.rfft(torch.tensor(target.T, dtype=torch.float64))
            omega = 2 * math.pi * torch.fft.rfftfreq(size, 1 / rate, dtype=torch.float64)
            vibration = torch.fft.irfft(spectrum * network.vibration(omega), size)
            coupled = torch.fft.rfft(network.presence(crossing, size) * vibration[:, None])
            usable = int((omega <= 2 * math.pi * HEARD_TO * min(rate, float(network.top_hz))).sum())
            scale = spectrum.norm(dim=1, keepdim=True).clamp(min=1e-300)
            power = uniform_filter1d((spectrum / scale)[:, :usable].abs().square().sum(0).numpy(), 7)
            chance = np.abs(power) ** 0.4 + 1e-12
            chosen = np.sort(np.argsort(rng.exponential(size=usable) / chance)[:count])
            at, real = torch.tensor(np.resize(chosen, count)), (torch.arange(count) < len(chosen)).double()
            rows.append((omega[at], real, spectrum[:, at] / rate, coupled[..., at].mT / rate, scale / rate))
        omegas, reals, values, coupleds, scales = zip(*rows, strict=True)
        rates = torch.tensor([[crossing.sampling_hz] for crossing in self.crossings], dtype=torch.float64)
        stack = torch.stack
        return _Lines(stack(omegas), stack(reals), stack(values, 1), stack(coupleds, 1), rates, stack(scales, 1))

    def _drives_and_shapes(self, network: Oscillators, faster: float = 0.0) -> tuple[Tensor, Tensor]:
        crossings = self._timed(network, faster)
        omega, speeds = (
            self._lines.omega,
            torch.tensor([[crossing.speed] for crossing in crossings], dtype=torch.float64),
        )
        return torch.stack(list(map(network.drives, crossings, omega))), network.shapes(omega / speeds)

    def _wanted(self, network: Oscillators, omega: float) -> Tensor:
        """[drive, function]: what may drive an oscillator of this frequency."""
        _, length, kind, count, _ = network.basis.T
        smooth, rough = (kind == net.SPAN) & (count <= 4), (kind == net.SPAN) & (count * math.pi / length <= _ROUGHNESS)
        # An oscillator that no wave of the track can reach feels only the axles' coming and going.
        if omega > 1.5 * _ROUGHNESS * max(crossing.speed for crossing in self.crossings):
            rough = smooth
        ends, envelope, load = kind == net.END, kind == net.ENVELOPE, (kind == net.SPAN) & (count <= 8)
        return torch.stack([load | ends, rough | ends, rough, smooth, smooth, rough, envelope, envelope])

    def _columns(self, network: Oscillators, output: int) -> tuple[Tensor, Tensor]:
        """The (oscillator, drive, function) of each weight to fit, and the flat index of its prior."""
        _, length, kind, count, cosine = network.basis.T
        wavenumber = count * math.pi / length
        band = torch.where(cosine > 0, 0, torch.where(count <= 1, 1, torch.bucketize(wavenumber, _BANDS.double()) + 2))
        band = torch.where(kind == net.END, len(_BANDS) + 3, torch.where(kind == net.ENVELOPE, count, band)).long()
        frequencies = [math.inf, *network.used[:, 0].exp().tolist()]
        wanted = torch.stack([self._wanted(network, omega) for omega in frequencies])
        wanted[0, 0] = (kind != net.ENVELOPE) & ((wavenumber <= _ROUGHNESS) | (self.orders[output] == 0))
        wanted[0, 1] = (kind == net.SPAN) & (wavenumber <= _ROUGHNESS)
        wanted[:, 1:] &= not self._static
        columns, priors = wanted.nonzero(), network.get_buffer("priors")[output]
        groups = (columns[:, 0] * priors.shape[1] + columns[:, 1]) * priors.shape[2] + band[columns[:, 2]]
        kept = (priors.flatten()[groups] >= 0).nonzero()[:, 0]
        # On a long bridge the shortest waves of the least important drives give way.
        cost = wavenumber[columns[kept, 2]] * torch.tensor([0.3, 1, 3, 2, 2, 2, 1, 1])[columns[kept, 1]]
        kept = kept[cost.argsort(stable=True)[:_MOST_WEIGHTS].sort().values]
        return columns[kept], groups[kept]

    def gradients(self, network: nn.Module, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        assert isinstance(network, Oscillators)
        state = dict(network.named_buffers())
        for name in ("poles", "count", "vehicle"):
            state[name].copy_(state[f"next_{name}"])
        if self._inputs is None or self.measured:
            self._inputs = self._drives_and_shapes(network)
        faster = self._drives_and_shapes(network, _NUDGE) if self.measured and state["epoch"] > 0 else None
        fits = []
        for output in range(len(self.orders)):
            fits.append(self._fit(network, output, faster))
            yield fits[-1].loss, 1 / len(self.orders)

        count = int(network.count)
        curvature = torch.stack([fit.curvature for fit in fits]).sum(0)
        slope = torch.stack([fit.slope for fit in fits]).sum(0)
        ripple = torch.arange(len(network.vehicle)) >= 8
        pull = torch.where(ripple, 0.03, 4.0)  # towards the plain vehicle, where the data says little
        reach = torch.cat(
            [
                torch.stack([network.used[:, 1].exp().clamp(0.01, 0.05), torch.full((count,), 0.5)], 1).flatten(),
                torch.where(ripple, 3.0, 0.3),
            ]
        )
        curvature[2 * count :, 2 * count :] += torch.diag(pull)
        slope[2 * count :] -= pull * (network.vehicle - torch.tensor(net.plain_vehicle(self.sleeper_spacing_m > 0)))
        step = solving.bounded_step(curvature, slope, reach)
        poles = network.used + step[: 2 * count].reshape(-1, 2)
        poles[:, 1].clamp_(math.log(0.001), math.log(0.5))
        state["next_poles"][:count], state["next_vehicle"][:] = poles, network.vehicle + step[2 * count :]
        if faster:
            timing = sum(fit.timing_curvature for fit in fits), sum(fit.timing_slope for fit in fits)
            state["timing"] += torch.linalg.solve(timing[0] + torch.eye(2) * 1e2, timing[1]).clamp(-0.01, 0.01)
        state["epoch"] += 1
        if count < MAX_OSCILLATORS and not self._static:
            output = int(np.argmax(self.orders))
            # An oscillator that is still on its way leaves a residual that calls for no second one.
            known = torch.stack([poles[:, 0], torch.where((poles - network.used)[:, 0].abs() > 0.002, 0.2, 0.06)], 1)
            more = self._missing(network, fits[output].residual, output, known)[: MAX_OSCILLATORS - count]
            state["next_poles"][count : count + len(more)] = torch.tensor(more)
            state["next_count"] += len(more)

    def _missing(self, network: Oscillators, residual: Tensor, output: int, known: Tensor) -> np.ndarray:
        assert self._inputs
        lines, (drives, shapes) = self._lines, self._inputs
        real, speeds = lines.real > 0, torch.tensor([[crossing.speed] for crossing in self.crossings])
        size = (lines.values[output] * lines.real).norm(dim=1, keepdim=True).clamp(min=1e-300)
        gains = drives * net.drive_filters(lines.omega, network.harmonic(lines.omega / speeds), network.vehicle)
        gains, shapes = (
            (gains * (self._recorded(network, output) / size)[..., None])[real],
            shapes[real],
        )

        def inputs(omega: float, rows: Tensor) -> Tensor:
            drive, function = (
                (self._wanted(network, omega) & torch.tensor([1, 1, 0, 0, 0, 0, 0, 1]).bool()[:, None]).nonzero().T
            )
            return gains[rows][:, drive] * shapes[rows][:, function]

        return missing_poles(lines.omega[real], (residual / size)[real], inputs, known, 3e-4 * len(size), self.progress)

    def _recorded(self, network: Oscillators, output: int) -> Tensor:
        """The gain from the model's own response to the record, on each line."""
        omega, rate = self._lines.omega, self._lines.rate.clamp(max=network.top_hz)
        return net.differentiated(omega, network.orders)[output] * net.roll_off(omega, rate)

    def _timed(self, network: Oscillators, faster: float = 0.0) -> list[Crossing]:
        return [
            replace(crossing, entry_s=crossing.entry_s + late, speed=crossing.speed * math.exp(speed + faster))
            for crossing, (late, speed) in zip(self.crossings, network.get_buffer("timing").tolist(), strict=True)
        ]

    def _spread(self, most: int, network: Oscillators | None = None) -> tuple[list[Crossing], list[np.ndarray]]:
        """Some passages, from the slowest to the fastest."""
        crossings = self._timed(network) if network else self.crossings
        order = np.argsort([crossing.speed for crossing in crossings], kind="stable")
        chosen = order[np.unique(np.linspace(0, len(order) - 1, most).round().astype(int))]
        return [crossings[index] for index in chosen], [self.targets[index] for index in chosen]

    def _fit(self, network: Oscillators, output: int, faster: tuple[Tensor, Tensor] | None) -> "_Fit":
        assert self._inputs
        lines, (drives, shapes), count = self._lines, self._inputs, int(network.count)
        omega, values, coupled = lines.omega, lines.values[output], lines.coupled[output]
        noise, priors = network.get_buffer("noise")[output], network.get_buffer("priors")[output].view(-1)
        trust = lines.real / (noise if noise.any() else 0.1 * _level(values, lines, output))
        order = self._recorded(network, output)
        columns, groups = self._columns(network, output)
        harmonic = network.harmonic(omega / torch.tensor([[crossing.speed] for crossing in self.crossings]))

        def filters(poles: Tensor, vehicle: Tensor, drives: Tensor) -> Tensor:
            driven = drives * net.drive_filters(omega, harmonic, vehicle) * order[..., None]
            return net.responses(omega, poles)[..., None] * driven[..., None, :]

        def couplings(poles: Tensor) -> Tensor:
            return (net.coupling_filters(omega, poles)[..., None, :] * coupled[..., None, :, None]).flatten(2)

        def forced(inputs: tuple[Tensor, Tensor]) -> Tensor:
            forces = net.weighed(inputs[1], network.weights[output, : count + 1])
            return (filters(network.used, network.vehicle, inputs[0]) * forces).sum((2, 3))

        def rows(spectra: Tensor) -> Tensor:
            """[passage, real or imaginary part of each line, column], in units of the noise."""
            return torch.cat([spectra.real, spectra.imag], 1).mul_(trust.repeat(1, 2)[..., None])

        def timings() -> Tensor:
            assert faster
            return torch.stack([-1j * omega * (now := forced((drives, shapes))), (forced(faster) - now) / _NUDGE], -1)

        free = rows(solving.free_vibrations(omega, lines.rate, network.used))
        own = solving.orthonormal(torch.cat([free, rows(timings())], 2) if faster else free)

        def projected(matrix: Tensor) -> Tensor:
            return matrix.baddbmm_(own, own.mT @ matrix, alpha=-1).flatten(0, 1)

        gains = filters(network.used, network.vehicle, drives).flatten(2)
        design = solving.design_matrix(
            gains, shapes, columns, torch.cat([couplings(network.used), values[..., None]], 2), trust
        )
        design = projected(design)
        self.progress.check()
        gram = solving.gram_of(design)
        self.progress.check()
        shape = network.get_buffer("priors").shape[2:]
        extra = (torch.arange(1, count + 1) * shape[0] + len(DRIVES)) * shape[1]
        groups = torch.cat([groups, extra.repeat_interleave(2 * len(network.spans))])
        ceiling = torch.where(torch.arange(len(groups)) < len(columns), torch.inf, 1e-4).double()
        prune = not self.sleeper_spacing_m  # the ripple's harmonics take many epochs to find their phases
        solution, covariance = solving.regress(
            gram, int(2 * lines.real.sum()), groups, priors, ceiling, prune, self.progress
        )
        network.weights[output] = 0
        network.weights[output][tuple(columns.T)] = solution[: len(columns)]
        network.couplings[output, :count] = solution[len(columns) :].reshape(count, len(network.spans), 2)

        forces = net.weighed(shapes, network.weights[output, : count + 1])

        parts = (filters(network.used, network.vehicle, drives) * forces).sum(3)[..., 1:]
        near = ((omega[..., None] / network.used[:, 0].exp() - 1).abs() < 0.05) * lines.real[..., None]
        size = (values * lines.real).abs().square().sum(1, keepdim=True) + 1e-300
        network.shares[output, :count] = ((parts * near).abs().square().sum(1) / size).mean(0)

        def model(poles: Tensor, vehicle: Tensor) -> Tensor:
            coupling = (couplings(poles) * solution[len(columns) :]).sum(2)
            return (filters(poles, vehicle, drives) * forces).sum((2, 3)) + coupling

        base = model(network.used, network.vehicle)
        ringing = torch.linalg.solve(*solving.normal_equations(free, rows((values - base)[..., None]))).mT
        base = base + (solving.free_vibrations(omega, lines.rate, network.used) * ringing).sum(2)
        slopes, theta = [], torch.cat([network.used.flatten(), network.vehicle])
        for nudged in theta + _NUDGE * torch.eye(len(theta)):
            self.progress.check()
            poles = nudged[: 2 * count].reshape(-1, 2)
            slopes.append(
                model(poles, nudged[2 * count :])
                + (solving.free_vibrations(omega, lines.rate, poles) * ringing).sum(2)
                - base
            )
        jacobian, left = projected(rows(torch.stack(slopes, -1) / _NUDGE)), design[:, -1] - design[:, :-1] @ solution
        crossed, variance = design[:, :-1].T @ jacobian, left.square().sum() / (2 * lines.real.sum())
        residual = (values - base) * lines.real
        fit = _Fit(
            float(
                (residual.abs().square().sum(1) / (values * lines.real).abs().square().sum(1).clamp(min=1e-300)).mean()
            ),
            residual,
            (jacobian.T @ jacobian - crossed.T @ covariance @ crossed) / variance,
            jacobian.T @ left / variance,
        )
        if faster:
            moved, ring = rows(timings()), solving.orthonormal(free)
            moved = moved - ring @ (ring.mT @ moved)
            fit.timing_curvature, fit.timing_slope = moved.mT @ moved, (moved.mT @ rows(residual[..., None]))[..., 0]
        noise[:] = _level(residual, lines, output)
        return fit

    def validate(self, network: nn.Module) -> float:
        assert isinstance(network, Oscillators)
        self.latest = []
        for crossing, target in zip(self.validation_crossings, self.validation_targets, strict=True):
            self.progress.check()
            self.latest.append(
                align(network, crossing, target, self.progress).predicted
                if self.measured
                else network.predict(crossing)
            )
        return relative_error(self.latest, self.validation_targets)


@dataclass
class _Fit:
    loss: float
    residual: Tensor
    curvature: Tensor
    slope: Tensor
    timing_curvature: Tensor | float = 0.0
    timing_slope: Tensor | float = 0.0


def _level(spectra: Tensor, lines: _Lines, output: int) -> Tensor:
    """The size of `spectra`, as a factor for each passage times one for each band of frequency."""
    power = (spectra / lines.scale[output]).abs().square() * lines.real
    band = (3 * torch.log1p(lines.omega / 3)).long()

    def by_band(values: Tensor) -> Tensor:
        sums, counts = (torch.bincount(band.flatten(), part.flatten()) for part in (values, lines.real))
        return (sums / counts.clamp(min=1))[band]

    passage = power.sum(1, keepdim=True) / lines.real.sum(1, keepdim=True) + 1e-30
    shape = by_band(power / passage) + 0.01
    passage = (power / shape).sum(1, keepdim=True) / lines.real.sum(1, keepdim=True) + 1e-30
    return (passage * shape).sqrt() * lines.scale[output]
