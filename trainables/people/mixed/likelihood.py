"""Learn the kernels by marginal likelihood: which features matter, and in what users differ.

Each step looks at a bounded sample of the rows, so the cost does not grow with the table.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from trainables.people.mixed.kernels import Kernel, Noise
from trainables.people.mixed.observations import Observations
from trainables.people.rows import TrainingSet

RUN = 40  # rows of one user
JOINT_ROWS, JOINT_STEPS, JOINT_RATE = 400, 25, 0.25
TASTE_ROWS, TASTE_STEPS, TASTE_RATE = 5000, 20, 0.15
TASTE_SCALE = 1 / 3  # of Adam's steps in the tastes, beside those in logarithms
RELEVANCE_PRIOR, LATER_RELEVANCE_PRIOR, TASTE_PRIOR = 0.5, 3.0, 100.0  # precisions
FIRST_SCALE = 0.74  # of every feature
LEAST_NOISE = 0.002
DEGREES = 10  # of freedom of a user's scale, so that the loudest users do not set the tastes
ADAM: dict[str, Any] = {"beta1": 0.8, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.0}
ADAM |= {"amsgrad": False, "maximize": False, "fused": True}


class KernelValues(nn.Module):
    """A kernel's parameters, as logarithms. Each group of features has a relevance to each term."""

    groups: Tensor

    def __init__(
        self, data: Observations, level: float, curved: float, linear: float, same_code: float
    ) -> None:
        super().__init__()
        self.groups, self.is_curved = data.groups, curved > 0
        self.relevance = nn.Parameter(torch.zeros(2, int(data.groups.max()) + 1))
        self.variances = nn.Parameter(torch.tensor([level, curved or 1.0, linear]).log())
        self.same_code = nn.Parameter(torch.full(data.codes.shape[1:], same_code).log())

    def kernel(self, relevance: float = 1.0) -> Kernel:
        """At a `relevance` of 0 all features count alike, and at 1 as they were learnt."""
        nearness, slopes = FIRST_SCALE * (relevance * self.relevance).exp()[:, self.groups]
        level, curved, linear = self.variances.exp()
        return Kernel(
            level=level,
            curved=curved * self.is_curved,
            nearness=nearness,
            slopes=slopes * linear.sqrt(),
            tastes=torch.zeros(1 + len(slopes), 0),
            same_code=self.same_code.exp(),
        )


