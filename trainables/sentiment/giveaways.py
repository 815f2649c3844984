"""Stop a study whose inputs hold the answer."""

import numpy as np
import pandas as pd

from trainables.errors import StudyError
from trainables.sentiment.corpus import Corpus
from trainables.sentiment.scoring import auc

NEARLY_PERFECT = 0.98  # AUC
FEW_TEXTS = 20  # a text column with no more distinct values is checked as a code


def refuse_giveaways(corpus: Corpus) -> None:
    """A column may give the label away over all rows, or only within each user."""
    label = corpus.rating >= corpus.threshold
    columns = corpus.inputs.select_dtypes("number")
    names, values = list(columns), columns.to_numpy(float).T
    values = np.where(np.isnan(values), np.nanmedian(values, 1, keepdims=True), values)
    for name, texts in corpus.inputs.select_dtypes(exclude="number").items():
        if texts.nunique() <= FEW_TEXTS:
            shares = pd.Series(label, texts.index).groupby(texts).transform("mean")
            names, values = [*names, name], np.vstack([values, shares])
    if corpus.columns.order:
        names, values = [*names, corpus.columns.order], np.vstack([values, np.arange(len(label))])
    if not names:
        return
    users = pd.Series(label).groupby(corpus.user).indices.values()
    within = [auc(values[:, rows], label[rows]) for rows in users if 0 < label[rows].mean() < 1]
    for scores in (auc(values, label), np.mean(within or [np.array(0.5)], axis=0)):
        strength = np.atleast_1d(np.maximum(scores, 1 - scores))
        if strength.max() >= NEARLY_PERFECT:
            name = names[strength.argmax()]
            fix = (
                "Check --order." if name == corpus.columns.order else "Leave it out with --ignore."
            )
            raise StudyError(
                f"the column {name} alone predicts the label (AUC {strength.max():.3f}), so it was "
                f"probably made from it. {fix}"
            )
