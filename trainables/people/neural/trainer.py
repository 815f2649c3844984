"""The fused trainer: a whole population of networks in one vectorised pass, on a CPU or a GPU."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam

from trainables.core.hardware import Replayer, has_bf16
from trainables.labels.kinds import LabelKind
from trainables.people.neural.batches import Batch
from trainables.people.neural.network import Weights, dense, first_layer, full_precision

UNIT_ADAM: dict[str, Any] = {"lr": 1.0, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
UNIT_ADAM |= {"weight_decay": 0.0, "amsgrad": False, "maximize": False, "fused": True}


@dataclass
class Step:
    """A loss is computed from this. Each hyperparameter is a tensor with a value per member."""

    weights: Weights
    hyper: Mapping[str, Tensor]
    x: Tensor  # the real training rows; bf16 where the hardware has it
    batch: Any  # a Batch or a UserBatch, as the method asked
    kind: LabelKind

    @cached_property
    def weight(self) -> Tensor:
        """Mark, as (members, *layout), the rows that count for each member."""
        return self.batch.weight(self.hyper["smote_ratio"])

    @cached_property
    def hidden(self) -> Tensor:
        """Return the first layer's output, (members, rows, 256), before its ReLU and the layout."""
        with self._mixed_precision():
            layer = partial(first_layer, self.weights["encoder"][0])
            return self.batch.linear(layer, self.x).transpose(0, 1)

    @cached_property
    def encoded(self) -> Tensor:
        """Return the encoder's output, (members, rows, 64), before the layout adds its padding."""
        with self._mixed_precision():
            return full_precision(dense(self.weights["encoder"][1], self.hidden.relu()).relu())

    @cached_property
    def encoding(self) -> Tensor:
        """Return the encoder's output, laid out as (members, *layout, 64)."""
        return self.batch.lay_out(self.encoded)

    def label_losses(self, scores: Tensor) -> Tensor:
        return self.kind.loss(scores, self.batch.target)

    def mean(self, loss: Tensor, rows: slice = slice(None)) -> Tensor:
        """Average each member's `loss` over each user's `rows`, and then over users."""
        weight = self.weight[..., rows]
        by_user = (loss[..., rows] * weight).sum(-1) / weight.sum(-1).clamp(min=1)
        return by_user.view(len(loss), -1).mean(1)

    def _mixed_precision(self) -> torch.autocast:
        enabled = self.x.dtype == torch.bfloat16
        return torch.autocast(self.x.device.type, torch.bfloat16, enabled, cache_enabled=False)


@dataclass(frozen=True)
class Update:
    """An update moves the weights of `parts` down `loss`, which has a value per member."""

    loss: Callable[[Step], Tensor]
    parts: tuple[str, ...]


class Adam:
    """Each member has its own AdamW rate and decay, which torch.optim does not offer.

    Adam's step does not depend on the weights. So torch's fused kernel, at a rate of 1, can move
    every member's weights at once if they are counted in units of that member's rate.

    It also keeps `averages`: each weight's running mean, which forgets at 1 - averaging a step.
    """

    def __init__(self, params: list[Tensor], hyper: Mapping[str, Tensor]) -> None:
        self.params, self._rate = params, hyper["beta"]
        rate, decay, averaging = hyper["beta"], hyper["weight_decay"], hyper["averaging"]
        self._shrink = (-rate * decay).exp() if decay.any() else None
        self._keep = averaging if averaging.any() else None
        self.averages = [p.detach() if self._keep is None else p.detach().clone() for p in params]
        self._units = [p.detach() / _by_member(rate, p) for p in params]
        self._means = [torch.zeros_like(p) for p in params]
        self._squares = [torch.zeros_like(p) for p in params]
        self._counts = [torch.zeros((), device=rate.device) for _ in params]

    @torch.no_grad()
    def step(self, grads: Sequence[Tensor]) -> None:
        if self._shrink is not None:
            for units in self._units:
                units.mul_(_by_member(self._shrink, units))
        dense_grads = [grad.contiguous() for grad in grads]  # the kernel ignores strides
        adam(self._units, dense_grads, self._means, self._squares, [], self._counts, **UNIT_ADAM)
        for p, units in zip(self.params, self._units, strict=True):
            torch.mul(units, _by_member(self._rate, p), out=p)
        if self._keep is not None:
            share = (1 - self._keep) / (1 - self._keep ** self._counts[0])
            for p, average in zip(self.params, self.averages, strict=True):
                average.lerp_(p, _by_member(share, p))


def _by_member(values: Tensor, like: Tensor) -> Tensor:
    return values.view(-1, *[1] * (like.ndim - 1))


class Population:
    def __init__(
        self,
        weights: Weights,
        hyper: Mapping[str, Tensor],
        x: Tensor,
        kind: LabelKind,
        updates: Sequence[Update],
    ) -> None:
        self._kind = kind
        self._hyper, self._updates, self._dtype = hyper, updates, x.dtype
        self._inputs, self._device = x.shape[1], x.device.type
        # Tensor cores want the inputs' width to be a multiple of 8. The added weights stay 0.
        padding = (0, -self._inputs % 8)
        (weight, bias), *rest = weights["encoder"]
        first = F.pad(weight.detach(), padding).requires_grad_(), bias
        self._weights = weights | {"encoder": [first, *rest]}
        self._x = F.pad(x, padding)
        if x.dtype == torch.float32 and has_bf16(self._device):
            self._x = self._x.bfloat16()
        self._optimisers = {
            update: Adam(
                [p for part in update.parts for layer in self._weights[part] for p in layer],
                hyper,
            )
            for update in dict.fromkeys(updates)
        }
        self._run = Replayer(self._device)

    @property
    def weights(self) -> Weights:
        """Predictions use the running means."""
        weights: Weights = {}
        for update, optimiser in self._optimisers.items():
            averages = iter(optimiser.averages)
            for part in update.parts:
                weights[part] = [(next(averages), next(averages)) for _ in self._weights[part]]
        (weight, bias), *rest = weights["encoder"]
        return weights | {"encoder": [(weight[..., : self._inputs], bias), *rest]}

    def step(self, batches: Iterator[Batch]) -> None:
        for update in self._updates:
            batch = next(batches)
            self._run(update, partial(self._descend, update, batch), batch.tensors(self._dtype))

    def _descend(self, update: Update, batch: Batch, **tensors: Any) -> None:
        optimiser, batch = self._optimisers[update], replace(batch, **tensors)
        weights = {
            part: layers if part in update.parts else [(w.detach(), b.detach()) for w, b in layers]
            for part, layers in self._weights.items()
        }
        loss = update.loss(Step(weights, self._hyper, self._x, batch, self._kind))
        optimiser.step(torch.autograd.grad(loss.sum(), optimiser.params))
