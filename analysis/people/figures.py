"""The figures of a per-user study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from analysis.figures import BLUE, GREEN, GREY, ORANGE, Plot, panels, plain
from analysis.pairing import PeopleFamily
from analysis.people.captions import metric_of, user_metric, worth_showing
from analysis.store import PeopleStudy

NAMED_USERS = 40
MOST_GRADES = 11  # that get a colour each; a finer label is shown in fifths


def scores(study: PeopleStudy) -> Plot:
    methods, metric = worth_showing(study), metric_of(study)
    figure, (ax,) = panels(1, 1.2 + 0.38 * len(methods))
    for row, (name, result) in enumerate(methods.items()):
        users = study.tables["users"][name].astype(float)
        if metric != user_metric(study):
            users = users[:0]  # they are on another scale
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(users))
        marks = [
            ax.scatter(users, row + jitter, 7, "#bbbbbb", linewidths=0, label="one user"),
            ax.hlines(row, *result.interval, color=BLUE, lw=2),
            ax.scatter(result.score, row, 36, BLUE, zorder=3, label="held-out score, 95% interval"),
        ]
        for value, label, colour, marker in (
            (result.published, "published", ORANGE, "D"),
            (result.best_inner_score, "best inner score", GREEN, "x"),
        ):
            if value is not None:
                marks.append(
                    ax.scatter(value, row, 26, colour, marker=marker, zorder=4, label=label)
                )
        if row == 0:
            figure.legend(
                handles=marks[:1] + marks[2:] if len(users) else marks[2:],
                loc="outside upper center",
                ncols=2,
            )
    caption = "Each grey dot is a held-out user." if metric == user_metric(study) else ""
    if metric.chance is not None:
        ax.axvline(metric.chance, color=GREY, lw=0.6, ls=":")
        caption = f"{caption} The dotted line is chance."
    ax.set_yticks(range(len(methods)), map(plain, methods))
    label = plain(f"{metric.label}, {study.summary.dataset_title}")
    ax.set(xlabel=label, ylim=(len(methods) - 0.5, -0.5))
    return Plot("scores", "Held-out scores, user by user", caption, figure)


def optimism(study: PeopleStudy) -> Iterator[Plot]:
    if not metric_of(study).per_user:
        return  # a fold's pooled score is not stored
    figure, (ax,) = panels(1, 3.2)
    users = study.tables["users"]
    for k, (name, trials) in enumerate(study.trials.groupby("method")):
        held_out = users[name].astype(float).groupby(users["fold"]).mean()
        inner = metric_of(study).sign * trials.groupby("fold")["score"].max()[held_out.index]
        ax.scatter(inner, held_out, marker="os"[k // 7 % 2], label=plain(name))
    middle = float(np.mean(ax.get_xlim()))
    ax.axline((middle, middle), slope=1, color=GREY, lw=0.8)
    ax.locator_params("x", nbins=4)
    ax.set(xlabel="best inner score", ylabel="held-out score")
    figure.legend(loc="outside right center")
    caption = (
        "A point for each outer fold. Below the line, the search promised more than new users "
        "gave. A fold with easy test users has hard training users, which tilts the cloud. "
    )
    yield Plot("optimism", "The best inner score against the held-out one", caption, figure)


def balance(study: PeopleStudy) -> Plot:
    counts, colours = _label_counts(study)
    lean = (counts * np.arange(counts.shape[1])).sum(axis=1) / counts.sum(axis=1)
    counts = counts.loc[lean.sort_values(kind="stable").index]
    figure, (ax,) = panels(1)
    edges, tops = np.arange(len(counts) + 1) - 0.5, counts.iloc[:, ::-1].cumsum(axis=1)
    for name, colour in zip(counts, colours, strict=True):
        ax.stairs(tops[name], edges, fill=True, color=colour, label=plain(str(name)[:25]))
    if len(counts) <= NAMED_USERS:
        ax.vlines(edges, 0, tops.max().max(), color="white", lw=2)
        ax.set_xticks(
            range(len(counts)), [plain(u[:20]) for u in counts.index], rotation=90, size=7
        )
    ax.set(xlabel="user", ylabel="rows", xlim=edges[[0, -1]])
    longest = max(len(str(name)) for name in counts)
    figure.legend(loc="outside upper center", ncols=3 if counts.shape[1] > 7 or longest > 8 else 7)
    caption = f"Every row of {study.summary.dataset_title}. Users are sorted by their labels."
    return Plot("labels", "Each user's labels", caption, figure, shows_its_studys_scores=False)


def _label_counts(study: PeopleStudy) -> tuple[pd.DataFrame, list[Any]]:
    """Count each user's rows with each label, and give each label a colour."""
    rows, kind = study.tables["predictions"], study.summary.label_kind
    label = rows["label"]
    if kind == "binary":
        counts = pd.crosstab(rows["user"], label.astype(bool)).reindex(columns=[False, True])
        return counts.fillna(0).set_axis(["negative", "positive"], axis=1), [ORANGE, BLUE]
    if kind == "classes":
        counts = pd.crosstab(rows["user"], label)
        palette = colormaps["tab10" if counts.shape[1] <= 10 else "tab20"]
        return counts, [palette(k % palette.N) for k in range(counts.shape[1])]
    grade = label if label.nunique() <= MOST_GRADES else pd.qcut(label, 5, duplicates="drop")
    ends = label.groupby(grade).agg(["min", "max"]).to_numpy()
    names = [f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}" for low, high in ends]
    counts = pd.crosstab(rows["user"], grade).set_axis(names, axis=1)
    return counts, list(colormaps["viridis"](np.linspace(0, 1, len(names))))


def support_size(family: PeopleFamily) -> Iterator[Plot]:
    variants = family.changing("support_size")
    if not variants:
        return
    by_size = {study.summary.settings.support_size: study for study in (family.base, *variants)}
    figure, (ax,) = panels(1)
    for k, name in enumerate(variants[0].summary.modelled):
        sizes = [size for size in sorted(by_size) if name in by_size[size].methods]
        results = [by_size[size].methods[name] for size in sizes]
        at = np.array(sizes) + 0.08 * k
        (line,) = ax.plot(at, [result.score for result in results], marker="o", label=plain(name))
        lows, highs = np.transpose([result.interval for result in results])
        ax.vlines(at, lows, highs, color=line.get_color())
    label = f"held-out {metric_of(family.base).label}"
    ax.set(xlabel="support rows", ylabel=label, xticks=sorted(by_size))
    figure.legend(loc="outside right center")
    caption = "Query rows change with the support, so sizes are not paired."
    yield Plot("support-size", "Score against support size", caption, figure)
