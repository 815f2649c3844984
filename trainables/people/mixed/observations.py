"""A training set as a mixed model takes it: on a standard scale, and in runs of a user's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from trainables.people.rows import CODE, TrainingSet


@dataclass(frozen=True)
class Observations:
    x: Tensor  # (rows, columns)
    y: Tensor  # (rows, outputs), with a mean of 0 and on average a variance of 1
    order: Tensor
    users: list[slice]
    groups: Tensor  # of each feature
    from_label: tuple[float, np.ndarray]  # the slope and offsets that take a label to `y`'s scale

    @classmethod
    def of(cls, training: TrainingSet) -> Self:
        """A binary label may have been cut from a rating, which says more and is then fitted."""
        label = np.atleast_2d(training.kind.encode(training.label)).T
        y = label if training.rating is None or training.kind.shape else training.rating[:, None]
        y = (y - y.mean(0)) / (np.sqrt(y.var(0).mean()) or 1)
        centred = label - label.mean(0)
        slope = float(np.sum(centred * y) / (np.sum(centred**2) or 1))
        x = torch.tensor(training.rows.x, dtype=torch.float32)
        groups = np.arange(x.shape[1]) if training.groups is None else training.groups
        return cls(
            x,
            x.new_tensor(y),
            x.new_tensor(training.rows.order),
            training.by_user(),
            torch.tensor(groups[groups != CODE]),
            (slope, -slope * label.mean(0)),
        )

    @property
    def codes(self) -> Tensor:
        return self.x[:, len(self.groups) :].long()

    def runs(self, longest: int) -> Tensor:
        """Return (runs, rows) of places, padded with -1.

        Each run counts as a user of its own, which keeps the cost linear in a user's rows.
        """
        runs: list[Tensor] = []
        for own in self.users:
            places = torch.arange(own.start, own.stop)
            runs += places.tensor_split(-(-len(places) // longest))
        return torch.nn.utils.rnn.pad_sequence(runs, batch_first=True, padding_value=-1)
