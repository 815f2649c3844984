"""The figures of a per-user study."""

from collections.abc import Iterator

import numpy as np

from analysis.figures import BLUE, GREEN, GREY, ORANGE, Plot, panels, plain
from analysis.pairing import PeopleFamily
from analysis.people.captions import method_note, metric_of
from analysis.store import PeopleStudy

NAMED_USERS = 60


def scores(study: PeopleStudy) -> Plot:
    methods, metric = study.methods, metric_of(study)
    figure, (ax,) = panels(1, 1.1 + 0.42 * len(methods))
    for row, (name, result) in enumerate(methods.items()):
        users = study.tables["users"][name].astype(float)
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(users))
        marks = [
            ax.scatter(users, row + jitter, 7, "#bbbbbb", linewidths=0, label="one user"),
            ax.hlines(row, *result.interval, color=BLUE, lw=2),
            ax.scatter(result.score, row, 36, BLUE, zorder=3, label="held-out mean, 95% interval"),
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
            figure.legend(handles=[marks[0], *marks[2:]], loc="outside upper center", ncols=4)
    caption = method_note(study)
    if metric.chance is not None:
        ax.axvline(metric.chance, color=GREY, lw=0.6, ls=":")
        caption = f"The dotted line is chance. {caption}"
    ax.set_yticks(range(len(methods)), map(plain, methods))
    label = plain(f"{metric.label}, {study.summary.dataset_title}")
    ax.set(xlabel=label, ylim=(len(methods) - 0.5, -0.5))
    return Plot("scores", "Held-out scores, user by user", caption, figure)


def optimism(study: PeopleStudy) -> Plot:
    figure, (ax,) = panels(1, 3.2)
    users = study.tables["users"]
    for k, (name, trials) in enumerate(study.trials.groupby("method")):
        held_out = users[name].astype(float).groupby(users["fold"]).mean()
        inner = metric_of(study).sign * trials.groupby("fold")["score"].max()[held_out.index]
        ax.scatter(inner, held_out, marker="os"[k // 7 % 2], label=plain(name))
    middle = float(np.mean(ax.get_xlim()))
    ax.axline((middle, middle), slope=1, color=GREY, lw=0.8)
    ax.set(xlabel="best inner score", ylabel="held-out score")
    figure.legend(loc="outside right center")
    caption = (
        "A point for each outer fold. Below the line, the search promised more than new users "
        "gave. A fold with easy test users has hard training users, which tilts the cloud. "
        f"{method_note(study)}"
    )
    return Plot("optimism", "The best inner score against the held-out one", caption, figure)


def balance(study: PeopleStudy) -> Plot:
    users = study.tables["users"]
    users = users.iloc[np.argsort(users["positives"] / users["rows"])]
    figure, (ax,) = panels(1)
    edges = np.arange(len(users) + 1) - 0.5
    ax.stairs(users["rows"], edges, fill=True, color=ORANGE, label="negative")
    ax.stairs(users["positives"], edges, fill=True, color=BLUE, label="positive")
    if len(users) <= NAMED_USERS:
        ax.vlines(edges, 0, users["rows"].max(), color="white", lw=2)
        ax.set_xticks(
            range(len(users)), [plain(u[:20]) for u in users["user"]], rotation=90, size=7
        )
    ax.set(xlabel="user", ylabel="rows", xlim=edges[[0, -1]])
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        f"Every row of {study.summary.dataset_title}. Users are sorted by their share of positives."
    )
    return Plot("labels", "Each user's labels", caption, figure, shows_its_studys_scores=False)


def support_size(family: PeopleFamily) -> Iterator[Plot]:
    variants = family.changing("support_size")
    if not variants:
        return
    by_size = {study.summary.settings.support_size: study for study in (family.base, *variants)}
    figure, (ax,) = panels(1)
    for k, name in enumerate(variants[0].methods):
        sizes = [size for size in sorted(by_size) if name in by_size[size].methods]
        results = [by_size[size].methods[name] for size in sizes]
        at = np.array(sizes) + 0.08 * k
        (line,) = ax.plot(at, [result.score for result in results], marker="o", label=plain(name))
        lows, highs = np.transpose([result.interval for result in results])
        ax.vlines(at, lows, highs, color=line.get_color())
    label = f"held-out {metric_of(family.base).label}"
    ax.set(xlabel="support rows", ylabel=label, xticks=sorted(by_size))
    figure.legend(loc="outside right center")
    caption = (
        f"Query rows change with the support, so sizes are not paired. {method_note(family.base)}"
    )
    yield Plot("support-size", "Score against support size", caption, figure)
