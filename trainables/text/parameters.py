"""Fit a space's hyperparameters to the data at hand, and to each experiment."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from trainables.core.space import Parameter, Value
from trainables.text.augmentation import RATIOS
from trainables.text.experiments import Experiment

Parameters = dict[str, Parameter]

WITH_ONE_ENCODER: dict[str, Value] = {"second_share": 0, "second_depth": 0, "tunes": "first"}


def live_parameters(
    parameters: Parameters, supply: Mapping[str, float], second_encoder: bool, unlabelled: bool
) -> tuple[Parameters, list[str]]:
    """Never search what can do nothing. Also return the ratios, and γ, that are fixed for it.

    `supply` has the largest value of each ratio that still adds a translation.
    """
    live, dead = dict(parameters), []
    for name, most in supply.items():
        p = live.get(name, Parameter())
        if p.searched and most <= min(map(float, p.range or p.choices)):
            live[name] = Parameter(value=most)
            dead.append(name)
        elif p.range:
            live[name] = replace(p, range=(p.range[0], min(p.range[1], most)))
    loss = live.get("loss")
    if loss and live["gamma"].searched and "focal" not in (loss.value, *loss.choices):
        live["gamma"] = Parameter(value=0)
        dead.append("gamma")
    idle: dict[str, Value] = {} if unlabelled else {"pseudo": 0}
    if not second_encoder:
        idle |= WITH_ONE_ENCODER
    return live | {name: Parameter(value=v) for name, v in idle.items() if name in live}, dead


def highest(parameters: Parameters, names: Iterable[str]) -> dict[str, float]:
    """Return the highest value that any trial may have."""
    values = {}
    for name in names:
        p = parameters[name]
        every = (p.value, p.published, *p.portfolio, *p.choices, *(p.range or ()))
        values[name] = max(own for own in every if isinstance(own, int | float))
    return values


def experiment_parameters(
    parameters: Parameters, plan: Experiment, reference: Parameters
) -> Parameters:
    """Take γ and the ratios from the `reference` space, and a typical value for the rest."""
    values = {name: _typical(parameter) for name, parameter in parameters.items()}
    values |= {name: reference[name].value if plan.augmented else 0 for name in RATIOS}
    values |= {"loss": plan.loss, "gamma": reference["gamma"].value}
    return {name: Parameter(value=value) for name, value in values.items()}


def _typical(p: Parameter) -> Value | None:
    """Return trial 0's value if the search could have proposed it, or else the range's middle."""
    if isinstance(p.published, Value) and p.offers(p.published):
        return p.published
    if p.range:
        middle = float(np.sqrt(np.prod(p.range)) if p.log else np.mean(p.range))
        return round(middle) if p.integer else middle
    return p.choices[0] if p.choices else p.value
