"""A new method is a module, an entry and a space."""

import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from studies import QUICK, findings

from search_spaces import loader
from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.models import load_model, predict
from trainables.people.method import Fitted, Method
from trainables.people.methods import METHODS
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.rows import UNKNOWN


@dataclass
class Slopes(Fitted):
    weights: np.ndarray  # (members, features)

    def score(self, rows):
        assert (rows.user == UNKNOWN).all()
        return self.weights @ np.nan_to_num(rows.x).T

    def adapt(self, rows, support):
        return self.score(rows) + np.sum(support.label - 0.5) / 100

    def save(self):
        return {"weights": self.weights}


class Ridge(Method):
    """It uses no tensor, takes the features as they were read, and oversamples nothing."""

    preprocessor, seeded = Preprocessor, False

    def __init__(self):
        self.seen = []

    def fit(self, training, members, seed, device):
        self.seen.append(training.rows)
        x = np.nan_to_num(training.rows.x)
        penalties = [member.config["penalty"] * np.eye(x.shape[1]) for member in members]
        moment = x.T @ (training.target - training.target.mean())
        yield Slopes(np.asfortranarray([np.linalg.solve(x.T @ x + p, moment) for p in penalties]))

    def load(self, arrays, kind):
        return Slopes(**arrays)


@pytest.fixture
def request_for(tmp_path, monkeypatch):
    spaces = shutil.copytree(loader.FOLDER, tmp_path / "spaces")
    (spaces / "sentiment" / "methods" / "ridge.yaml").write_text(
        "limits: {penalty: {above: 0}}\n"
        "hyperparameters: {penalty: {range: [1, 100], log: true, published: 10}}\n"
    )
    monkeypatch.setattr(loader, "FOLDER", spaces)
    monkeypatch.setitem(METHODS, "ridge", Ridge())

    rng = np.random.default_rng(0)
    item = np.concatenate([rng.permutation(40) for _ in range(10)])
    table = pd.DataFrame(7 * rng.normal(size=(40, 3)).round(2)[item], columns=["a", "b", "c"])
    table["liked"] = 1 * (table["a"] + 7 * rng.normal(size=400) > 0)
    table = table.assign(c=table["c"].mask(item < 5), who=table.index // 40, at=table.index)
    table[:320].to_csv(tmp_path / "train.csv", index=False)
    table[320:].to_csv(tmp_path / "test.csv", index=False)
    table[320:].groupby("who").head(10).to_csv(tmp_path / "support.csv", index=False)
    roles = {"user": "who", "label": "liked", "order": "at", "test": tmp_path / "test.csv"}
    return lambda **options: Request(str(tmp_path / "train.csv"), **roles, **options)


def test_it_is_searched_sees_its_rows_as_they_are_and_is_exported(request_for, tmp_path):
    found = findings(prepare(request_for(methods="ridge,kernel-ridge", overrides=QUICK)), tmp_path)
    result = found.summary.methods["ridge"]
    assert min(result.score, result.new_items.score) > 0.7
    assert set(result.recommended) == {"penalty"}

    rows = max(METHODS["ridge"].seen, key=len)
    assert np.isnan(rows.x).any()
    assert np.nanstd(rows.x) > 5
    assert rows.user.tolist() == np.repeat(range(8), 40).tolist()
    assert rows.order.tolist() == list(range(40)) * 8
    assert pd.Series(rows.x[:, 0]).groupby(rows.item).nunique().tolist() == [1] * 40

    predicted = predict(load_model(tmp_path), tmp_path / "test.csv", tmp_path / "support.csv")
    predicted = predicted["prediction"]
    np.testing.assert_allclose(predicted, found.tables["test_predictions"]["ensemble"], atol=1e-5)


def test_it_joins_all_and_keeps_its_first_guess_where_nothing_is_tuned(request_for):
    space = prepare(request_for(methods="all", space="paper")).space
    assert space.methods["ridge"]["penalty"].value == 10


def test_a_users_own_class_may_ask_for_the_same(request_for, tmp_path, monkeypatch):
    (tmp_path / "curious.py").write_text(
        "import numpy as np\nclass M:\n    raw_features = True\n"
        "    def fit(self, x, y, user, item, order):\n"
        "        assert np.isnan(x).any() and order.max() == 39 and item.min() >= 0\n"
        "    def predict(self, x): return x[:, 0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = findings(prepare(request_for(methods="curious:M", overrides=QUICK)), tmp_path)
    assert found.summary.methods["curious:M"].score > 0.7
