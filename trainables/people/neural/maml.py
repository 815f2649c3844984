"""Model-agnostic meta-learning (Finn et al. 2017): the whole network adapts to each user."""

import torch
from torch import Tensor

from trainables.people.neural.base import Meta
from trainables.people.neural.fitted import AdaptingNetworks
from trainables.people.neural.network import adapted, first_layer, full_precision
from trainables.people.neural.trainer import Step


class WhollyAdaptingNetworks(AdaptingNetworks):
    def after_step(self, x: Tensor, label: Tensor, size: Tensor) -> Tensor:
        first, *rest = self.layers("encoder") + self.layers("classifier")
        hidden = first_layer(first, x).transpose(0, 1)[:, None]
        return adapted(rest, hidden, label, size, self.kind, x @ x[: label.shape[-1]].T)


class MAML(Meta):
    networks = WhollyAdaptingNetworks

    def loss(self, step: Step) -> Tensor:
        return self.query_loss(step)

    def after_step(self, step: Step, label: Tensor, size: Tensor) -> Tensor:
        batch, (users, shots) = step.batch, label.shape[-2:]
        support = step.x[batch.real[batch.slots[:, :shots]]].flatten(0, 1)
        products = batch.linear(lambda x: x @ support.T, step.x).unflatten(1, (users, shots))
        own = torch.arange(users, device=label.device)[:, None]
        gram = full_precision(products[batch.slots, own])  # each row with its own user's support
        first = full_precision(batch.lay_out(step.hidden))
        rest = step.weights["encoder"][1:] + step.weights["classifier"]
        return adapted(rest, first, label, size, step.kind, gram)
