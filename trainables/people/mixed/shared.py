"""The function that everyone shares, by generalised least squares.

A textbook Gaussian process would hold its training rows. This one has weights: on the features, on
bells around random centres (see kernel_ridge.py), and on each level of a large category.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.people.centres import random_centres
from trainables.people.mixed.kernels import Kernel, Noise, bell
from trainables.people.mixed.observations import Observations

CENTRES = 512
RUN = 64  # rows of one user
JITTER = 2e-5  # with few features, the bells are nearly collinear
RUNS_AT_ONCE = 256


@dataclass(frozen=True)
class SharedFunction:
    nearness: Tensor  # (features,)
    centres: Tensor  # (centres, features), on that scale
    weights: Tensor  # (centres + features + 1, outputs)
    effects: Tensor  # (codes, levels + 1, outputs). An unknown level gets the last, which is 0

    def __call__(self, x: Tensor) -> Tensor:
        """The bells nearly cancel, so in float32 a row's rounding would follow its neighbours."""
        features = len(self.nearness)
        basis = _basis(x[:, :features].double(), self.nearness, self.centres.double())
        scores = (basis @ self.weights.double()).float()
        for column, effects in enumerate(self.effects, features):
            scores += effects[x[:, column].long()]
        return scores

    def save(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in vars(self).items()}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(**{own.name: torch.from_numpy(arrays[own.name]) for own in fields(cls)})


def whitener(data: Observations, personal: Kernel, noise: Noise) -> sparse.csr_array:
    """Return the matrix that makes each user's own part, with the noise, independent and equal."""
    runs, parts = data.runs(RUN), []
    sizes = (runs >= 0).sum(1)
    for size in sizes.unique().tolist():
        for places in runs[sizes == size, :size].split(RUNS_AT_ONCE):
            x = data.x[places]
            factor = torch.linalg.cholesky(personal(x, x) + noise(data.order[places]))
            inverse = torch.linalg.solve_triangular(factor, torch.eye(size), upper=False)
            row, column = torch.tril_indices(size, size)
            parts.append([inverse[:, row, column], places[:, row], places[:, column]])
    values, rows, columns = (
        np.concatenate([part.ravel() for part in own]) for own in zip(*parts, strict=True)
    )
    return sparse.csr_array((values, (rows, columns)))


def fit_shared(
    data: Observations, kernel: Kernel, whiten: sparse.csr_array, ridge: float, seed: int
) -> SharedFunction:
    """Return the posterior mean under `kernel`, whose functions are shrunk `ridge` times more."""
    x = data.x[:, : kernel.features]
    centres = random_centres(x * kernel.nearness, CENTRES, seed) if kernel.curved else x[:0]
    precision = torch.block_diag(
        bell(centres, centres) / kernel.curved, kernel.slopes.pow(-2).diag(), torch.ones(1, 1)
    )
    basis, y = whiten @ _basis(x, kernel.nearness, centres).numpy(), whiten @ data.y.numpy()
    normal = basis.T @ basis + ridge * precision.double().numpy()
    normal[np.diag_indices_from(normal)] *= 1 + JITTER
    factors = linalg.lu_factor(normal, check_finite=False)

    def weights_for(values: np.ndarray) -> np.ndarray:
        return np.asarray(linalg.lu_solve(factors, basis.T @ values), np.float32)

    codes = data.codes.numpy()
    effects = np.zeros((codes.shape[1], codes.max(initial=-1) + 2, y.shape[1]), np.float32)
    if codes.size:
        levels = whiten @ _indicators(codes, effects.shape[1])
        penalty = np.repeat(1 / kernel.same_code.numpy(), effects.shape[1])

        def unexplained(values: np.ndarray) -> np.ndarray:
            return np.asarray(levels.T @ (values - basis @ weights_for(values)))

        # With the weights solved for, what is left is a sparse system in the levels alone.
        system = LinearOperator(
            (len(penalty),) * 2, lambda u: unexplained(levels @ u) + penalty * u, dtype=np.float32
        )
        scaling = sparse.diags_array(1 / (levels.power(2).sum(0) + penalty))
        solved = np.column_stack(
            [cg(system, unexplained(own), M=scaling, rtol=1e-3, maxiter=50)[0] for own in y.T]
        )
        effects, y = solved.reshape(effects.shape), y - levels @ solved
    return SharedFunction(
        kernel.nearness, centres, torch.from_numpy(weights_for(y)), torch.from_numpy(effects)
    )


def _basis(x: Tensor, nearness: Tensor, centres: Tensor) -> Tensor:
    return torch.cat([bell(x * nearness, centres), x, x.new_ones(len(x), 1)], 1)


def _indicators(codes: np.ndarray, levels: int) -> sparse.csr_array:
    """Return (rows, codes × levels), with a 1 for each known level."""
    row, column = np.nonzero(codes >= 0)
    places = row, column * levels + codes[row, column]
    shape = len(codes), codes.shape[1] * levels
    return sparse.csr_array((np.ones(len(row), np.float32), places), shape)
