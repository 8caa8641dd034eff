"""The linear algebra of `identification`."""

import math

import torch
from torch import Tensor

from railapp.learning.oscillators import DRIVES
from railapp.results import Progress


def design_matrix(gains: Tensor, shapes: Tensor, columns: Tensor, others: Tensor, trust: Tensor) -> Tensor:
    """The real matrix of the least-squares problem. Columns of one oscillator and drive are made together."""
    passages, lines = trust.shape
    design = torch.empty(passages, 2, lines, len(columns) + others.shape[2], dtype=torch.float64)
    kinds, sizes = torch.unique_consecutive(columns[:, 0] * len(DRIVES) + columns[:, 1], return_counts=True)
    first, gains, flat = 0, gains * trust[..., None], shapes.flatten(0, 1)
    for kind, functions in zip(kinds.tolist(), columns[:, 2].split(sizes.tolist()), strict=True):
        block = flat.index_select(1, functions).view(passages, lines, -1).mul_(gains[..., kind, None])
        design[..., first : first + len(functions)] = torch.view_as_real(block).permute(0, 3, 1, 2)
        first += len(functions)
    design[..., first:] = torch.view_as_real(others * trust[..., None]).permute(0, 3, 1, 2)
    return design.flatten(1, 2)


def gram_of(design: Tensor) -> Tensor:
    matrix = design.numpy()
    return torch.from_numpy(matrix.T @ matrix)  # NumPy knows that the product is symmetric, and does half the work


def free_vibrations(omega: Tensor, rate: Tensor, poles: Tensor) -> Tensor:
    """The spectra of sampled free vibrations, [passage, line, 2 x oscillator]."""
    frequency, damping = poles.exp().T
    pole = torch.exp(torch.complex(-damping, (1 - damping**2).sqrt()) * frequency / rate[..., None])
    delay = torch.exp(-1j * omega / rate)[..., None]
    first = (frequency < math.pi * rate[..., None]) / ((1 - pole * delay) * (1 - pole.conj() * delay))
    return torch.cat([first, first * (1 - delay)], -1)


def normal_equations(matrix: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    gram = matrix.mT @ matrix
    return gram + torch.diag_embed(1e-10 * gram.diagonal(0, 1, 2) + 1e-100), matrix.mT @ right


def orthonormal(matrix: Tensor) -> Tensor:
    lower = torch.linalg.cholesky(normal_equations(matrix, matrix)[0])
    return torch.linalg.solve_triangular(lower, matrix.mT, upper=False).mT


def regress(
    gram: Tensor, rows: int, groups: Tensor, priors: Tensor, ceiling: Tensor, prune: bool, progress: Progress
) -> tuple[Tensor, Tensor]:
    """Weights, and their covariance over the noise variance. The last column of `gram` is the target.

    `priors` follow MacKay's rule; one that no longer explains anything starts again, or with `prune` is set to -1.
    """
    inner, right, total = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]

    def by_group(values: Tensor) -> Tensor:
        return torch.bincount(groups, values, len(priors))

    energy = by_group(inner.diagonal()) + 1e-300
    present = by_group(torch.ones_like(right)) > 0
    new = present & (priors <= 0)
    priors[new] = (total * (0.1 if new[present].all() else 1e-3) / energy)[new]
    variance = torch.tensor(1.0)
    for _ in range(3):
        progress.check()
        size = torch.minimum(priors[groups], ceiling).div(variance).sqrt()
        scaled = inner * size * size[:, None]
        scaled.diagonal().mul_(1 + 1e-11).add_(1)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(scaled))
        covariance = inverse * size * size[:, None]
        solution, settled = size * (inverse @ (size * right)), by_group(1 - inverse.diagonal()).clamp(min=1e-12)
        misfit = (total - 2 * solution @ right + solution @ inner @ solution).clamp(min=1e-12 * total + 1e-300)
        variance = misfit / max(rows - float(settled.sum()), 0.05 * rows)
        priors[present] = (by_group(solution**2) / settled)[present] + 1e-300
    priors[present & (settled < 0.01)] = -1 if prune else 0
    return solution, covariance


def bounded_step(curvature: Tensor, slope: Tensor, reach: Tensor) -> Tensor:
    """Gauss-Newton, damping each unknown that would go beyond its `reach` until none does."""
    damping = 1 / reach**2
    for _ in range(60):
        step = torch.linalg.solve(curvature + torch.diag(damping), slope)
        if not (far := step.abs() > reach).any():
            break
        damping = torch.where(far, 3 * damping, damping)
    return step.clamp(-reach, reach)
