import numpy as np
import pytest
from own_tables import labelled, study

from trainables.people.methods.mean import Level


def test_shrinkage_against_values_worked_by_hand():
    # The mean squares are 2 within users and 200 between them, so their levels vary by 99.
    level = Level.fit(np.array([-1.0, 1, 9, 11, 19, 21]), np.repeat([0, 1, 2], 2), 10)
    assert level.usual == [10]
    assert level.prior_rows == 0.1  # the least, in place of 2 / 99
    level = Level(np.array([10.0]), 2, np.inf)
    assert level.leaning(np.array([16.0, 12]), np.arange(3)) == pytest.approx([0, 6 / 3, 8 / 4])


def test_it_finds_how_many_labels_everyones_mean_is_worth():
    rng, user = np.random.default_rng(0), np.repeat(np.arange(400), 20)
    noise = rng.normal(size=8000)
    assert Level.fit(rng.normal(size=400)[user] + 2 * noise, user, 10).prior_rows == pytest.approx(
        4, rel=0.15
    )
    alike = Level.fit(noise, user, 10)
    assert alike.prior_rows > 100
    assert alike.most_labels == 10


@pytest.mark.parametrize("users", [20, 1000])
def test_on_coin_flips_it_is_near_chance_and_nearly_a_constant(users):
    rng, user = np.random.default_rng(0), np.repeat(np.arange(users * 4 // 5), 30)
    lean, excess = [], []
    for label in rng.integers(0, 2, (40, users, 30)).astype(float):
        predicted = np.zeros(users)
        for held in np.split(np.arange(users), 5):
            level = Level.fit(np.delete(label, held, 0).ravel(), user, 10)
            predicted[held] = (level.usual + level.leaning(label[held], np.array([10])))[:, 0]
        query = label[:, 10:]
        lean.append(np.corrcoef(np.repeat(predicted, 20), query.ravel())[0, 1])
        excess.append(np.mean((query - predicted[:, None]) ** 2) - 0.25)
    assert abs(np.mean(lean)) < np.std(lean)
    assert np.mean(excess) < 1.5 * np.std(excess)


@pytest.mark.parametrize(
    ("kind", "chance", "pooled"),
    [("graded", 0, "pooled_r2"), ("binary", 0.5, "brier"), ("classes", 0.5, "log_loss")],
)
def test_it_is_shown_unasked_and_scores_alike_when_it_is_asked_for(kind, chance, pooled, tmp_path):
    table = labelled(kind, users=30, rows=20)
    beside, asked = (study(tmp_path / name, table, name).summary for name in ("linear", "mean"))
    assert (beside.exported, list(beside.methods)) == ("linear", ["linear", "mean"])
    assert beside.methods["mean"].score == asked.methods["mean"].score == chance
    scores = [own.methods["mean"].pooled[pooled].score for own in (beside, asked)]
    assert scores[0] == pytest.approx(scores[1], abs=0.04)
    assert beside.methods["linear"].over_mean.interval[0] > 0
