"""RBF kernel ridge regression, with an offset for each training user."""

from collections.abc import Iterator, Sequence

import torch

from trainables.sentiment.method import Member, State
from trainables.sentiment.methods.kernel import KernelMethod, distances
from trainables.sentiment.pool import Pool

BLOCK_ROWS = 6000  # more are dealt into blocks whose fits are averaged, so cost grows linearly


class KernelRidge(KernelMethod):
    """It fits the real rows alone: oversampling only moves a user's offset."""

    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        x = torch.tensor(pool.x, device=device)
        user = torch.tensor(pool.user[: len(x)], device=device)
        target = x.new_tensor(pool.target[: len(x), None] - 0.5)
        coefficients, blocks = x.new_zeros(len(members), len(x)), -(-len(x) // BLOCK_ROWS)
        for block in range(blocks):
            rows = slice(block, None, blocks)
            squared = distances(x[rows], x[rows])
            same_user = (user[rows, None] == user[rows]).to(x.dtype)
            kernel = torch.empty_like(squared)
            for k, member in enumerate(members):
                torch.mul(squared, -member.config["gamma"], out=kernel).exp_().add_(same_user)
                kernel.diagonal().add_(member.config["ridge"])
                # The kernel is symmetric, and LAPACK takes its transpose without a copy.
                factor = torch.linalg.cholesky(kernel.T)
                coefficients[k, rows] = torch.cholesky_solve(target[rows], factor)[:, 0] / blocks
        gamma = x.new_tensor([member.config["gamma"] for member in members])
        yield 0, {"centres": x, "coefficients": coefficients, "gamma": gamma, "bias": 0 * gamma}
