"""The paper's Figure 1: does a row's nearest neighbour in the encoder's space share its label?"""

import numpy as np
import torch
import torch.nn.functional as F

from trainables.people.refit import Diagnostic

CANDIDATES = 4000  # more are thinned, to keep the cost linear


def disagreement(encoding: np.ndarray, label: np.ndarray, user: np.ndarray) -> np.ndarray:
    """Mark, as (2, rows), where the nearest row of the same user, and of any other, differs."""
    unit = F.normalize(torch.from_numpy(encoding), dim=1)
    differs = np.full((2, len(label)), np.nan)
    for one in np.unique(user):
        own = np.flatnonzero(user == one)
        for side, rows in enumerate((own, np.flatnonzero(user != one))):
            if len(rows) > 1:
                rows = rows[:: -(-len(rows) // CANDIDATES)]
                cosine = unit[own] @ unit[rows].T
                itself = torch.from_numpy(own[:, None] == rows)
                cosine[itself] = -2
                differs[side, own] = label[own] != label[rows[cosine.argmax(1).numpy()]]
    return differs


NEIGHBOURS = Diagnostic("neighbours", ("within", "across"), disagreement)
