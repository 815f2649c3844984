"""Trained networks, as they score a new user."""

from dataclasses import astuple

import numpy as np
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted
from trainables.people.neural.network import Layer, adapted, dense, first_layer, mlp
from trainables.people.rows import Rows, Support, TargetScale

SCALE = "target_scale"
FEWEST_SHOTS = 5


class Networks(Fitted):
    """Tensors are named like encoder.0.weight, and each has a leading member dimension."""

    def __init__(self, tensors: dict[str, Tensor], kind: LabelKind, scale: TargetScale) -> None:
        self.tensors, self.kind, self.scale = tensors, kind, scale

    def score(self, rows: Rows) -> np.ndarray:
        encoding = self.encoding(self.on_device(rows.x))
        return self.kind.from_logits(mlp(self.layers("classifier"), encoding)).cpu().numpy()

    def level_with(self, x: Tensor, target: Tensor) -> None:
        """Move the last bias, as the label's kind asks, on the training rows `x`."""
        layers = self.layers("classifier")
        shift = self.kind.bias_shift(lambda: mlp(layers, self.encoding(x)), target)
        self.tensors[f"classifier.{len(layers) - 1}.bias"] = layers[-1][1] + shift

    def encode(self, rows: Rows) -> np.ndarray:
        return self.encoding(self.on_device(rows.x))[0].cpu().numpy()

    def save(self) -> Arrays:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.tensors.items()}
        return arrays | {SCALE: np.array(astuple(self.scale), float)}

    def layers(self, part: str) -> list[Layer]:
        depth = sum(name.startswith(part) for name in self.tensors) // 2
        names = [f"{part}.{k}" for k in range(depth)]
        return [(self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]) for name in names]

    def encoding(self, x: Tensor) -> Tensor:
        first, second = self.layers("encoder")
        return dense(second, first_layer(first, x).transpose(0, 1).relu()).relu()

    def on_device(self, values: np.ndarray) -> Tensor:
        return self.tensors["encoder.0.weight"].new_tensor(values)


class AdaptingNetworks(Networks):
    """Their classifier takes one gradient step on a user's support, at the rate `alpha`."""

    def adapt(self, rows: Rows, support: Support) -> np.ndarray:
        shots = len(support.label)
        size = (self.tensors["alpha"] / max(shots, 1))[:, None, None]
        x = self.on_device(np.vstack([support.rows.x, rows.x]))
        label = self.on_device(self.scale.of_support(self.kind.encode(support.label)))
        return self.after_step(x, label.unsqueeze(-2), size)[..., 0, shots:].cpu().numpy()

    def support_used(self, known: np.ndarray) -> np.ndarray:
        """Adapt anew at 5, 10, 20, ... labels, which keeps the cost linear in a user's rows."""
        doublings = np.log2(np.maximum(known / FEWEST_SHOTS, 1)).astype(int)
        return np.where(known < FEWEST_SHOTS, 0, FEWEST_SHOTS * 2**doublings)

    def after_step(self, x: Tensor, label: Tensor, size: Tensor) -> Tensor:
        """Score `x`, whose first rows are the support. The arguments are those of `adapted`."""
        return adapted(self.layers("classifier"), self.encoding(x)[:, None], label, size, self.kind)
