import numpy as np
import pandas as pd
import pytest

from trainables.labels.metrics import PEARSON
from trainables.text.evaluation import language_scores


def test_pooled_and_averaged_r_differ_when_languages_differ_in_their_mean():
    label = np.tile([1.0, 2, 3, 4], 10)
    texts = pd.DataFrame(
        {
            "language": np.repeat(["a", "b"], 40),
            "label": np.r_[label, label + 9],
            "cluster": range(80),
        }
    )
    r = language_scores(np.tile(label, 2), texts, ["a"], PEARSON).set_index("group")["r"]
    assert r["all, averaged"] == r["unseen, pooled"] == pytest.approx(1)
    assert r["all, pooled"] == pytest.approx((1.25 / (1.25 + 4.5**2)) ** 0.5)


def test_copies_of_a_text_do_not_narrow_the_interval():
    label, noise = np.random.default_rng(0).normal(size=(2, 50))
    texts = pd.DataFrame({"language": "a", "label": label, "cluster": range(50)})
    once, often = (
        language_scores(np.tile(label + noise, n), pd.concat([texts] * n), ["a"], PEARSON)
        for n in (1, 9)
    )
    np.testing.assert_allclose(once[["low", "high"]], often[["low", "high"]])
    assert once["low"][0] < once["r"][0] - 0.05
