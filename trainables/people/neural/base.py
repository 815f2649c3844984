"""What the neural methods share: the backbone, the fused trainer, and two ways to batch."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.labels.kinds import LabelKind
from trainables.people.method import Member, Method
from trainables.people.neural.batches import Batch, row_batches, user_batches
from trainables.people.neural.fitted import SCALE, AdaptingNetworks, Networks
from trainables.people.neural.network import CLASSIFIER, ENCODER, adapted, initialise, mlp
from trainables.people.neural.trainer import Population, Step, Update
from trainables.people.oversampling import OversampledSet, oversample
from trainables.people.rows import TargetScale, TrainingSet

BACKBONE = ("encoder", "classifier")
LEVEL_ROWS = 1024  # enough to tell a network's mean output


class Neural(Method):
    """A plain network trains on batches of rows. A subclass gives its loss, and any heads."""

    networks = Networks

    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        """Return the layer widths of each head."""
        return {}

    @abstractmethod
    def loss(self, step: Step) -> Tensor:
        """Return each member's loss."""

    def updates(self, sides: int) -> list[Update]:
        """List what one step does. Each update takes a fresh batch."""
        return [Update(self.loss, (*BACKBONE, *self.heads(0, sides)))]

    def batches(
        self, oversampled: OversampledSet, rng: np.random.Generator, static: bool
    ) -> Iterator[Batch]:
        return row_batches(oversampled, rng)

    def widths(self, oversampled: OversampledSet) -> dict[str, tuple[int, ...]]:
        backbone = {
            "encoder": (oversampled.x.shape[1], *ENCODER),
            "classifier": (*CLASSIFIER, oversampled.sides),
        }
        return backbone | self.heads(len(oversampled.episodes), oversampled.sides)

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[Networks]:
        oversampled = training.once(oversample)
        x = torch.tensor(oversampled.x, device=device)
        target = x.new_tensor(training.target)
        hyper = {
            name: x.new_tensor([member.config[name] for member in members])
            for name in members[0].config
            if name != "steps"
        }
        weights = initialise(self.widths(oversampled), [m.seed for m in members], x.dtype, device)
        population = Population(weights, hyper, x, training.kind, self.updates(oversampled.sides))
        batches = self.batches(oversampled, np.random.default_rng(seed), static=device == "cuda")
        checkpoints = np.atleast_1d(members[0].config["steps"])
        for done in range(1, checkpoints[-1] + 1):
            population.step(batches)
            if done in checkpoints:
                tensors = {"alpha": hyper["alpha"]} if "alpha" in hyper else {}
                for part in BACKBONE:
                    for depth, (weight, bias) in enumerate(population.weights[part]):
                        tensors[f"{part}.{depth}.weight"] = weight.detach()
                        tensors[f"{part}.{depth}.bias"] = bias.detach()
                networks = self.networks(tensors, training.kind, training.scale)
                networks.level_with(x[:: -(-len(x) // LEVEL_ROWS)], target)
                yield networks

    def load(self, arrays: Arrays, kind: LabelKind) -> Networks:
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        scale = tensors.pop(SCALE, torch.empty(0))  # format 1 has none, and needs none
        return self.networks(tensors, kind, TargetScale(*scale.tolist()))


class Meta(Neural):
    """A meta-learner trains on batches of users, and adapts the classifier to each.

    `alpha` is the paper's α, the rate of that local update; `beta` is β, the global one's.
    """

    networks = AdaptingNetworks

    def batches(
        self, oversampled: OversampledSet, rng: np.random.Generator, static: bool
    ) -> Iterator[Batch]:
        return user_batches(oversampled, rng, static)

    def query_loss(self, step: Step) -> Tensor:
        """Return the loss on each user's query, after adapting on their support."""
        shots = step.batch.support
        present = step.weight[..., :shots]
        size = step.hyper["alpha"][:, None, None] * present / present.sum(-1, True).clamp(min=1)
        scores = self.after_step(step, step.batch.target[..., :shots], size)
        return step.mean(step.label_losses(scores), slice(shots, None))

    def after_step(self, step: Step, label: Tensor, size: Tensor) -> Tensor:
        return adapted(step.weights["classifier"], step.encoding, label, size, step.kind)


def shared_logits(step: Step) -> Tensor:
    """Return, as (members, rows, sides), the outputs of the classifier that all users share."""
    return mlp(step.weights["classifier"], step.encoding)


def label_loss(step: Step) -> Tensor:
    return step.mean(step.label_losses(step.kind.from_logits(shared_logits(step))))
