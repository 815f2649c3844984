"""Fine-tune one regressor, on a CPU or a GPU."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.core.hardware import Replayer
from trainables.encoders.networks import is_joined
from trainables.labels.kinds import LabelKind
from trainables.text.backbone import Backbone
from trainables.text.losses import text_loss
from trainables.text.regressor import Regressor

WARM_UP = 0.1  # of the steps; the rate then falls linearly to 0


@dataclass(frozen=True)
class Lesson:
    """A lesson is what one model is trained on."""

    texts: np.ndarray  # by number
    target: np.ndarray  # (outputs, texts)
    kind: LabelKind
    length: int  # texts to show in all. They come round again as often as that takes
    batch_size: int
    seed: int

    def batches(self) -> list[np.ndarray]:
        rng, count = np.random.default_rng(self.seed), len(self.texts)
        rounds = [rng.permutation(count) for _ in range(0, self.length, count)]
        order = np.concatenate(rounds)[: self.length]
        return [order[at : at + self.batch_size] for at in range(0, len(order), self.batch_size)]


def fine_tune(
    model: Regressor,
    backbone: Backbone,
    lesson: Lesson,
    config: Mapping[str, Any],
    device: str,
    pauses: int = 1,
) -> Iterator[int]:
    """Train in place. Yield 1, 2, ... `pauses` at even intervals, the last at the end."""
    batches, size, spread = lesson.batches(), lesson.batch_size, model.architecture.spread
    optimiser, replay = new_optimiser(model, config, device), Replayer(device)

    def step(target: Tensor, present: Tensor, **inputs: Tensor) -> None:
        optimiser.zero_grad()
        scores = model(texts=size, **inputs)
        name, gamma = config["loss"], config["gamma"]
        text_loss(name, lesson.kind, scores, target, present, gamma, spread).backward()
        clipped_step(optimiser, model)

    for pause, steps in enumerate(np.array_split(np.arange(len(batches)), pauses), 1):
        model.train()
        for at in steps:
            batch = batches[at]
            _set_rates(optimiser, (at + 0.5) / len(batches), config["head_first"])
            # The last batch is padded, so that every step has one shape.
            target, present = torch.zeros(len(lesson.target), size), torch.zeros(size)
            target[:, : len(batch)] = torch.from_numpy(lesson.target[:, batch])
            present[: len(batch)] = 1
            inputs = backbone.inputs(lesson.texts[batch], device)
            inputs |= {"target": target, "present": present}
            if is_joined(backbone.config):
                replay(inputs["joined"].shape, step, inputs)
            else:  # whose shapes follow the longest text, so no graph would serve twice
                step(**{name: tensor.to(device) for name, tensor in inputs.items()})
        yield pause


def clipped_step(optimiser: torch.optim.AdamW, model: torch.nn.Module) -> None:
    """Step with the gradient clipped to a norm of 1.

    Fused Adam divides by `grad_scale` as it steps, which spares a pass over every gradient.
    """
    norm = torch.nn.utils.get_total_norm([p.grad for p in model.parameters() if p.grad is not None])
    optimiser.grad_scale = norm.clamp(min=1).float()  # type: ignore[attr-defined]
    optimiser.step()


def new_optimiser(model: Regressor, config: Mapping[str, Any], device: str) -> torch.optim.AdamW:
    """The head and the encoder each have a rate. A layer gets `layer_decay` of the next one's."""
    rated = [(True, config["head_lr"], name, p) for name, p in model.head.named_parameters()]
    for above, name, p in model.trained_by_depth():
        rated.append((False, config["encoder_lr"] * config["layer_decay"] ** above, name, p))
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for head, rate, name, p in rated:
        decay = config["weight_decay"] if p.ndim > 1 and "embed" not in name else 0
        groups.setdefault((head, rate, decay), []).append(p)
    return torch.optim.AdamW(
        [
            {"params": params, "head": head, "peak": rate, "weight_decay": decay}
            | {"lr": torch.tensor(float(rate), device=device)}  # a graph sees a tensor change
            for (head, rate, decay), params in groups.items()
        ],
        fused=True,
        capturable=device == "cuda",
    )


def _set_rates(optimiser: torch.optim.Optimizer, progress: float, head_first: float) -> None:
    """The encoder waits while the head has the first `head_first` of the steps to itself."""
    for group in optimiser.param_groups:
        own = progress if group["head"] else (progress - head_first) / (1 - head_first)
        group["lr"].fill_(group["peak"] * max(0, min(own / WARM_UP, (1 - own) / (1 - WARM_UP))))
