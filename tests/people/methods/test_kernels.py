import numpy as np
import pytest
import sklearn.svm
from sklearn import metrics
from small_sets import fit, small_set, training_set

from search_spaces.loader import load_space
from trainables.people.methods import kernel_ridge
from trainables.people.oversampling import oversample
from trainables.people.rows import Rows
from trainables.people.settings import Settings


def test_svc_in_the_paper_space_is_scikit_learns_default():
    space = load_space("sentiment", "paper", settings=Settings.model_fields, methods=["svc"])
    training = small_set(graded=False)
    data = oversample(training)
    fitted = fit(
        "svc", [{name: p.value for name, p in space.methods["svc"].items()}], [0], training
    )
    expected = sklearn.svm.SVC().fit(data.rows(1)[1], data.side).decision_function(data.x)
    np.testing.assert_allclose(fitted.score(training.rows)[0], expected, atol=1e-3)


@pytest.mark.parametrize("features", [2, 48])
def test_kernel_ridge_is_near_the_textbook_fit(features, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "ROWS_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    x, user = rng.normal(size=(900, features)).astype("f4"), np.arange(600) // 40
    target = 0.5 + 0.2 * np.sin(2 * x[:600, 0]) + 0.1 * x[:600, 1] + 0.1 * rng.normal(size=15)[user]
    training = training_set(x[:600], [np.zeros(40, bool)] * 15, target)
    fitted = fit("kernel-ridge", [{"gamma": 0.5, "ridge": 1}], [0], training)

    kernel = metrics.pairwise.rbf_kernel(x, x[:600], gamma=0.5 / features)
    offsets = user[:, None] == user
    exact = kernel[600:] @ np.linalg.solve(kernel[:600] + offsets + np.eye(600), target - 0.5)
    assert np.corrcoef(exact, fitted.score(Rows.of_new_user(x[600:]))[0])[0, 1] > 0.98
