"""RBF kernel ridge regression, with an offset for each training user."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from trainables.sentiment.method import Member, State
from trainables.sentiment.methods.kernel import KernelMethod, distances
from trainables.sentiment.pool import Pool

EXACT_ROWS = 5000  # the exact fit costs their cube
LANDMARKS = 1024  # beyond them, only this many rows are centres, and the cost is linear


class KernelRidge(KernelMethod):
    """It fits the real rows alone: oversampling only moves a user's offset."""

    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        x = torch.tensor(pool.x, device=device)
        user = torch.tensor(pool.user[: len(x)], device=device)
        target = x.new_tensor(pool.target[: len(x), None] - 0.5)
        gamma, ridge = ([m.config[name] for m in members] for name in ("gamma", "ridge"))
        solve = _exact if len(x) <= EXACT_ROWS else _nystrom
        yield 0, solve(x, user, target, gamma, ridge) | {"gamma": x.new_tensor(gamma)}


def _exact(
    x: Tensor, user: Tensor, target: Tensor, gammas: list[float], ridges: list[float]
) -> State:
    squared, same_user = distances(x, x), (user[:, None] == user).to(x.dtype)
    kernel, found = torch.empty_like(squared), []
    for gamma, ridge in zip(gammas, ridges, strict=True):
        torch.mul(squared, -gamma, out=kernel).exp_().add_(same_user).diagonal().add_(ridge)
        # The kernel is symmetric, and LAPACK takes its transpose without a copy.
        found.append(torch.cholesky_solve(target, torch.linalg.cholesky(kernel.T))[:, 0])
    return {"centres": x, "coefficients": torch.stack(found), "bias": x.new_zeros(len(found))}


def _nystrom(
    x: Tensor, user: Tensor, target: Tensor, gammas: list[float], ridges: list[float]
) -> State:
    """Centring each user's kernel values stands in for their offset."""
    centres = x[torch.linspace(0, len(x) - 1, LANDMARKS).long()]
    sizes, found, biases = user.bincount().tolist(), [], []
    for gamma, ridge in zip(gammas, ridges, strict=True):
        normal = distances(centres, centres).mul_(-gamma).exp_().mul_(ridge)
        moment, total = x.new_zeros(LANDMARKS, 1), x.new_zeros(LANDMARKS)
        for rows, wanted in zip(x.split(sizes), target.split(sizes), strict=True):
            kernel = distances(rows, centres).mul_(-gamma).exp_()
            total += kernel.sum(0)
            kernel -= kernel.mean(0)
            normal.addmm_(kernel.T, kernel)
            moment.addmm_(kernel.T, wanted)
        normal.diagonal().mul_(1 + 1e-4)  # landmarks may repeat
        found.append(torch.linalg.solve(normal.double(), moment.double())[:, 0].to(x.dtype))
        biases.append(-total @ found[-1] / len(x))
    return {"centres": centres, "coefficients": torch.stack(found), "bias": torch.stack(biases)}
