"""The paper's Figure 1: does a row's nearest neighbour in the encoder's space share its label?"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

CANDIDATES = 4000  # more are thinned, to keep the cost linear


def disagreement(encoded: Tensor, label: np.ndarray, user: np.ndarray) -> np.ndarray:
    """(2, rows): 1 if the nearest row of the same user, and of any other user, differs in label."""
    unit = F.normalize(encoded.cpu(), dim=1)
    found = np.full((2, len(label)), np.nan)
    for own in (np.flatnonzero(user == one) for one in np.unique(user)):
        for side, rows in enumerate((own, np.flatnonzero(user != user[own[0]]))):
            if len(rows) > 1:
                rows = rows[:: -(-len(rows) // CANDIDATES)]
                cosine = unit[own] @ unit[rows].T
                cosine[torch.from_numpy(own[:, None] == rows)] = -2
                found[side, own] = label[own] != label[rows[cosine.argmax(1).numpy()]]
    return found
