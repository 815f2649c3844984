"""Optuna's proposals, a wave at a time.

A wave is a pure function of the seed and of the waves before it. Nothing is stored about a trial
until it has finished, so a killed study has no half-done trials: it proposes the wave again.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial

from trainables.core.seeds import derive
from trainables.core.space import Parameter

LARGEST_WAVE = 256
REMEMBERED, BEST = 256, 25  # trials that TPE is shown; it models the best 25 against the rest


def wave_around(number: int, first: int) -> range:
    """Find the wave of trial `number`. Sizes go 1, 1, 1, 1, 2, 2, 4, 4, ... times `first`."""
    start, size = 0, first
    while start + size <= number:
        start += size
        if start >= 4 * size and 2 * size <= LARGEST_WAVE:
            size *= 2
    return range(start, start + size)


def distributions(parameters: Mapping[str, Parameter]) -> dict[str, BaseDistribution]:
    searched: dict[str, BaseDistribution] = {}
    for name, p in parameters.items():
        if p.choices:
            searched[name] = CategoricalDistribution(p.choices)
        elif p.range and p.integer:
            searched[name] = IntDistribution(int(p.range[0]), int(p.range[1]), log=p.log)
        elif p.range:
            searched[name] = FloatDistribution(*p.range, log=p.log)
    return searched


def thinned(history: list[FrozenTrial]) -> list[FrozenTrial]:
    """Keep the best trials and an even sample of the others, to bound a proposal's cost."""
    if len(history) <= REMEMBERED:
        return history
    ranked = sorted(history, key=lambda trial: math.inf if trial.value is None else -trial.value)
    others, count = ranked[BEST:], REMEMBERED - BEST
    kept = ranked[:BEST] + [others[k * len(others) // count] for k in range(count)]
    return sorted(kept, key=lambda trial: trial.number)


def propose(
    parameters: Mapping[str, Parameter],
    history: Sequence[FrozenTrial],
    count: int,
    seed: str,
    blind: bool = False,
) -> list[dict[str, Any]]:
    """Propose the next `count` configurations. A shorter wave is the start of a longer one.

    A `blind` wave is drawn at random, whatever the trials before it scored.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=derive(seed, len(history)), n_startup_trials=4)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    searched = distributions(parameters)
    if not blind:
        # A published value outside its range is not among a trial's params, and tells TPE nothing.
        study.add_trials(thinned([own for own in history if len(own.params) == len(searched)]))
    fixed = {name: p.checkpoints or p.value for name, p in parameters.items()}
    configs = [fixed | study.ask(searched).params for _ in range(count)]
    if searched:
        for number, config in enumerate(configs, len(history)):
            given = {name: p.given_for(number) for name, p in parameters.items()}
            config |= {name: value for name, value in given.items() if value is not None}
    return configs
