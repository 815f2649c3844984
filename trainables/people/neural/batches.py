"""What a training step sees. Every member of a population gets the same sequence of batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trainables.people.oversampling import Episode, OversampledSet

USERS = 8
ROWS = 128
UNUSED = 2.0  # the rank of padding: above every SMOTE ratio
# Mixing a layer's outputs spares it the mixed rows, but copies each member's outputs and gradients.
# That pays only for inputs that are wider than this.
WIDEST_TO_MIX = 256


@dataclass
class Batch:
    """In a batch of rows, row i is x[left[i]] moved share[i] of the way to x[right[i]]."""

    left: Tensor
    right: Tensor
    share: Tensor
    rank: Tensor
    target: Tensor
    user: Tensor

    def tensors(self, dtype: torch.dtype) -> dict[str, Tensor]:
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        return {name: t.to(dtype) if t.is_floating_point() else t for name, t in tensors.items()}

    def weight(self, ratio: Tensor) -> Tensor:
        """Return, as (members, *rank.shape), 1 for each row that a member's SMOTE ratio uses."""
        return (self.rank <= ratio.view(-1, *[1] * self.rank.ndim)).to(self.rank.dtype)

    def mix(self, h: Tensor) -> Tensor:
        share = self.share.to(h.dtype).view(-1, *[1] * (h.ndim - 1))
        return h.index_select(0, self.left).lerp(h.index_select(0, self.right), share)

    def linear(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Apply an affine `function` of the real rows `x` to every row of the batch."""
        return function(self.mix(x))

    def lay_out(self, h: Tensor) -> Tensor:
        """Rearrange (members, rows, width) as (members, *rank.shape, width)."""
        return h


@dataclass
class UserBatch(Batch):
    """In a batch of users, the real rows come first, and then the mixes, which index them.

    `slots` lays them out as (users, support + sides * width): each user's support, and then their
    query rows of each class, each padded. `rank`, `target` and `user` end in that shape.
    """

    real: Tensor
    slots: Tensor
    support: int

    def linear(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        real = x.index_select(0, self.real)
        if x.shape[1] > WIDEST_TO_MIX:
            return self._with_mixes(function(real))
        return function(self._with_mixes(real))

    def _with_mixes(self, real: Tensor) -> Tensor:
        return torch.cat([real, self.mix(real)])

    def lay_out(self, h: Tensor, part: slice = slice(None)) -> Tensor:
        slots = self.slots[:, part]
        return h.index_select(1, slots.flatten()).unflatten(1, slots.shape)


def row_batches(data: OversampledSet, rng: np.random.Generator) -> Iterator[Batch]:
    """Pass over every row, again and again, each time in a new order."""
    size = min(ROWS, len(data.rank))
    columns = data.left, data.right, data.share, data.rank, data.target, data.user
    while True:
        order = rng.permutation(len(data.rank))
        for rows in order[: len(order) // size * size].reshape(-1, size):
            yield Batch(*(torch.from_numpy(column[..., rows]) for column in columns))


def user_batches(
    data: OversampledSet, rng: np.random.Generator, static: bool
) -> Iterator[UserBatch]:
    """Draw eight users a step. `static` pads every batch to one shape, as a CUDA graph needs."""
    episodes = [user for user in data.episodes if user]
    count = min(USERS, len(episodes))
    every = [episode for user in episodes for episode in user]
    support = max(1, *(len(episode.support) for episode in every))
    classes = {id(episode): _classes(data, episode) for episode in every}

    def most(sizes: list[int]) -> int:
        return sum(sorted(sizes)[-count:])

    def shape(chosen: list[Episode]) -> tuple[int, int, int]:
        reals = most([len(e.support) + len(e.real) for e in chosen])
        width = max(len(rows) for e in chosen for rows in classes[id(e)])
        # Few distinct shapes keep the CPU's kernels and allocations cached.
        return _round(reals), _round(most([len(e.synthetic) for e in chosen])), _round(width)

    largest = shape(every)
    position = np.zeros(len(data.rank), int)
    while True:
        users = [episodes[user] for user in rng.choice(len(episodes), count, replace=False)]
        chosen = [user[rng.integers(len(user))] for user in users]
        reals, mixes, width = largest if static else shape(chosen)
        real = np.concatenate([rows for e in chosen for rows in (e.support, e.real)])
        synthetic = np.concatenate([e.synthetic for e in chosen])
        position[real] = np.arange(len(real))
        position[synthetic] = reals + np.arange(len(synthetic))
        rows = np.full((count, support + data.sides * width), -1)
        for row, episode in zip(rows, chosen, strict=True):
            groups = episode.support, *classes[id(episode)]
            starts = 0, *range(support, len(row), width)
            for start, group in zip(starts, groups, strict=True):
                row[start : start + len(group)] = group
        used = rows >= 0
        rows = np.where(used, rows, real[0])
        target = data.target[..., rows]
        target[..., :support] = data.support_target[..., rows[:, :support]]
        arrays = (
            _pad(position[data.left[synthetic]], mixes),
            _pad(position[data.right[synthetic]], mixes),
            _pad(data.share[synthetic], mixes),
            np.where(used, data.rank[rows], UNUSED),
            target,
            data.user[rows],
            _pad(real, reals),
            position[rows],
        )
        yield UserBatch(*map(torch.from_numpy, arrays), support=support)  # type: ignore[misc, arg-type]


def _classes(data: OversampledSet, episode: Episode) -> list[np.ndarray]:
    query = np.concatenate([episode.real, episode.synthetic])
    return [query[data.side[query] == side] for side in range(data.sides)]


def _round(size: int) -> int:
    return -(-size // 8) * 8


def _pad(values: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([values, np.zeros(size - len(values), values.dtype)])
