"""The order's hour, weekday and season count only where the training users show that they matter.

Nobody offered them as features, and a table with few others would lose by their noise.
"""

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from trainables.people.data.targets import less_user_means
from trainables.people.preprocessing.base import RawTraining

GROUPS = 7  # of a part's values, whose mean targets are compared
UNLIKELY = 1e-3


def idle_times(training: RawTraining) -> list[int]:
    """Return the columns of those that do not."""
    idle = []
    for column in training.layout.of_the_order():
        values = pd.Series(training.x[:, column])
        if values.nunique() > GROUPS:
            values = pd.qcut(values, GROUPS, labels=False, duplicates="drop")
        target = less_user_means(np.atleast_2d(training.target), training.user)
        target = target[np.ptp(target, axis=1) > 0]
        can_test = 1 < values.nunique() < len(values) and len(target)
        if not (can_test and f_classif(target.T, values)[1].min() < UNLIKELY / len(target)):
            idle.append(int(column))
    return idle
