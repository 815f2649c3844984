import numpy as np
import pandas as pd
import pytest

from trainables.labels.metrics import PEARSON
from trainables.text.evaluation import language_scores


def test_pooled_and_averaged_r_differ_when_languages_differ_in_their_mean():
    label = np.tile([1.0, 2, 3, 4], 10)
    rows = [
        pd.DataFrame({"language": k, "label": label + at, "prediction": label})
        for k, at in (("a", 0), ("b", 9))
    ]
    r = language_scores(pd.concat(rows, ignore_index=True), ["a"], PEARSON).set_index("group")["r"]
    assert r["all, averaged"] == r["unseen, pooled"] == pytest.approx(1)
    assert r["all, pooled"] == pytest.approx((1.25 / (1.25 + 4.5**2)) ** 0.5)
