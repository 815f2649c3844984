"""Other libraries' classifiers and regressors, and pipelines, as a user's own methods."""

import pandas as pd
import pytest
from own_tables import labelled, study, task_of

from trainables.errors import StudyError
from trainables.models import load_model, predict

LEAST = {"binary": 0.7, "graded": 0.5, "classes": 0.7}
PIPELINES = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR, LinearSVC

scaled = make_pipeline(StandardScaler(), LogisticRegression())
margins = make_pipeline(StandardScaler(), LinearSVC())
by_name = make_pipeline(
    make_column_transformer((StandardScaler(), ["A", "b"]), (OneHotEncoder(), ["Room"])), Ridge()
)

def made(alpha=1.0):
    return make_pipeline(StandardScaler(), Ridge(alpha))

def passing_on(**kwargs):
    return SVR(**kwargs)

class Wrapper:
    space = {"fit_Intercept": {"choices": [True, False], "published": True}}

    def __init__(self, **kwargs):
        self.model = Ridge(kwargs["penalty"], fit_intercept=kwargs["fit_Intercept"])

    def fit(self, x, y):
        self.model.fit(x, y)

    def predict(self, x):
        return self.model.predict(x)
"""


@pytest.mark.parametrize("kind", LEAST)
@pytest.mark.parametrize("job", ["Classifier", "Regressor"])
@pytest.mark.parametrize("library", ["xgboost:XGB", "lightgbm:LGBM", "catboost:CatBoost"])
def test_boosted_trees_learn_every_kind_quietly(library, job, kind, tmp_path, monkeypatch, capfd):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    name, options = library + job, {"n_estimators": 15, "max_depth": 2, "learning_rate": 0.3}
    found = study(tmp_path, labelled(kind), name, models=1, **options).summary.methods[name]
    assert found.score > LEAST[kind]
    assert found.recommended == options
    assert (capfd.readouterr().out, list((tmp_path / "home").iterdir())) == ("", [])
    assert library.partition(":")[0] in (tmp_path / "model" / "requirements.txt").read_text()


def test_an_argument_that_only_kwargs_take_reaches_the_library(tmp_path):
    name = "lightgbm:LGBMRegressor"
    found = study(tmp_path, labelled("graded"), name, models=1, personal=0, min_data_in_leaf=1000)
    assert found.summary.methods[name].score == pytest.approx(0, abs=0.05)  # it can make no split
    with pytest.raises(StudyError, match="Did you mean support_size"):
        task_of(labelled("graded"), name, suport_size=5)


@pytest.mark.parametrize("kind", LEAST)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("scaled", {"logisticregression__C": 0.5}),
        ("margins", {}),
        ("by_name", {"ridge__alpha": 2}),
        ("made", {"alpha": 2}),
        ("passing_on", {"C": 20, "kernel": "linear"}),
        ("Wrapper", {"penalty": 2}),
    ],
)
def test_a_pipeline_is_fitted_and_exported(name, arguments, kind, tmp_path, monkeypatch):
    (tmp_path / "pipelines.py").write_text(PIPELINES)
    monkeypatch.syspath_prepend(tmp_path)
    table = labelled(kind, 14).rename(columns={"a": "A"})
    table["Room"] = table.index.map(lambda k: ["Hall", "Lab"][k * 7 % 5 % 2])
    method, new = f"pipelines:{name}", table[432:]
    found = study(tmp_path, table[:432], method, new, models=1, **arguments)
    assert found.summary.methods[method].score > LEAST[kind]
    answer = predict(load_model(tmp_path, [method]), new, new.groupby("person").head(10))
    scored = found.tables["test_predictions"][answer.columns].set_axis(new.index)
    pd.testing.assert_frame_equal(answer, scored, atol=1e-3, check_dtype=False)


def test_a_space_file_keeps_the_letter_case_of_what_kwargs_take(tmp_path):
    name = "xgboost:XGBRegressor"
    (tmp_path / "s.yaml").write_text(
        f"methods:\n  {name}: {{Max_Depth: 2, Other: {{Choices: [1]}}}}"
    )
    task = task_of(labelled("graded"), name, options={"space": str(tmp_path / "s.yaml")})
    assert list(task.space.methods[name]) == ["max_depth", "Other"]