class NoiseValues(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logarithms = nn.Parameter(torch.tensor([0.4, 0.05, 5.0]).log())

    def noise(self) -> Noise:
        fresh, mood, span = self.logarithms.exp()
        return Noise(fresh + LEAST_NOISE, mood, span)


@dataclass(frozen=True)
class Structure:
    data: Observations
    shared: KernelValues
    personal: KernelValues
    noise: NoiseValues


def learn_structure(training: TrainingSet, curved: bool) -> Structure:
    """Learn all the kernels together. Unless they are `curved`, they are linear."""
    data = training.once(Observations.of)
    shared = KernelValues(data, level=0.01, curved=0.3 * curved, linear=0.1, same_code=0.1)
    personal = KernelValues(data, level=0.15, curved=0.05 * curved, linear=0.05, same_code=0.02)
    noise, draw = NoiseValues(), _sampler(data, JOINT_ROWS, training.seed, count_padding=False)

    def loss() -> Tensor:
        runs = draw()
        places = runs[runs >= 0]
        x, own = data.x[places], data.x[runs]
        within = personal.kernel()(own, own) + noise.noise()(data.order[runs])
        sizes = (runs >= 0).sum(1).tolist()
        blocks = [block[:size, :size] for block, size in zip(within, sizes, strict=True)]
        covariance = shared.kernel()(x, x) + torch.block_diag(*blocks)
        prior = RELEVANCE_PRIOR * (shared.relevance.square() + personal.relevance.square()).sum()
        return _likelihood_loss(covariance, data.y[places]) + prior / 2

    modules = nn.ModuleList([shared, personal, noise])
    _descend(list(modules.parameters()), loss, JOINT_STEPS, JOINT_RATE)
    modules.requires_grad_(False)
    return Structure(data, shared, personal, noise)


def learn_tastes(
    structure: Structure, shared: Tensor, rank: int, seed: int
) -> tuple[Kernel, Noise]:
    """Learn the personal kernel again, from what is left once the `shared` scores are taken away.

    It may now have `rank` directions along which users differ, so that liking one thing tells of
    liking another. The shared scores are among its features, since some users follow them more.
    """
    data, outputs = structure.data, shared.shape[1]
    x, left = torch.cat([shared, data.x], 1), data.y - shared
    personal, noise = copy.deepcopy(structure.personal), copy.deepcopy(structure.noise)
    following = nn.Parameter(torch.full((outputs,), 0.14).log())
    shape, generator = (1 + outputs + len(data.groups), rank), torch.Generator().manual_seed(seed)
    tastes = nn.Parameter(0.05 / TASTE_SCALE * torch.randn(shape, generator=generator))
    precision = torch.full((shape[0], 1), TASTE_PRIOR)
    precision[: 1 + outputs] = 1
    draw = _sampler(data, TASTE_ROWS, seed, count_padding=True)

    def kernel() -> Kernel:
        return personal.kernel().with_leading(following.exp(), TASTE_SCALE * tastes)

    def loss() -> Tensor:
        runs = draw()
        own, real = x[runs], (runs >= 0).float()
        covariance = kernel()(own, own) + noise.noise()(data.order[runs])
        covariance = covariance * (real[:, :, None] * real[:, None]) + torch.diag_embed(1 - real)
        prior = (precision * (TASTE_SCALE * tastes).square()).sum()
        prior = prior + LATER_RELEVANCE_PRIOR * personal.relevance.square().sum()
        return _likelihood_loss(covariance, left[runs] * real[..., None], real.sum(1)) + prior / 2

    parameters = [*personal.parameters(), *noise.parameters(), following, tastes]
    for parameter in parameters:
        parameter.requires_grad_()
    _descend(parameters, loss, TASTE_STEPS, TASTE_RATE)
    with torch.no_grad():
        return kernel(), noise.noise()


def _sampler(data: Observations, rows: int, seed: int, count_padding: bool) -> Callable[[], Tensor]:
    """Return a function that draws runs, of about this many `rows` in all."""
    runs, generator = data.runs(RUN), torch.Generator().manual_seed(seed)
    length = runs.shape[1] if count_padding else len(data.x) / len(runs)
    count = max(round(rows / length), 1)
    return lambda: runs[torch.randperm(len(runs), generator=generator)[:count]]


def _likelihood_loss(covariance: Tensor, y: Tensor, sizes: Tensor | None = None) -> Tensor:
    """Return something with the gradient of the negative log likelihood of `y`, (..., rows, k).

    Autograd through a Cholesky factor would take several times as long. Given the runs' `sizes`,
    each has a scale of its own, as in a Student-t process.
    """
    outputs = y.shape[-1]
    with torch.no_grad():
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        solved = inverse @ y
        fit = solved @ solved.mT / outputs
        if sizes is not None:
            surprise = (solved * y).sum((-2, -1)) / outputs
            fit *= ((DEGREES + sizes) / (DEGREES + surprise))[:, None, None]
    return ((inverse - fit) * covariance).sum() / 2


def _descend(
    parameters: Sequence[nn.Parameter], loss: Callable[[], Tensor], steps: int, rate: float
) -> None:
    """Adam is called as a function, since its class takes seconds to import torch's compiler."""
    weights: list[Tensor] = list(parameters)
    means, squares = ([torch.zeros_like(own) for own in weights] for _ in range(2))
    counts = [torch.zeros(()) for _ in weights]
    for step in range(steps):
        grads = torch.autograd.grad(loss(), weights, materialize_grads=True)
        with torch.no_grad():
            dense = [grad.contiguous() for grad in grads]  # the fused kernel ignores strides
            falling = rate * (1 - step / (1.1 * steps))
            adam(weights, dense, means, squares, [], counts, lr=falling, **ADAM)
