"""`trees`: gradient boosting, by LightGBM. The blend adds each user's own terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from trainables.core.arrays import Arrays
from trainables.labels.kinds import Binary, Classes, LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.preprocessing.grouped import TreeInputs
from trainables.people.rows import Rows, TrainingSet

BINS = 127
LEAVES_AT_THE_LEAST = 8  # that the rows of a small table must be able to fill
SMALLEST_LEAF = 3  # so that no leaf is one row's label


@dataclass(frozen=True)
class Forests(Fitted):
    boosters: list[Any]

    def score(self, rows: Rows) -> np.ndarray:
        scores = [own.predict(rows.x, raw_score=True, num_threads=1).T for own in self.boosters]
        return np.array(scores, np.float32)

    def save(self) -> Arrays:
        texts = [booster.model_to_string().encode() for booster in self.boosters]
        return {str(k): np.frombuffer(text, np.uint8) for k, text in enumerate(texts)}


class Trees(Method):
    preprocessor = TreeInputs
    seeded = False  # a committee's configurations differ more than seeds would

    def libraries(self) -> list[str]:
        return ["lightgbm"]

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[Forests]:
        import lightgbm  # which a study of other methods need not wait for

        kind = training.kind
        target = training.label if isinstance(kind, Classes) else training.target
        fixed = _objective(kind) | {
            "bagging_fraction": 0.7,
            "bagging_freq": 1,
            "deterministic": True,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "max_bin": BINS,
            "num_threads": torch.get_num_threads(),
            "seed": seed % 2**31,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(training.rows.x, target, params=fixed, free_raw_data=False)
        boosters = []
        for member in members:
            parameters = fixed | _tuned(member.config, len(target))
            boosters.append(lightgbm.train(parameters, data, member.config["rounds"]))
        yield Forests(boosters)

    def load(self, arrays: Arrays, kind: LabelKind) -> Forests:
        import lightgbm

        texts = [arrays[str(k)].tobytes().decode() for k in range(len(arrays))]
        return Forests([lightgbm.Booster(model_str=text) for text in texts])


def _objective(kind: LabelKind) -> dict[str, Any]:
    if isinstance(kind, Classes):
        return {"objective": "multiclass", "num_class": kind.sides}
    return {"objective": "cross_entropy" if isinstance(kind, Binary) else "regression"}


def _tuned(config: Mapping[str, Any], rows: int) -> dict[str, Any]:
    leaf_rows = min(config["leaf_rows"], rows // LEAVES_AT_THE_LEAST)
    return {
        "learning_rate": config["learning_rate"],
        "num_leaves": config["leaves"],
        "min_data_in_leaf": max(leaf_rows, SMALLEST_LEAF),
        "feature_fraction": config["columns"],
        "extra_trees": config["splits"] == "random",
    }
