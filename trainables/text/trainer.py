"""Fine-tune one regressor, on a CPU or a GPU."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.core.hardware import Replayer
from trainables.text.encoder import Regressor
from trainables.text.feeder import Feeder
from trainables.text.losses import regression_loss

WARM_UP = 0.1  # of the steps; the rate then falls linearly to 0


def fine_tune(
    model: Regressor,
    feeder: Feeder,
    texts: np.ndarray,
    labels: np.ndarray,
    config: Mapping[str, Any],
    *,
    batch_size: int,
    seed: int,
    device: str,
    pauses: int = 1,
) -> Iterator[int]:
    """Train in place. Yield 1, 2, ... `pauses` at even intervals, the last at the end."""
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(texts)) for _ in range(config["epochs"])])
    batches = [order[at : at + batch_size] for at in range(0, len(order), batch_size)]
    optimiser, replay = new_optimiser(model, config, device), Replayer(device)

    def step(label: Tensor, present: Tensor, **inputs: Tensor) -> None:
        optimiser.zero_grad()
        prediction, spread = model(texts=batch_size, **inputs), model.architecture.spread
        loss = regression_loss(config["loss"], prediction, label, present, config["gamma"], spread)
        loss.backward()
        clipped_step(optimiser, model)

    for pause, steps in enumerate(np.array_split(np.arange(len(batches)), pauses), 1):
        model.train()
        for at in steps:
            batch = batches[at]
            _set_rates(optimiser, (at + 0.5) / len(batches), config["head_first"])
            # The last batch is padded, so that every step has one shape.
            label, present = torch.zeros(batch_size), torch.zeros(batch_size)
            label[: len(batch)] = torch.from_numpy(labels[batch])
            present[: len(batch)] = 1
            inputs = feeder.inputs(model, texts[batch], device)
            replay(inputs["joined"].shape, step, inputs | {"label": label, "present": present})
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
    stack: list[Any] = [model.embeddings, *model.encoder.layer]
    rates = [config["encoder_lr"] * config["layer_decay"] ** k for k in range(len(stack))]
    parts = [(model.head, config["head_lr"]), *zip(reversed(stack), rates, strict=True)]
    if model.pooler:
        parts.append((model.pooler, config["encoder_lr"]))
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for module, rate in parts:
        for p in filter(lambda p: p.requires_grad, module.parameters()):
            decay = config["weight_decay"] if p.ndim > 1 and module is not model.embeddings else 0
            groups.setdefault((module is model.head, rate, decay), []).append(p)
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
