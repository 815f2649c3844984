"""An encoder, pooled, under a linear output."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trainables.core.arrays import Arrays
from trainables.encoders.networks import new_encoder, on_device
from trainables.encoders.tokens import mean_of_tokens, runs
from trainables.text.adapters import add_adapters

HEAD = "head."  # how the names of the output's weights begin


@dataclass(frozen=True)
class Architecture:
    config: dict[str, Any]  # transformers' own
    pooling: str
    frozen: int
    mean: float  # with the spread, it takes an output to a graded label's scale
    spread: float
    outputs: int = 1
    rank: int = 0  # of the adapters that train in place of the layers' own weights, if any
    standardised: bool = False  # whether the pooled state is, in place of a LayerNorm


class Standardise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.spread


class Regressor(nn.Module):
    def __init__(self, architecture: Architecture, weights: Mapping[str, Tensor]) -> None:
        """The `weights` are used with no copy. A head or adapters that they lack start afresh."""
        super().__init__()
        self.architecture, width = architecture, architecture.config["hidden_size"]
        own = {name: tensor for name, tensor in weights.items() if not name.startswith(HEAD)}
        if architecture.pooling != "pooler":
            own = {name: tensor for name, tensor in own.items() if not name.startswith("pooler.")}
        self.encoder = new_encoder(architecture.config, own)
        output = nn.Linear(width, architecture.outputs)
        nn.init.normal_(output.weight, std=0.005)
        norm = Standardise(width) if architecture.standardised else nn.LayerNorm(width)
        self.head = nn.Sequential(norm, output)
        self.load_state_dict({n: t for n, t in weights.items() if n.startswith(HEAD)}, strict=False)
        if architecture.rank:
            add_adapters(self._upper(), architecture.rank)
            self.encoder.assign(own)

    @classmethod
    def trained(
        cls, architecture: Architecture, shared: Mapping[str, Tensor], own: Arrays, device: str
    ) -> "Regressor":
        """Make it again from its `trained_weights`, and the pretrained ones that it `shared`."""
        head = {name: torch.from_numpy(a) for name, a in own.items() if name.startswith(HEAD)}
        weights = {**shared, **on_device(own, device), **head}
        return cls(architecture, weights).to(device).eval()

    def _upper(self) -> list[nn.Module]:
        """List what lies above the frozen layers."""
        frozen, model = self.architecture.frozen, self.encoder.model
        if not (frozen and self.encoder.layers):
            return [model]
        pooler = [own for name, own in model.named_children() if name == "pooler"]
        return self.encoder.layers[frozen:] + pooler

    def thaw(self, pretrained: Arrays) -> None:
        """Give it its own copy, in full precision, of each weight that it is to train."""
        if self.architecture.rank:
            return
        upper = {id(weight) for module in self._upper() for weight in module.parameters()}
        named, dtype = self.encoder.named_weights(), torch.get_default_dtype()
        copies = {
            name: torch.tensor(pretrained[name], dtype=dtype, device=weight.device)
            for name, weight in named.items()
            if id(weight) in upper
        }
        self.encoder.assign(copies)
        for name, weight in self.encoder.named_weights().items():
            weight.requires_grad_(name in copies)

    def trained_by_depth(self) -> Iterator[tuple[int, str, nn.Parameter]]:
        """Yield each of the encoder's trained weights, after the count of layers above it."""
        layers = self.encoder.layers
        above = {id(p): k for k, layer in enumerate(reversed(layers)) for p in layer.parameters()}
        for name, weight in self.encoder.named_weights().items():
            if weight.requires_grad:
                yield above.get(id(weight), len(layers) if "embed" in name else 0), name, weight

    def trained_weights(self) -> Arrays:
        """The encoder's are in half precision."""
        own = {name: weight.half() for _, name, weight in self.trained_by_depth()}
        own |= self.head.state_dict(prefix=HEAD)
        return {name: tensor.detach().cpu().numpy() for name, tensor in own.items()}

    def train(self, mode: bool = True) -> "Regressor":
        """Frozen layers have no dropout, so what they make of a text can be kept."""
        super().train(mode)
        for layer in self.encoder.layers[: self.architecture.frozen]:
            layer.eval()
        return self

    def forward(self, joined: Tensor, texts: int, lower: Tensor | None = None) -> Tensor:
        """Score each text, as (outputs, texts). `lower` is the frozen layers' output."""
        start = None
        if lower is not None:
            start = self.architecture.frozen, lower.to(torch.get_default_dtype())
        if self.architecture.pooling == "pooler":
            member = torch.arange(texts, device=joined.device)[:, None] == joined[2]
            pooled = self.encoder.top(joined, start, member.int().argmax(1))
        else:
            pooled = mean_of_tokens(self.encoder.top(joined, start, None), joined, texts)
        scores: Tensor = self.head(pooled).T
        return scores * self.architecture.spread + self.architecture.mean

    @torch.no_grad()
    def scores(
        self, lengths: Sequence[int], inputs: Callable[[slice], dict[str, Tensor]], device: str
    ) -> np.ndarray:
        """Score texts of these `lengths`, a run at a time. `inputs` gives a run's arguments."""
        self.eval()
        outputs = [torch.zeros(self.architecture.outputs, 0, device=device)]
        for run in runs(lengths):
            own = {name: tensor.to(device) for name, tensor in inputs(run).items()}
            outputs.append(self(texts=run.stop - run.start, **own))
        return np.asarray(torch.cat(outputs, 1).cpu().numpy())
