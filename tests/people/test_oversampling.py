import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from small_sets import training_set

from trainables.people.data.support import balanced_support
from trainables.people.oversampling import EPISODE_ROWS, oversample
from trainables.people.smote import smote


@pytest.mark.parametrize(
    ("minority", "shots"), [(0, 0), (1, 0), (2, 1), (5, 2), (6, 3), (10, 5), (14, 5)]
)
def test_balanced_support_takes_five_of_a_class_or_half_of_it(minority, shots):
    label = np.arange(40) >= 40 - minority
    expected = [*range(5), *range(40 - minority, 40 - minority + shots)]
    assert balanced_support(label, 2, 10).tolist() == expected


@given(st.integers(2, 12), st.integers(0, 99))
def test_smotes_mixes_give_imbalanced_learns_rows(minority, seed):
    x, label = (
        np.random.default_rng(seed).normal(size=(30, 5)),
        (np.arange(30) < minority).astype(int),
    )
    mixes = smote(x, label, seed)
    ours = x[mixes.left] + mixes.share[:, None] * (x[mixes.right] - x[mixes.left])
    stock, _ = SMOTE(k_neighbors=min(5, minority - 1), random_state=seed).fit_resample(x, label)
    np.testing.assert_allclose(ours, stock[30:], atol=1e-12)


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1)), min_size=1, max_size=3))
def test_episodes_hold_each_query_row_once_and_mix_only_their_own(users):
    rng = np.random.default_rng(0)
    labels = [rng.random(rows) < share for rows, share in users]
    data = oversample(training_set(rng.normal(size=(sum(map(len, labels)), 3)), labels))
    for user, episodes in enumerate(data.episodes):
        rows = np.concatenate([episodes[0].support, *(episode.real for episode in episodes)])
        assert sorted(rows) == np.flatnonzero(data.user[: len(data.x)] == user).tolist()
        for episode in episodes:
            assert len(episode.real) <= EPISODE_ROWS
            assert {*data.left[episode.synthetic], *data.right[episode.synthetic]} <= set(
                episode.real
            )
            if len(episode.synthetic):
                assert data.side[np.r_[episode.real, episode.synthetic]].mean() == 0.5
