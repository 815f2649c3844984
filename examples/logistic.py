"""A method of your own. Run it with --method examples.logistic:Logistic."""

import torch
import torch.nn.functional as F


class Logistic:
    """Logistic regression in a plain PyTorch loop, with noise on its inputs."""

    space = {
        "rate": {"range": [1e-3, 0.1], "log": True, "published": 0.01},
        "noise": {"range": [0, 2], "published": 0},
    }

    def __init__(self, rate, noise, epochs=40, seed=0):
        self.rate, self.noise, self.epochs, self.seed = rate, noise, epochs, seed

    def fit(self, x, y):
        torch.manual_seed(self.seed)
        x, y = torch.from_numpy(x), torch.from_numpy(y).float()
        self.layer = torch.nn.Linear(x.shape[1], 1)
        optimiser = torch.optim.Adam(self.layer.parameters(), self.rate)
        for _ in range(self.epochs):
            optimiser.zero_grad()
            scores = self.layer(x + self.noise * torch.randn_like(x))[:, 0]
            F.binary_cross_entropy_with_logits(scores, y).backward()
            optimiser.step()

    def decision_function(self, x):
        return self.layer(torch.from_numpy(x))[:, 0].detach().numpy()
