"""The figures of a text study."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.figures import BLUE, GREY, ORANGE, Plot, panels, plain
from analysis.store import TextStudy

MOST_LANGUAGES = 20
SIDES = ["original", "translated"]
TRAINED_ON = "What the best trial's ratios trained on."


def predicted_against_true(study: TextStudy) -> Plot:
    table, kind = study.tables["predictions"], study.summary.label_kind
    groups = table.groupby(table["language"].isin(study.summary.languages))
    figure, axes = panels(len(groups), 2.8)
    for ax, (seen, rows) in zip(axes[::-1], groups, strict=True):
        {"graded": _scatter, "binary": _by_label, "classes": _confusion}[kind](ax, rows)
        if len(groups) > 1:
            ax.set(title="Seen languages" if seen else "Unseen languages")
    return Plot("predictions", "Predicted against true", "The test texts.", figure)


def _scatter(ax: Axes, rows: pd.DataFrame) -> None:
    ax.scatter(
        rows["label"], rows["prediction"], 6, BLUE, alpha=0.35, linewidths=0, rasterized=True
    )
    ends = [rows["label"].min(), rows["label"].max()]
    ax.plot(ends, ends, color=GREY, lw=0.8)
    ax.set(xlabel="label", ylabel="prediction")


def _by_label(ax: Axes, rows: pd.DataFrame) -> None:
    for positive, name, colour in (False, "negative", BLUE), (True, "positive", ORANGE):
        own = rows["prediction"][rows["label"] == positive]
        ax.hist(own, bins=20, range=(0, 1), color=colour, alpha=0.6, label=name)
    ax.set(xlabel="predicted probability", ylabel="texts")
    ax.legend()


def _confusion(ax: Axes, rows: pd.DataFrame) -> None:
    classes = sorted({*rows["label"], *rows["prediction"]})
    counts = pd.crosstab(rows["prediction"], rows["label"]).reindex(index=classes, columns=classes)
    image = ax.imshow(counts.fillna(0), cmap="Blues", origin="lower")
    ax.figure.colorbar(image, ax=ax, label="texts")
    ax.set_xticks(range(len(classes)), list(map(plain, classes)), rotation=30, ha="right")
    ax.set_yticks(range(len(classes)), list(map(plain, classes)))
    ax.set(xlabel="label", ylabel="prediction")
    ax.grid(False)


def training_labels(study: TextStudy) -> Plot:
    table = study.tables["training"]
    figure, (ax,) = panels(1, 2.6)
    if study.summary.label_kind == "graded":
        sides = [table[table["translated"] == translated] for translated in (False, True)]
        edges = np.linspace(table["label"].min(), table["label"].max(), 21) * (1 - 1e-9)
        edges[-1] = table["label"].max()
        labels, counts = [side["label"] for side in sides], [side["count"] for side in sides]
        ax.hist(
            labels, list(edges), weights=counts, stacked=True, color=[BLUE, ORANGE], label=SIDES
        )
    elif study.summary.label_kind == "binary":
        _bars(ax, _counts(table, "label").rename({False: "negative", True: "positive"}))
    else:
        _bars(ax, _counts(table, "label"))
    ax.set(xlabel="label", ylabel="texts")
    if not study.summary.translated_into:
        return Plot("labels", "Labels", "Those of the training texts.", figure)
    figure.legend(loc="outside upper center", ncols=2)
    return Plot("labels", "Labels before and after augmentation", TRAINED_ON, figure)


def training_languages(study: TextStudy) -> Plot:
    counts = _counts(study.tables["training"], "language")
    figure, (ax,) = panels(1, 2.6)
    _bars(ax, counts.sort_values("original", ascending=False).head(MOST_LANGUAGES))
    ax.set(ylabel="texts")
    figure.legend(loc="outside upper center", ncols=2)
    return Plot("languages", "Languages after augmentation", TRAINED_ON, figure)


def _counts(training: pd.DataFrame, by: str) -> pd.DataFrame:
    counts = training.pivot_table("count", by, "translated", "sum")
    return counts.reindex(columns=[False, True]).set_axis(SIDES, axis=1).fillna(0)


def _bars(ax: Axes, counts: pd.DataFrame) -> None:
    names, original = counts.index.map(plain), counts["original"]
    ax.bar(names, original, color=BLUE, label="original")
    ax.bar(names, counts["translated"], bottom=original, color=ORANGE, label="translated")
    ax.tick_params("x", rotation=30)
