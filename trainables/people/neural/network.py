"""Dense networks for a whole population: every weight has a leading member dimension."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from trainables.labels.kinds import LabelKind

Layer = tuple[Tensor, Tensor]  # weight (members, out, in), bias (members, out)
Weights = dict[str, list[Layer]]  # by part: encoder, classifier, and a method's own heads

ENCODER = (256, 64)
CLASSIFIER = (64, 32, 16)  # and then an output for each side of the label


def initialise(
    widths: Mapping[str, Sequence[int]], seeds: Sequence[int], dtype: torch.dtype, device: str
) -> Weights:
    """Draw dense layers as PyTorch does. A member's weights depend on its own seed alone."""
    distinct = sorted(set(seeds))
    generators = [torch.Generator().manual_seed(seed) for seed in distinct]
    members = torch.tensor([distinct.index(seed) for seed in seeds], device=device)

    def draw(fan_in: int, *shape: int) -> Tensor:
        uniform = torch.stack([torch.rand(shape, generator=g) for g in generators])
        return ((2 * uniform - 1) * fan_in**-0.5).to(device, dtype)[members].requires_grad_()

    return {
        part: [(draw(i, o, i), draw(i, o)) for i, o in pairwise(sizes)]
        for part, sizes in widths.items()
    }


def first_layer(layer: Layer, x: Tensor) -> Tensor:
    """Members share their inputs, so this is one product: (rows, in) -> (rows, members, out)."""
    weight, bias = layer
    return F.linear(x, weight.flatten(0, 1), bias.flatten()).unflatten(1, bias.shape)


def dense(layer: Layer, h: Tensor) -> Tensor:
    """Take (members, ..., in) to (members, ..., out)."""
    weight, bias = layer
    return torch.baddbmm(bias[:, None], h.flatten(1, -2), weight.mT).unflatten(1, h.shape[1:-1])


def mlp(layers: Sequence[Layer], h: Tensor) -> Tensor:
    for depth, layer in enumerate(layers):
        h = dense(layer, h.relu() if depth else h)
    return h


def reverse_gradient(h: Tensor) -> Tensor:
    """Change nothing forwards, and the sign backwards (Ganin et al. 2016)."""
    return 2 * h.detach() - h


def full_precision(h: Tensor) -> Tensor:
    """bf16 would round away an update at α = 1e-5, and tie many scores."""
    return h.to(torch.promote_types(h.dtype, torch.float32))


def adapted(
    layers: Sequence[Layer],
    h: Tensor,
    label: Tensor,
    size: Tensor,
    kind: LabelKind,
    gram: Tensor | None = None,
) -> Tensor:
    """Return the scores after each user's own gradient step on their support rows (Eq. 3 and 4).

    The step changes a layer by -α·δᵀa, where a is the layer's input on the support rows and δ the
    loss's gradient at its output. δ is written out, so one backward pass is second-order.

    h      (members, users, rows, width) input of `layers`, each user's support rows first
    label  (*kind.shape, users, support)
    size   (members, users, support) α over the user's number of support rows; 0 on padding
    gram   (users, rows, support) to adapt the network's wide first layer too. Then `h` is that
           layer's output, and `gram` its inputs' products x·aᵀ: the adapted output is
           h - α·(x·aᵀ + 1)·δ, so no user needs a copy of its weights.
    """
    inputs, out = [], h[:, :, : label.shape[-1]]
    for layer in layers:
        inputs.append(out.relu())  # which leaves an encoding as it is
        out = dense(layer, inputs[-1])
    delta, own = kind.logit_gradient(out, label) * size[..., None], []
    for (weight, bias), a in zip(reversed(layers), reversed(inputs), strict=True):
        own.append((weight.mT[:, None] - a.mT @ delta, bias[:, None, None] - delta.sum(2, True)))
        if len(own) < len(layers) or gram is not None:
            delta = (delta.flatten(1, 2) @ weight).view_as(a) * (a > 0)
    if gram is not None:
        h = (h - (gram + 1) @ delta).relu()
    for depth, (weight, bias) in enumerate(reversed(own)):
        h = (h.relu() if depth else h) @ weight + bias
    return kind.from_logits(h)
