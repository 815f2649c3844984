"""Our default study beside its peers, on the same folds and supports of nine public tables."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import public_tables
from benchmarks.inputs import Options, embedded
from benchmarks.measure import command, scratch_folder
from benchmarks.peers import methods
from benchmarks.peers.problem import FOLDS, Problem
from trainables.labels.metrics import AUC, POOLED_R2

OURS = "ours"
PARTS = {"trial 0": "ensemble (untuned)", "personal-gp": "personal-gp", "trees": "trees"}
PEERS = {
    "ridge": methods.ridge,
    "mixed model": methods.mixed_model,
    "LightGBM": methods.boosted_trees,
    "AutoGluon": methods.autogluon,
}


def run(options: Options) -> Iterator[str]:
    peers = dict(PEERS)
    if not methods.AUTOGLUONS_PYTHON.exists():
        del peers["AutoGluon"]
        yield "AutoGluon is left out: `make peers` installs it."
    lines = []
    for name in public_tables.NAMES:
        problem = read_problem(options.data, name)
        runs = run_ours(problem)
        for peer, predict in peers.items():
            start = time.perf_counter()
            runs[peer] = predict(problem), time.perf_counter() - start
        for who, (predictions, seconds) in runs.items():
            lines.append({"table": name, "who": who, "s": seconds} | score(problem, predictions))
        yield f"{name}: " + ", ".join(f"{o['who']} {o['r']:.3f}" for o in lines[-len(runs) :])
    yield from summarise(pd.DataFrame(lines))


def read_problem(data: Path | None, name: str) -> Problem:
    """People, sorted by name, are dealt into the folds in turn. Rows keep the file's order."""
    table = public_tables.read(data, name).sort_values("person", kind="stable", ignore_index=True)
    table["fold"] = pd.factorize(table["person"])[0] % FOLDS
    if "order" not in table:
        table["order"] = table.groupby("person").cumcount()
    if "text" not in table:
        return Problem(table, None)
    return Problem(table, embedded(table["text"].tolist()))


def study_options(problem: Problem) -> list[str]:
    """Name the table t.csv, its columns' roles, and the study's folder s."""
    roles = public_tables.roles(problem.table).items()
    return ["--dataset=t.csv", "--out=s", *(f"--{role}={column}" for role, column in roles)]


def run_ours(problem: Problem) -> dict[str, tuple[np.ndarray, float]]:
    """Time the whole command, to its report and model. Unlike a peer's, that includes embedding."""
    with scratch_folder() as folder:
        problem.table.to_csv(folder / "t.csv", index=False)
        taken, _ = command(folder, "trainables.study", *study_options(problem))
        rows = pd.read_csv(folder / "s" / "predictions.csv")
    if not np.array_equal(rows["query"], problem.query):
        raise AssertionError("our study scored other rows than the peers")
    runs = {OURS: (rows["prediction"].to_numpy(), taken.value)}
    return runs | {who: (rows[column].to_numpy(), np.nan) for who, column in PARTS.items()}


def score(problem: Problem, predictions: np.ndarray) -> dict[str, float]:
    query = problem.query
    predicted = predictions[query].clip(problem.label.min(), problem.label.max())
    label, person = problem.label[query], problem.person[query]
    is_binary = len(np.unique(label)) == 2
    return {
        "r": problem.r(predictions, query),
        "R²": POOLED_R2.overall(predicted, label, person),
        "AUC": AUC.overall(predictions[query], label > 0, person) if is_binary else np.nan,
    }


def summarise(lines: pd.DataFrame) -> Iterator[str]:
    def by_table(column: str) -> pd.DataFrame:
        return lines.pivot_table(column, "table", "who", sort=False)

    averaged = list(public_tables.AVERAGED)
    for column, title in ("r", "mean per-person r"), ("R²", "pooled R²"), ("s", "seconds"):
        table = by_table(column).loc[averaged]
        table.loc["mean"] = table.mean()
        yield f"\n{title}\n{table.round(1 if column == 's' else 3).to_string()}"
    yield f"\nwesad, mean per-person AUC\n{by_table('AUC').loc['wesad'].round(4).to_string()}"
    for column in ("r", "R²"):
        table = by_table(column).loc[averaged]
        yield f"\nOur gain in {column}, with a 95% t interval over the {len(table)} tables"
        for who in table.columns.drop(OURS):
            gains = table[OURS] - table[who]
            low, high = stats.ttest_1samp(gains, 0).confidence_interval()
            yield f"  over {who}: {gains.mean():+.3f} [{low:+.3f}, {high:+.3f}]"
