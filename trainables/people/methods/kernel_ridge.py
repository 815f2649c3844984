"""RBF kernel ridge regression, with an offset for each training user.

The textbook solution is a sum of kernels around the training rows, so its model would hold those
rows, and coefficients from which their labels follow. Here the centres are random points that share
only the rows' covariance (a Nyström approximation). It also makes the cost linear in the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from trainables.people.centres import random_centres
from trainables.people.distances import distances
from trainables.people.method import Member
from trainables.people.methods.kernel import KernelMethod, KernelSums
from trainables.people.rows import FEWEST_FOR_A_LEVEL, TrainingSet

CENTRES = 1024
JITTER = 1e-4  # with few features, the centres' kernels are nearly collinear
ROWS_AT_ONCE = 8192


class KernelRidge(KernelMethod):
    """Only real rows are fitted, since oversampling would only move a user's offset."""

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[KernelSums]:
        rows = torch.tensor(training.rows.x)
        x, centres = rows.to(device), random_centres(rows, CENTRES, seed).to(device)
        target = x.new_tensor(training.target)
        gammas = [member.config["gamma"] for member in members]
        between_centres = distances(centres, centres).double()
        coefficients, biases = [], []
        for gamma, member in zip(gammas, members, strict=True):
            normal = (between_centres * -gamma).exp_().mul_(member.config["ridge"])
            moment = normal.new_zeros(*training.kind.shape, len(centres))
            total = normal.new_zeros(len(centres))
            for part, user in _whole_users(training.rows.user, device):
                kernel = distances(x[part], centres).mul_(-gamma).exp_()
                total += kernel.sum(0)
                kernel = _less_user_means(kernel, user)  # which stands in for their offsets
                normal += kernel.T @ kernel
                moment += target[..., part] @ kernel
            normal.diagonal().mul_(1 + JITTER)
            solution = torch.linalg.solve(normal, moment.t()).t()
            coefficients.append(solution.to(x.dtype))
            biases.append((-solution @ total / len(x)).to(x.dtype))
        yield KernelSums(
            centres, torch.stack(coefficients), x.new_tensor(gammas), torch.stack(biases)
        )


def _whole_users(user: np.ndarray, device: str) -> Iterator[tuple[slice, Tensor]]:
    """Yield runs of about ROWS_AT_ONCE rows that cut no user in two, with users from 0."""
    starts = np.unique(np.searchsorted(user, user[::ROWS_AT_ONCE]))
    for start, end in zip(starts, [*starts[1:], len(user)], strict=True):
        yield slice(start, end), torch.tensor(user[start:end] - user[start], device=device)


def _less_user_means(values: Tensor, user: Tensor) -> Tensor:
    counts = user.bincount()
    sums = values.new_zeros(len(counts), values.shape[1]).index_add_(0, user, values)
    means = sums / counts[:, None]
    means[counts < FEWEST_FOR_A_LEVEL] = sums.sum(0) / len(values)
    return values.sub_(means[user])
