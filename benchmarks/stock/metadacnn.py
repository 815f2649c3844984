"""One MetaDACNN in eager PyTorch, with a step's users batched."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainables.core.hardware import has_bf16
from trainables.people.neural.batches import USERS
from trainables.people.neural.network import CLASSIFIER, ENCODER, reverse_gradient
from trainables.people.oversampling import OversampledSet

# How the encoder gets its rows: as one padded block, or with the padding left out.
SETTINGS = [{"padded": padded, "bf16": bf16} for padded in (True, False) for bf16 in (False, True)]


def settings_for(device: str) -> list[dict[str, bool]]:
    return [setting for setting in SETTINGS if has_bf16(device) or not setting["bf16"]]


class Users:
    """Each user has support rows and then query rows, as positions in `x`. Padding is -1."""

    def __init__(
        self,
        x: np.ndarray,
        label: np.ndarray,
        target: np.ndarray,
        tasks: Sequence[tuple[np.ndarray, np.ndarray]],
        device: str,
    ) -> None:
        self.x = torch.tensor(x, device=device)
        self.shots = max(len(support) for support, _ in tasks)
        self.ends = np.array([self.shots + len(query) for _, query in tasks])
        self.slots = np.full((len(tasks), self.ends.max()), -1)
        for slots, (support, query), end in zip(self.slots, tasks, self.ends, strict=True):
            slots[: len(support)], slots[self.shots : end] = support, query
        columns = np.stack([self.slots >= 0, label[self.slots], target[self.slots]])
        self.columns = self.x.new_tensor(columns)

    @classmethod
    def oversampled(cls, data: OversampledSet, ratio: float, device: str) -> "Users":
        tasks = [
            (e.support, np.r_[e.real, e.synthetic[data.rank[e.synthetic] <= ratio]])
            for episodes in data.episodes
            for e in episodes
        ]
        return cls(data.rows(1)[1], data.support_target, data.target, tasks, device)


def _network(*widths: int) -> nn.Sequential:
    layers = [part for i, o in pairwise(widths) for part in (nn.Linear(i, o), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Model(nn.Module):
    def __init__(self, inputs: int, config: Mapping[str, Any], padded: bool, bf16: bool) -> None:
        super().__init__()
        self.config, self.padded, self.bf16 = config, padded, bf16
        self.encoder, self.classifier = _network(inputs, *ENCODER), _network(*CLASSIFIER, 2)
        self.projection = _network(ENCODER[-1], 32, 16)

    def forward(self, users: Users, chosen: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Return the adapted log-odds, encodings and columns of the chosen users' query rows."""
        slots, device = users.slots[chosen, : users.ends[chosen].max()].clip(0), users.x.device
        with torch.autocast(device.type, torch.bfloat16, self.bf16):
            if self.padded:
                z = self.encoder(
                    users.x.index_select(0, torch.tensor(slots.ravel(), device=device))
                )
            else:
                rows, back = (
                    torch.tensor(a, device=device) for a in np.unique(slots.ravel(), False, True)
                )
                z = self.encoder(users.x.index_select(0, rows)).index_select(0, back)
        z = z.to(users.x.dtype).relu().unflatten(0, slots.shape)
        columns = users.columns[:, torch.tensor(chosen, device=device), : slots.shape[1]]
        support, query = z.split([users.shots, z.shape[1] - users.shots], 1)
        present, label, _ = columns[..., : users.shots]
        own = [p.expand(len(chosen), *p.shape) for p in self.classifier.parameters()]
        local = _entropy(_log_odds(own, support), label, present).sum()
        grads = torch.autograd.grad(local, own, create_graph=True)
        own = [p - self.config["alpha"] * grad for p, grad in zip(own, grads, strict=True)]
        return _log_odds(own, query), query, columns[..., users.shots :]

    def loss(self, users: Users, chosen: np.ndarray) -> Tensor:
        odds, z, (present, label, target) = self(users, chosen)
        e, tau = F.normalize(self.projection(reverse_gradient(z)), dim=-1), self.config["tau"]
        classes = torch.stack([1 - label, label], -1) * present[..., None]
        apart = classes @ classes.mT == 0
        apart.diagonal(dim1=1, dim2=2).fill_(True)
        denominator = ((e / tau) @ e.mT).masked_fill(apart, -1e4).logsumexp(-1, True)
        share = classes / present.sum(1)[:, None, None]
        anchor = share * (classes.sum(1, True) > 1)
        centres, sizes = share.mT @ e, share.sum(1)
        pull = ((anchor.mT @ e) * (centres.sum(0) - centres)).sum() / tau
        push = ((anchor * denominator).sum(1) * (sizes.sum(0) - sizes)).sum()
        contrastive = (push - pull) / (len(chosen) * (len(chosen) - 1))
        return 2 * _entropy(odds, target, present).mean() + self.config["lambda"] * contrastive


def _log_odds(own: Sequence[Tensor], h: Tensor) -> Tensor:
    for depth, (weight, bias) in enumerate(zip(own[::2], own[1::2], strict=True)):
        h = torch.baddbmm(bias[:, None], h.relu() if depth else h, weight.mT)
    return h[..., 1] - h[..., 0]


def _entropy(odds: Tensor, target: Tensor, present: Tensor) -> Tensor:
    each = F.binary_cross_entropy_with_logits(odds, target, present, reduction="none")
    return each.sum(1) / present.sum(1).clamp(min=1)


class Trainer:
    def __init__(
        self, users: Users, config: Mapping[str, Any], setting: Mapping[str, bool]
    ) -> None:
        self._users, self._rng = users, np.random.default_rng(torch.randint(2**31, ()).tolist())
        self._model = Model(users.x.shape[1], config, **setting).to(users.x.device)
        self._optimiser = torch.optim.AdamW(
            self._model.parameters(),
            config["beta"],
            weight_decay=config["weight_decay"],
            fused=True,
        )
        self._average = None
        if config["averaging"]:
            average = torch.optim.swa_utils.get_ema_multi_avg_fn(config["averaging"])
            self._average = torch.optim.swa_utils.AveragedModel(self._model, multi_avg_fn=average)

    def step(self) -> None:
        self._optimiser.zero_grad()
        chosen = self._rng.permutation(len(self._users.slots))[:USERS]
        self._model.loss(self._users, chosen).backward()
        self._optimiser.step()
        if self._average:
            self._average.update_parameters(self._model)

    def train(self, steps: int) -> None:
        for _ in range(steps):
            self.step()

    def weights(self) -> dict[str, Tensor]:
        return {k: v.cpu() for k, v in (self._average or self._model).state_dict().items()}

    def predict(self, users: Users) -> np.ndarray:
        """Return the adapted log-odds, as (users, longest query)."""
        odds, *_ = (self._average or self._model)(users, np.arange(len(users.slots)))
        return np.asarray(odds.detach().cpu().numpy())
