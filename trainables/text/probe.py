"""A linear probe: ridge regression on what the encoder makes of the texts as it stands."""

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from trainables.text.encoder import Regressor
from trainables.text.feeder import Feeder
from trainables.text.inference import head_inputs

PENALTIES = np.logspace(0, 6, 13)  # chosen among by leaving out one training text at a time


def fit_probe(
    model: Regressor, feeder: Feeder, texts: np.ndarray, labels: np.ndarray, device: str
) -> None:
    """Write the ridge's solution into the model's head."""
    scaler, architecture = StandardScaler(), model.architecture
    x = scaler.fit_transform(head_inputs(model, feeder, texts, device).astype(float))
    ridge = RidgeCV(PENALTIES).fit(x, (labels - architecture.mean) / architecture.spread)
    weight = ridge.coef_ / scaler.scale_
    bias = ridge.intercept_ - weight @ scaler.mean_
    solution = {"weight": torch.tensor(weight[None]), "bias": torch.tensor([bias])}
    model.head[1].load_state_dict(solution)
