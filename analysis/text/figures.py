"""The figures of a text study."""

import numpy as np

from analysis.figures import BLUE, GREY, ORANGE, Plot, panels, plain
from analysis.store import TextStudy

MOST_LANGUAGES = 20
TRAINED_ON = "What the best trial's ratios trained on."


def predicted_against_true(study: TextStudy) -> Plot:
    table = study.tables["predictions"]
    groups = table.groupby(table["language"].isin(study.summary.languages))
    figure, axes = panels(len(groups), 2.8)
    for ax, (seen, rows) in zip(axes[::-1], groups, strict=True):
        ax.scatter(
            rows["label"], rows["prediction"], 6, BLUE, alpha=0.35, linewidths=0, rasterized=True
        )
        ends = [table["label"].min(), table["label"].max()]
        ax.plot(ends, ends, color=GREY, lw=0.8)
        title = "Seen languages" if seen else "Unseen languages"
        ax.set(title=title, xlabel="label", ylabel="prediction")
    caption = "The test set."
    return Plot("predictions", "Predicted against true", caption, figure)


def training_labels(study: TextStudy) -> Plot:
    table = study.tables["training"]
    sides = [table[table["translated"] == translated] for translated in (False, True)]
    figure, (ax,) = panels(1, 2.6)
    edges = np.linspace(table["label"].min(), table["label"].max(), 21) * (1 - 1e-9)
    edges[-1] = table["label"].max()
    ax.hist(
        [side["label"] for side in sides],
        list(edges),
        weights=[side["count"] for side in sides],
        stacked=True,
        color=[BLUE, ORANGE],
        label=["original", "translated"],
    )
    ax.set(xlabel="label", ylabel="texts")
    figure.legend(loc="outside upper center", ncols=2)
    return Plot("labels", "Labels before and after augmentation", TRAINED_ON, figure)


def training_languages(study: TextStudy) -> Plot:
    counts = study.tables["training"].pivot_table("count", "language", "translated", "sum")
    counts = counts.reindex(columns=[False, True]).set_axis(["original", "translated"], axis=1)
    counts = counts.fillna(0).sort_values("original", ascending=False).head(MOST_LANGUAGES)
    figure, (ax,) = panels(1, 2.6)
    names, original = counts.index.map(plain), counts["original"]
    ax.bar(names, original, color=BLUE, label="original")
    ax.bar(names, counts["translated"], bottom=original, color=ORANGE, label="translated")
    ax.tick_params("x", rotation=30)
    ax.set(ylabel="texts")
    figure.legend(loc="outside upper center", ncols=2)
    return Plot("languages", "Languages after augmentation", TRAINED_ON, figure)
