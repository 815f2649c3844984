"""Kernel ridge regression for many splits at once, by conjugate gradients.

Every split shares one kernel matrix, and differs only in its rows' weights, which are 0 on the
rows that it leaves out. So a trial's five folds cost little more than one.
"""

import torch
from torch import Tensor

from trainables.core.hardware import has_bf16
from trainables.text.losses import focal_weights

BLOCK = 1024  # rows of the matrix that are made at once
ROUGH_FROM = 4000  # rows, from which a search multiplies in bf16
MOST_STEPS = 200


def kernel(a: Tensor, b: Tensor, name: str, sharpness: float) -> Tensor:
    """Rows have a variance of 1 in all, so a `sharpness` near 1/2 suits any width."""
    products = (a @ b.T).float()
    if name == "linear":
        return products.mul_(sharpness)
    a, b = a.float(), b.float()
    squared = products.mul_(-2).add_(a.square().sum(1)[:, None]).add_(b.square().sum(1))
    if name == "laplace":
        squared.clamp_(min=0).sqrt_().mul_(2)
    return squared.mul_(-sharpness).exp_()


def gram(x: Tensor, name: str, sharpness: float, rough: bool) -> Tensor:
    """Return the kernel among the rows, of which only one triangle is worked out."""
    if rough and len(x) >= ROUGH_FROM and not x.is_cuda and has_bf16("cpu"):
        x = x.bfloat16()
    matrix = torch.empty(len(x), len(x), device=x.device)
    for start in range(0, len(x), BLOCK):
        rows = slice(start, start + BLOCK)
        for other in range(start, len(x), BLOCK):
            columns = slice(other, other + BLOCK)
            matrix[rows, columns] = block = kernel(x[rows], x[columns], name, sharpness)
            matrix[columns, rows] = block.T
    if name != "linear":
        matrix.fill_diagonal_(1)  # which a square root would make of any rounding
    return matrix


def solve(
    matrix: Tensor, target: Tensor, used: Tensor, penalty: float, gamma: float, tolerance: float
) -> Tensor:
    """Return the coefficients of each split, in the shape of `target`: (splits, outputs, rows).

    `used` is (splits, 1, rows), and 1 on a split's training rows. With a `gamma`, the rows are
    weighed as the focal loss would weigh them after a first fit, and fitted again.
    """
    start = torch.zeros_like(target)
    if not gamma:
        return _weighted(matrix, target, used, penalty, tolerance, start)
    first = _weighted(matrix, target, used, penalty, 3 * tolerance, start)
    weight = used * focal_weights(penalty * first.norm(dim=1, keepdim=True), gamma)
    weight *= used.sum(-1, True) / weight.sum(-1, True).clamp(min=1e-30)
    return _weighted(matrix, target, weight, penalty, tolerance, first * weight.sqrt())


def _weighted(
    matrix: Tensor, target: Tensor, weight: Tensor, penalty: float, tolerance: float, start: Tensor
) -> Tensor:
    """Solve (√W K √W + penalty) b = √W y, which is symmetric and allows weights of 0, for √W b."""
    root = weight.sqrt()

    def times(b: Tensor) -> Tensor:
        return root * ((root * b) @ matrix) + penalty * b

    wanted, solution = root * target, start.clone()
    residual = wanted - times(solution) if start.any() else wanted.clone()
    direction, size = residual.clone(), residual.square().sum(-1, True)
    enough = tolerance**2 * wanted.square().sum(-1, True)
    for _ in range(MOST_STEPS):
        going = size > enough  # each split stops by itself, so none depends on another's labels
        if not going.any():
            break
        moved = times(direction)
        step = torch.where(going, size / (direction * moved).sum(-1, True), 0)
        solution += step * direction
        residual -= step * moved
        size, before = residual.square().sum(-1, True), size
        direction = residual + torch.where(going, size / before, 0) * direction
    return root * solution
