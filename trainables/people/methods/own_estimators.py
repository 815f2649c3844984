"""Fit a user's classifier or regressor to any kind of label, and read scores from it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, softmax
from sklearn.base import ClassifierMixin
from sklearn.pipeline import Pipeline

from trainables.labels.kinds import Binary, Classes, LabelKind

SCORERS = ("decision_function", "predict_proba", "predict")
OPTIONAL = ("target", "user", "item", "order")  # what `fit` gets if it has an argument of that name
MOST_GRADES, GRADES = 20, 10  # a finer graded label is cut into this many for a classifier
LEAST_PROBABILITY = 1e-4


class Estimator(ABC):
    """Scores are (*kind.shape, rows)."""

    @property
    @abstractmethod
    def adapts(self) -> bool: ...

    @abstractmethod
    def score(self, x: Any) -> np.ndarray: ...

    @abstractmethod
    def adapt(self, x: Any, support_x: Any, support_label: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class OneScore(Estimator):
    """The model was fitted to 0 and 1, or to a graded label."""

    model: Any

    @property
    def adapts(self) -> bool:
        return hasattr(self.model, "predict_adapted")

    def score(self, x: Any) -> np.ndarray:
        scorer = next(name for name in SCORERS if hasattr(self.model, name))
        scores = np.asarray(getattr(self.model, scorer)(x), float).reshape(len(x), -1)[:, -1]
        if scorer == "predict_proba":
            return np.asarray(logit(scores.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
        return scores

    def adapt(self, x: Any, support_x: Any, support_label: np.ndarray) -> np.ndarray:
        y = support_label.astype(int if support_label.dtype == bool else float)
        return np.asarray(self.model.predict_adapted(x, support_x, y), float).reshape(len(x))


@dataclass(frozen=True)
class EachAgainstTheRest(Estimator):
    models: list[OneScore | None]  # None for a class that no training user has

    @property
    def adapts(self) -> bool:
        return any(model and model.adapts for model in self.models)

    def score(self, x: Any) -> np.ndarray:
        return np.stack([m.score(x.copy()) if m else np.zeros(len(x)) for m in self.models])

    def adapt(self, x: Any, support_x: Any, support_label: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(self.models), len(x)))
        for k, model in enumerate(self.models):
            if model:
                scores[k] = model.adapt(x.copy(), support_x.copy(), support_label == k)
        return scores


@dataclass(frozen=True)
class ManyClasses(Estimator):
    """The model's classes count from 0 with no gap, as XGBoost needs."""

    model: Any
    labels: np.ndarray  # what each of those stands for: a class, or the mean label of a grade
    kind: LabelKind

    @property
    def adapts(self) -> bool:
        return hasattr(self.model, "predict_adapted")

    def score(self, x: Any) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            return self._from_probabilities(self.model.predict_proba(x))
        if not hasattr(self.model, "decision_function"):
            chosen = np.ravel(self.model.predict(x)).astype(int)
            return self._from_probabilities(np.eye(len(self.labels))[chosen])
        margins = np.asarray(self.model.decision_function(x))
        margins = margins if margins.ndim == 2 else np.c_[0 * margins, margins]
        return self._from_probabilities(softmax(margins, axis=1))

    def adapt(self, x: Any, support_x: Any, support_label: np.ndarray) -> np.ndarray:
        y = np.abs(support_label[:, None] - self.labels).argmin(1)
        return self._from_probabilities(self.model.predict_adapted(x, support_x, y))

    def _from_probabilities(self, given: Any) -> np.ndarray:
        probabilities = np.asarray(given, float)
        if probabilities.shape[1:] != self.labels.shape:
            raise ValueError(
                f"a classifier of {len(self.labels)} classes must give a column for each, and this "
                f"gave the shape {probabilities.shape}"
            )
        if not isinstance(self.kind, Classes):
            return np.asarray(probabilities @ self.labels)
        every_class = np.zeros((self.kind.sides, len(probabilities)))
        every_class[self.labels] = probabilities.T
        return np.asarray(np.log(every_class.clip(LEAST_PROBABILITY)))


def fit_estimator(
    build: Callable[[], Any], x: Any, arrays: Mapping[str, np.ndarray], kind: LabelKind
) -> Estimator:
    """`arrays` has the labels, as y, and whatever is OPTIONAL."""
    model, y = build(), arrays["y"]
    if isinstance(kind, Binary) or not (isinstance(kind, Classes) or _is_classifier(model)):
        return OneScore(_fitted(model, x, y, arrays))
    if isinstance(kind, Classes) and not _is_classifier(model):
        models: list[OneScore | None] = [None] * kind.sides
        for k in np.unique(y):
            own = {**arrays, "target": arrays["target"][k]}
            models[k] = OneScore(_fitted(build(), x.copy(), (y == k).astype(int), own))
        return EachAgainstTheRest(models)
    labels, grade = np.unique(y, return_inverse=True)
    if not isinstance(kind, Classes) and len(labels) > MOST_GRADES:
        edges = np.quantile(y, np.arange(1, GRADES) / GRADES)
        grade = np.unique(np.searchsorted(edges, y), return_inverse=True)[1]
        labels = pd.Series(y).groupby(grade).mean().to_numpy()
    return ManyClasses(_fitted(model, x, grade, arrays), labels, kind)


def _is_classifier(model: Any) -> bool:
    last = model[-1] if isinstance(model, Pipeline) else model
    return hasattr(last, "predict_proba") or isinstance(last, ClassifierMixin)


def _fitted(model: Any, x: Any, y: np.ndarray, arrays: Mapping[str, np.ndarray]) -> Any:
    takes = inspect.signature(model.fit).parameters
    more = {name: arrays[name].copy() for name in OPTIONAL if name in takes and name in arrays}
    model.fit(x, y.copy(), **more)
    return model
