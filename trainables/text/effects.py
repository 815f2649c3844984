"""What γ, each ratio and the second encoder do: the best head, with one of them changed at a time.

Both sides are scored on the same validation texts, so the gain has a narrow interval.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from trainables.core.arrays import Arrays
from trainables.core.space import Parameter
from trainables.core.trials import Search
from trainables.labels.intervals import pooled_gain
from trainables.text.augmentation import RATIOS
from trainables.text.methods.base import Config
from trainables.text.methods.head import HeadSearch

ALL_RATIOS = "every ratio"
COLUMNS = ["from", "to", "gain", "low", "high", "new_gain", "new_low", "new_high"]


def measure_effects(
    heads: HeadSearch,
    search: Search,
    best: Config,
    parameters: Mapping[str, Parameter],
    device: str,
) -> Arrays:
    """Return a row of COLUMNS under each name. The last three are in languages left out."""
    ends = {name: p.range for name, p in parameters.items() if p.range}
    ratios = [name for name in RATIOS if name in ends]
    knobs = [name for name in ("gamma", *ratios) if name in ends]
    plain = {**best, **{name: ends[name][0] for name in knobs}}
    changes = {name: (plain, plain | {name: ends[name][1]}) for name in knobs}
    if len(ratios) > 1:
        changes[ALL_RATIOS] = plain, plain | {name: ends[name][1] for name in ratios}
    if "second_share" in ends:
        changes["second_share"] = plain | {"second_share": 0}, plain

    known: dict[str, np.ndarray] = {}

    def predictions(config: Config) -> np.ndarray:
        if str(config) not in known:
            scores = heads.validation_scores(search, config, device)
            known[str(config)] = heads.predictions(search, scores)
        return known[str(config)]

    effects = {}
    for name, (before, after) in changes.items():
        gains = _gains(heads, search, predictions(after), predictions(before))
        effects[name] = np.array([before.get(name, np.nan), after.get(name, np.nan), *gains], float)
    return effects


def _gains(heads: HeadSearch, search: Search, after: np.ndarray, before: np.ndarray) -> list[float]:
    protocol, start, gains = heads.protocol, 0, list[float]()
    for rows in heads.validation_rows(search), heads.in_new_languages(search):
        own, start = slice(start, start + len(rows)), start + len(rows)
        if not len(rows):
            return [*gains, np.nan, np.nan, np.nan]
        label, groups = protocol.rows.label[rows], protocol.rows.clusters(rows)
        gain = pooled_gain(protocol.metric, after[..., own], before[..., own], label, groups)
        gains += [gain.score, *gain.interval]
    return gains


def effects_table(effects: Arrays) -> pd.DataFrame:
    table = pd.DataFrame(list(effects.values()), columns=COLUMNS)
    table.insert(0, "hyperparameter", list(effects))
    return table
