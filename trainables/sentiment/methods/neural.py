"""What the neural methods share: the backbone, the fused trainer, and two ways to batch."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainables.sentiment.batches import Batch, row_batches, user_batches
from trainables.sentiment.method import Member, Method, State, Support
from trainables.sentiment.network import (
    CLASSIFIER,
    ENCODER,
    Layer,
    adapted,
    dense,
    first_layer,
    initialise,
    log_odds,
    mlp,
)
from trainables.sentiment.pool import Pool
from trainables.sentiment.trainer import Population, Step, Update

BACKBONE = ("encoder", "classifier")


class Neural(Method):
    """Trains on batches of rows. A subclass gives its loss, and any heads that the loss uses."""

    def heads(self, users: int) -> dict[str, tuple[int, ...]]:
        """The layer widths of each head."""
        return {}

    @abstractmethod
    def loss(self, step: Step) -> Tensor:
        """(members,)"""

    def updates(self) -> list[Update]:
        """What one step does. Each update takes a fresh batch."""
        return [Update(self.loss, (*BACKBONE, *self.heads(0)))]

    def batches(self, pool: Pool, rng: np.random.Generator, static: bool) -> Iterator[Batch]:
        return row_batches(pool, rng)

    def widths(self, pool: Pool) -> dict[str, tuple[int, ...]]:
        backbone = {"encoder": (pool.x.shape[1], *ENCODER), "classifier": CLASSIFIER}
        return backbone | self.heads(len(pool.episodes))

    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        x = torch.tensor(pool.x, device=device)
        hyper = {
            name: x.new_tensor([member.config[name] for member in members])
            for name in members[0].config
            if name != "steps"
        }
        weights = initialise(self.widths(pool), [m.seed for m in members], x.dtype, device)
        population = Population(weights, hyper, x, self.updates())
        batches = self.batches(pool, np.random.default_rng(seed), static=device == "cuda")
        stops = np.atleast_1d(members[0].config["steps"])
        for done in range(1, stops[-1] + 1):
            population.step(batches)
            if done in stops:
                state = {
                    f"{part}.{depth}.{kind}": tensor.detach()
                    for part in BACKBONE
                    for depth, layer in enumerate(population.weights[part])
                    for kind, tensor in zip(("weight", "bias"), layer, strict=True)
                }
                yield done, state | {name: hyper[name] for name in hyper.keys() & {"alpha"}}

    def score(self, state: State, x: Tensor) -> Tensor:
        return log_odds(mlp(layers(state, "classifier"), encoding(state, x)))

    def encode(self, state: State, x: Tensor) -> Tensor:
        return encoding(state, x)[0]


class Meta(Neural):
    """Trains on batches of users, and adapts the classifier to each.

    `alpha` is the paper's α, the rate of that local update; `beta` is β, the global one's.
    """

    def batches(self, pool: Pool, rng: np.random.Generator, static: bool) -> Iterator[Batch]:
        return user_batches(pool, rng, static)

    def query_loss(self, step: Step) -> Tensor:
        """Cross-entropy on each user's query, after adapting on their support."""
        shots = step.batch.support
        present = step.weight[..., :shots]
        size = step.hyper["alpha"][:, None, None] * present / present.sum(-1, True).clamp(min=1)
        scores = self.adapted_in_training(step, step.batch.target[:, :shots], size)
        return step.mean(cross_entropy(scores, step.batch.target), slice(shots, None))

    def adapted_in_training(self, step: Step, label: Tensor, size: Tensor) -> Tensor:
        return adapted(step.weights["classifier"], step.encoding, label, size)

    def adapted_in_use(self, state: State, x: Tensor, label: Tensor, size: Tensor) -> Tensor:
        return adapted(layers(state, "classifier"), encoding(state, x)[:, None], label, size)

    def adapt(self, state: State, x: Tensor, support: Support) -> Tensor:
        shots = len(support.label)
        size = (state["alpha"] / max(shots, 1))[:, None, None]
        scores = self.adapted_in_use(state, torch.cat([support.x, x]), support.label[None], size)
        return scores[:, 0, shots:]


def layers(state: State, part: str) -> list[Layer]:
    depth = sum(name.startswith(part) for name in state) // 2
    return [(state[f"{part}.{k}.weight"], state[f"{part}.{k}.bias"]) for k in range(depth)]


def encoding(state: State, x: Tensor) -> Tensor:
    first, second = layers(state, "encoder")
    return dense(second, first_layer(first, x).transpose(0, 1).relu()).relu()


def cross_entropy(scores: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(scores, target.expand_as(scores), reduction="none")


def shared_scores(step: Step) -> Tensor:
    """(members, rows): log-odds from the classifier that all users share."""
    return log_odds(mlp(step.weights["classifier"], step.encoding))


def label_loss(step: Step) -> Tensor:
    return step.mean(cross_entropy(shared_scores(step), step.batch.target))
