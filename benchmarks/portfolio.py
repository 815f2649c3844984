"""Learn each method's first trials across tables, and judge them on a table that was left out.

Only inner scores are used, and those under another seed than any reported study has.
"""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import stats

from benchmarks import public_tables
from benchmarks.inputs import Options
from benchmarks.measure import cores
from trainables.core.request import Request
from trainables.core.trials import Outcome, Search
from trainables.datasets.loading import prepare
from trainables.people.folds import EVERYONE
from trainables.search.waves import propose

METHODS = ("personal-gp", "linear", "trees")
TABLES = tuple(name for name in public_tables.NAMES if name != "studentlife")  # it has no signal
SEED, CANDIDATES, SIZE, DRAWS = 77, 48, 4, 200

Config = dict[str, Any]


def run(options: Options) -> Iterator[str]:
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        by_table = list(pool.map(try_candidates, [options.data] * len(TABLES), TABLES))
    for method in METHODS:
        configs = by_table[0][method][0]
        scores = np.array([[o.score for o in table[method][1]] for table in by_table], float)
        yield from describe(method, configs, scores)


def try_candidates(data: Path | None, name: str) -> dict[str, tuple[list[Config], list[Outcome]]]:
    """Every table gets the same random configurations."""
    torch.set_num_threads(1)
    table, tried = public_tables.read(data, name), {}
    roles = public_tables.roles(table)
    task = prepare(Request(name, frame=table, methods=METHODS, seed=SEED, **roles))
    for method in METHODS:
        parameters = {n: p.without_first_values() for n, p in task.space.methods[method].items()}
        configs = propose(parameters, [], CANDIDATES, method)
        tried[method] = configs, task.evaluate(Search(method, EVERYONE), configs, [], "cpu")
    return tried


def learn(scores: np.ndarray) -> list[int]:
    """Add, one at a time, the candidate that most raises the tables' best ranks so far."""
    chosen: list[int] = []
    scores = stats.rankdata(scores, axis=1)  # or the table with the widest scores would decide
    best = np.full((len(scores), 1), -np.inf)
    for _ in range(SIZE):
        gains = np.maximum(scores, best).mean(0)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        best = scores[:, chosen].max(1, keepdims=True)
    return chosen


def describe(method: str, configs: list[Config], scores: np.ndarray) -> Iterator[str]:
    """`scores` is (tables, candidates)."""
    rng = np.random.default_rng(0)
    drawn = np.array([rng.permutation(len(configs))[:SIZE] for _ in range(DRAWS)])
    left_out = np.array([own[learn(np.delete(scores, k, 0))] for k, own in enumerate(scores)])
    for count in (1, SIZE):
        learnt, by_chance = left_out[:, :count].max(1), scores[:, drawn[:, :count]].max(2)
        yield (
            f"{method}, best inner score of {count} on a table left out: {learnt.mean():.4f} from "
            f"the portfolio, {by_chance.mean():.4f} at random"
        )
    for name in configs[0]:
        values = [configs[k][name] for k in learn(scores)]
        yield f"  {name}: {[float(f'{v:.2g}') if isinstance(v, float) else v for v in values]}"
