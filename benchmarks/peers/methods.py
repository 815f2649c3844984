"""Ridge regression, a linear mixed model and LightGBM, each tuned on inner folds; and AutoGluon."""

import subprocess
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge

from benchmarks.measure import cores, scratch_folder
from benchmarks.peers.problem import Problem

AUTOGLUONS_PYTHON = Path(__file__).parents[2] / ".venv-peers" / "bin" / "python"
LINEAR_COMPONENTS, TREE_COMPONENTS = 128, 48
TEXT_SPREAD, LEVEL_SPREAD = 3.0, 1.5  # beside one standardised column's
PENALTIES, SLOPE_SPREADS = (3, 10, 30, 100), (0.0, 1.0, 2.0, 4.0)
TREES = ((4, 150, 0.05), (15, 100, 0.03), (15, 200, 0.03), (31, 300, 0.05))  # leaves, rounds, rate


def ridge(problem: Problem) -> np.ndarray:
    """Each person has a shrunken level of their own."""
    return _penalised(problem, (0.0,))


def mixed_model(problem: Problem) -> np.ndarray:
    """Each person has random slopes too. Given the variances, a mixed model is this regression."""
    return _penalised(problem, SLOPE_SPREADS)


def _penalised(problem: Problem, slope_spreads: tuple[float, ...]) -> np.ndarray:
    shared = _standardised(problem.features(LINEAR_COMPONENTS))
    own = _standardised(problem.features(0).drop(columns="item", errors="ignore"))
    own /= np.sqrt(own.power(2).sum(1).mean())
    people = np.split(np.arange(len(problem.person)), np.flatnonzero(np.diff(problem.person)) + 1)
    slopes = sparse.block_diag([own[rows] for rows in people])
    levels = LEVEL_SPREAD * sparse.block_diag(
        [sparse.csr_array(np.ones((len(rows), 1))) for rows in people]
    )

    def fit(design: sparse.csr_array, penalty: float, rows: np.ndarray) -> np.ndarray:
        return np.asarray(Ridge(penalty).fit(design[rows], problem.label[rows]).predict(design))

    designs = [
        sparse.hstack([shared, levels, *([slopes * spread] if spread else [])], format="csr")
        for spread in slope_spreads
    ]
    return problem.tuned([partial(fit, own, penalty) for own in designs for penalty in PENALTIES])


def _standardised(features: pd.DataFrame) -> sparse.csr_array:
    text = features.filter(regex="^text_")
    ranks = features.drop(columns=text.columns).select_dtypes(exclude="category").rank()
    parts = [((ranks - ranks.mean()) / ranks.std()).fillna(0)]
    parts += [pd.get_dummies(features[name]) for name in features.select_dtypes("category")]
    parts.append(TEXT_SPREAD * text / np.sqrt(text.var().sum()))
    return sparse.csr_array(np.hstack(parts, dtype=float))


def boosted_trees(problem: Problem) -> np.ndarray:
    features = problem.features(TREE_COMPONENTS)

    def fit(leaves: int, rounds: int, rate: float, rows: np.ndarray) -> np.ndarray:
        trees = lightgbm.LGBMRegressor(
            num_leaves=leaves,
            n_estimators=rounds,
            learning_rate=rate,
            colsample_bytree=0.7,
            n_jobs=cores(),
            verbose=-1,
        )
        # A support that was trained on would have errors too small to tell its person's level.
        rows = ~np.isin(problem.person, problem.person[~rows])
        trees.fit(features[rows], problem.label[rows])
        return problem.with_offsets(np.asarray(trees.predict(features)))

    return problem.tuned([partial(fit, *settings) for settings in TREES])


def autogluon(problem: Problem) -> np.ndarray:
    table = problem.features(TREE_COMPONENTS).join(problem.table[["label", "fold"]])
    script = Path(__file__).with_name("run_autogluon.py")
    with scratch_folder() as folder:
        table.to_csv(folder / "table.csv", index=False)
        line = [AUTOGLUONS_PYTHON, script, "table.csv", "out.csv"]
        subprocess.run(list(map(str, line)), cwd=folder, check=True)
        return problem.with_offsets(pd.read_csv(folder / "out.csv").to_numpy()[:, 0])
