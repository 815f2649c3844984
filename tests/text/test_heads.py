import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances

from trainables.text.heads import head, kernels
from trainables.text.heads.features import Mixture
from trainables.text.heads.head import Head, cross_validated

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 6)) / 6**0.5
Y = np.sin(3 * X[:, 0]) + X[:, 1] + 0.2 * RNG.normal(size=90)
USED = np.arange(90) % 3 != np.arange(3)[:, None]
CONFIG = {"kernel": "rbf", "sharpness": 0.6, "penalty": 0.4, "loss": "focal", "gamma": 0}
CONFIG |= {"depth": 1, "span": 0.1, "pool": "mean", "second_share": 0, "second_depth": 0}
REFERENCE = {
    "linear": 0.6 * X @ X.T,
    "rbf": np.exp(-0.6 * euclidean_distances(X, squared=True)),
    "laplace": np.exp(-1.2 * euclidean_distances(X)),
}


def reference(matrix, used, gamma):
    y = (Y[used] - Y[used].mean()) / Y[used].std()
    ridge, among = KernelRidge(alpha=0.4, kernel="precomputed"), matrix[np.ix_(used, used)]
    weight = np.tanh(np.abs(y - ridge.fit(among, y).predict(among)) / 2) ** gamma
    ridge.fit(among, y, weight / weight.mean())
    return ridge.predict(matrix[:, used]) * Y[used].std() + Y[used].mean()


@pytest.mark.parametrize("gamma", [0, 1])
@pytest.mark.parametrize("kernel", REFERENCE)
def test_each_split_gets_what_kernel_ridge_gives_it_alone(monkeypatch, kernel, gamma):
    monkeypatch.setattr(head, "ROUGH", 1e-5)
    monkeypatch.setattr(kernels, "BLOCK", 32)
    config = CONFIG | {"kernel": kernel, "gamma": gamma}
    scores = cross_validated(torch.tensor(X).float(), Y[None], USED, config)[:, 0]
    expected = [reference(REFERENCE[kernel], used, gamma) for used in USED]
    np.testing.assert_allclose(scores, expected, atol=2e-3)


@given(st.integers(0, 99), st.sampled_from([0, 0.7]))
def test_a_splits_scores_do_not_depend_on_the_labels_that_it_leaves_out(seed, gamma):
    other = np.where(USED[0], Y, 50 * np.random.default_rng(seed).normal(size=90))
    x, config = torch.tensor(X).float(), CONFIG | {"gamma": gamma}
    np.testing.assert_array_equal(
        *(cross_validated(x, y[None], USED, config)[0] for y in (Y, other))
    )


def test_a_mixture_has_its_share_of_the_variance_and_reads_the_layers_near_its_depth():
    pooled = torch.randn(200, 3, 2, 5, generator=torch.Generator().manual_seed(0)) * 40 + 7
    pooled[..., 0] = 3  # a constant
    mixed = Mixture.fit(pooled, depth=1, span=0.1, pool="mean", share=0.3)(
        pooled, torch.arange(200)
    )
    assert mixed.var(0).sum() == pytest.approx(0.3, rel=1e-4)
    assert np.corrcoef(mixed[:, 1], pooled[:, 2, 0, 1])[0, 1] > 0.999


def test_a_large_table_is_fitted_in_parts_and_a_stored_head_scores_the_same(monkeypatch):
    pooled, texts = torch.tensor(X).half()[:, None, None].repeat(1, 1, 2, 1), np.arange(90)
    whole = Head.fit([pooled], texts, Y[None], CONFIG).scores({0: pooled}, texts)
    monkeypatch.setattr(head, "MOST_ROWS", 50)
    parted = Head.fit([pooled], texts, Y[None], CONFIG)
    scores = parted.scores({0: pooled}, texts)
    assert 0.001 < np.abs(scores - whole).mean() < 0.2 * Y.std()
    stored = Head.load(parted.save(), CONFIG, "cpu")
    np.testing.assert_array_equal(stored.scores({0: pooled}, texts), scores)
