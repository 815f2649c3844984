"""Fine-tune one regressor, on a CPU or a GPU."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from trainables.hardware import Replayer
from trainables.intimacy.encoder import Architecture, Regressor, pack, runs
from trainables.intimacy.losses import regression_loss
from trainables.search.task import Arrays

WARM_UP = 0.1  # of the steps; the rate then falls linearly to 0
GRAPH_TOKENS = 64  # a GPU's packed rows are a multiple of this, with a graph for each length
PROBE_PENALTIES = np.logspace(0, 6, 13)  # chosen among by leaving out one training text at a time
CACHE_BYTES = 2e9  # of the frozen layers' outputs, on a CPU worker


@dataclass
class Workbench:
    """The pretrained weights and every text of a study, which a worker receives once.

    The vocabulary is cut to the tokens that occur. Embeddings have no weight decay, so Adam would
    never move the other rows: this is exact.
    """

    architecture: Architecture
    weights: Arrays
    tokens: np.ndarray  # all texts, end to end, as rows of the cut vocabulary
    starts: np.ndarray
    batch_size: int
    _lower: dict[int, Tensor] = field(default_factory=dict)

    def new_model(self, seed: int, device: str) -> Regressor:
        # For the head, and for transformers' dropout, which takes no generator.
        torch.manual_seed(seed)
        weights = {name: torch.tensor(array, device=device) for name, array in self.weights.items()}
        return Regressor(self.architecture, weights).to(device)

    def inputs(self, model: Regressor, texts: np.ndarray, device: str) -> dict[str, Tensor]:
        tokens = [self.tokens[self.starts[text] : self.starts[text + 1]] for text in texts]
        if device == "cuda":
            return {"packed": pack(tokens, model.padding_id, GRAPH_TOKENS)}
        inputs = {"packed": pack(tokens, model.padding_id)}
        if self.architecture.frozen:
            found = {text: self._lower.get(text) for text in texts}
            if new := {t: own for t, own in zip(texts, tokens, strict=True) if found[t] is None}:
                states = model.lower(pack(list(new.values()), model.padding_id))
                found |= dict(
                    zip(new, states.split([len(own) for own in new.values()]), strict=True)
                )
                if (
                    len(self.tokens) / len(self.starts) * len(self._lower) * states[0].nbytes
                    < CACHE_BYTES
                ):
                    self._lower |= found
            inputs["lower"] = torch.cat([found[text] for text in texts])  # type: ignore[misc]
        return inputs

    def predict(self, model: Regressor, texts: np.ndarray, device: str) -> np.ndarray:
        return self._apply(model, model, texts, device)

    @torch.no_grad()
    def _apply(
        self, model: Regressor, part: Callable[..., Tensor], texts: np.ndarray, device: str
    ) -> np.ndarray:
        model.eval()
        found = []
        for run in runs(np.diff(self.starts)[texts].tolist()):
            inputs = self.inputs(model, texts[run], device)
            found.append(
                part(texts=len(texts[run]), **{n: t.to(device) for n, t in inputs.items()})
            )
        return np.asarray(torch.cat(found).cpu().numpy())

    @torch.no_grad()
    def fit_head(
        self, model: Regressor, texts: np.ndarray, labels: np.ndarray, device: str
    ) -> None:
        """A linear probe: ridge regression on what the encoder makes of the texts as it stands."""
        norm, output = model.head
        x = self._apply(model, lambda **given: norm(model.pooled(**given)), texts, device)
        scaler, architecture = StandardScaler(), self.architecture
        ridge = RidgeCV(PROBE_PENALTIES).fit(
            scaler.fit_transform(x.astype(float)),
            (labels - architecture.mean) / architecture.spread,
        )
        weight = ridge.coef_ / scaler.scale_
        bias = ridge.intercept_ - weight @ scaler.mean_
        output.load_state_dict({"weight": torch.tensor(weight[None]), "bias": torch.tensor([bias])})

    def fine_tune(
        self,
        model: Regressor,
        texts: np.ndarray,
        labels: np.ndarray,
        config: Mapping[str, Any],
        seed: int,
        device: str,
        pauses: int = 1,
    ) -> Iterator[int]:
        """Train in place. Yields 1, 2, ... `pauses` at even intervals, the last at the end."""
        size, rng = self.batch_size, np.random.default_rng(seed)
        order = np.concatenate([rng.permutation(len(texts)) for _ in range(config["epochs"])])
        batches = [order[at : at + size] for at in range(0, len(order), size)]
        optimiser, replay = _optimiser(model, config, device), Replayer(device)
        trained = [p for p in model.parameters() if p.requires_grad]

        def step(label: Tensor, present: Tensor, **inputs: Tensor) -> None:
            optimiser.zero_grad()
            prediction, spread = model(texts=size, **inputs), self.architecture.spread
            regression_loss(
                config["loss"], prediction, label, present, config["gamma"], spread
            ).backward()
            norm = torch.nn.utils.get_total_norm([p.grad for p in trained if p.grad is not None])
            optimiser.grad_scale = norm.clamp(min=1).float()  # type: ignore[attr-defined]  # clips as it steps
            optimiser.step()

        for pause, steps in enumerate(np.array_split(np.arange(len(batches)), pauses), 1):
            model.train()
            for at in steps:
                _set_rates(optimiser, (at + 0.5) / len(batches), config["head_first"])
                targets = torch.zeros(2, size)
                targets[:, : len(batches[at])] = 1
                targets[0, : len(batches[at])] = torch.from_numpy(labels[batches[at]])
                inputs = self.inputs(model, texts[batches[at]], device)
                replay(
                    inputs["packed"].shape,
                    step,
                    inputs | {"label": targets[0], "present": targets[1]},
                )
            yield pause


def _optimiser(model: Regressor, config: Mapping[str, Any], device: str) -> torch.optim.AdamW:
    """Two learning rates, as in the paper. A layer gets `layer_decay` of the next one's."""
    stack: Sequence[Any] = [model.embeddings, *model.encoder.layer]
    rates = [config["encoder_lr"] * config["layer_decay"] ** k for k in range(len(stack))]
    parts = [(model.head, config["head_lr"]), *zip(reversed(stack), rates, strict=True)]
    parts += [(model.pooler, config["encoder_lr"])] if model.pooler else []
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
