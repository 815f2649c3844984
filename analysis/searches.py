"""How each method's searches went, in any kind of study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from analysis.figures import BLUE, Plot, panels, plain
from analysis.store import Study

TRIALS_FOR_IMPORTANCE = 8
MOST_BARS = 8


def search_plots(study: Study[Any], curve_axis: str) -> Iterator[Plot]:
    for number, (method, trials) in enumerate(study.trials.groupby("method"), 1):
        if method not in study.methods:
            continue  # a fixed experiment
        trials = trials[trials["state"] == "complete"].reset_index(drop=True)
        values = varied(trials)
        curves = {
            fold: study.curve(t["run"][t["score"].idxmax()]) for fold, t in trials.groupby("fold")
        }
        curves = {fold: curve for fold, curve in curves.items() if len(curve) > 1}
        searched = trials["trial"].max() > 0
        if not (searched or curves):
            continue
        count = (1 if curves else 0) + (2 + values.shape[1] if searched else 0)
        figure, axes = panels(count, 1.9)
        said = []
        if curves:
            ax = axes.pop(0)
            for fold, curve in curves.items():
                ax.plot(curve, marker=".", label=plain(fold))
            ax.set(
                title="Best trials",
                xlabel=curve_axis,
                ylabel="inner score",
            )
            figure.legend(loc="outside upper center", ncols=3)
            said.append("learning curves")
        if searched:
            _history(axes[0], trials, labelled=not curves)
            # Folds differ far more than configurations do.
            lift = trials["score"] - trials.groupby("fold")["score"].transform("mean")
            _importance(axes[1], values.drop(columns="steps", errors="ignore"), lift)
            for ax, name in zip(axes[2:], values, strict=True):
                _against(ax, values[name], lift)
            said.append(
                "the best score so far; importance by PED-ANOVA; and each trial's score, less its "
                "search's mean, against each hyperparameter"
            )
        caption = f"Inner scores, which are optimistic: {'; '.join(said)}."
        yield Plot(f"search-{number}", f"The searches of {method}", caption, figure)


def varied(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the hyperparameters that took several values, as numbers where they are."""
    values = pd.DataFrame(list(trials["config"]))
    # Trial 0 may differ even in what is fixed for the rest.
    values = values.loc[:, values[trials["trial"].to_numpy() > 0].nunique() > 1]
    numbers = values.apply(pd.to_numeric, errors="coerce")
    return values.assign(**numbers.loc[:, numbers.notna().all()])


def _logarithmic(values: pd.Series) -> bool:
    return values.dtype.kind in "fi" and values.min() > 0 and values.median() < 0.25 * values.max()


def _history(ax: Axes, trials: pd.DataFrame, labelled: bool) -> None:
    for fold, own in trials.groupby("fold"):
        (line,) = ax.step(own["trial"], own["score"].cummax(), where="post", label=plain(fold))
        ax.plot(own["trial"], own["score"], ".", ms=2.5, color=line.get_color(), rasterized=True)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(title="History", xlabel="trial", ylabel="inner score")
    if labelled:
        ax.figure.legend(loc="outside upper center", ncols=3)


def _importance(ax: Axes, values: pd.DataFrame, lift: pd.Series) -> None:
    ax.set(title="Importance", xlim=(0, 1))
    if len(values) < TRIALS_FOR_IMPORTANCE or values.empty or not lift.std():
        ax.text(0.5, 0.5, "too few trials", ha="center")
        ax.set_yticks([])
        return
    known = optuna.distributions
    ranges: dict[str, optuna.distributions.BaseDistribution] = {
        str(name): known.FloatDistribution(v.min(), v.max(), log=_logarithmic(v))
        if v.dtype.kind in "fi"
        else known.CategoricalDistribution(sorted(set(v)))
        for name, v in values.items()
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pooled = optuna.create_study(direction="maximize")
    pooled.add_trials(
        optuna.trial.create_trial(params=params, distributions=ranges, value=score)
        for params, score in zip(values.to_dict("records"), lift, strict=True)
    )
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    shares = optuna.importance.get_param_importances(pooled, evaluator=evaluator)
    names = list(shares)[:MOST_BARS][::-1]
    ax.barh([plain(name) for name in names], [shares[name] for name in names], color=BLUE)


def _against(ax: Axes, values: pd.Series, lift: pd.Series) -> None:
    x = values if values.dtype.kind in "fi" else values.map(plain)
    ax.scatter(x, lift, s=np.clip(600 / len(x), 1, 10), color=BLUE, linewidths=0, rasterized=True)
    ax.set(xlabel=plain(values.name), ylabel="score less mean")
    if _logarithmic(values):
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
