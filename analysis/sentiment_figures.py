"""The figures of a per-user study."""

from collections.abc import Iterator

import numpy as np

from analysis.figures import BLUE, GREEN, GREY, ORANGE, Plot, panels, plain
from analysis.pairing import Family
from analysis.sentiment_tables import method_note
from analysis.statistics import mean_interval
from analysis.store import Study

NAMED_USERS = 60


def scores(study: Study) -> Plot:
    methods = study.methods
    figure, (ax,) = panels(1, 1.1 + 0.42 * len(methods))
    for row, (name, found) in enumerate(methods.items()):
        users = study.tables["users"][name].astype(float)
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(users))
        marks = [
            ax.scatter(users, row + jitter, 7, "#bbbbbb", linewidths=0, label="one user"),
            ax.hlines(row, *found["interval"], color=BLUE, lw=2),
            ax.scatter(
                found["score"], row, 36, BLUE, zorder=3, label="held-out mean, 95% interval"
            ),
        ]
        for key, label, colour, marker in (
            ("published", "published", ORANGE, "D"),
            ("best_inner_score", "best inner score", GREEN, "x"),
        ):
            if found.get(key):
                marks.append(
                    ax.scatter(found[key], row, 26, colour, marker=marker, zorder=4, label=label)
                )
        if row == 0:
            figure.legend(handles=[marks[0], *marks[2:]], loc="outside upper center", ncols=4)
    ax.axvline(0.5, color=GREY, lw=0.6, ls=":")
    ax.set_yticks(range(len(methods)), map(plain, methods))
    ax.set(xlabel=plain(f"AUC, {study.dataset}"), ylim=(len(methods) - 0.5, -0.5))
    caption = f"The dotted line is chance. {method_note(study)}"
    return Plot("scores", "Held-out scores, user by user", caption, figure)


def optimism(study: Study) -> Plot:
    figure, (ax,) = panels(1, 3.2)
    users = study.tables["users"]
    for k, (name, trials) in enumerate(study.trials.groupby("method")):
        held_out = users[name].astype(float).groupby(users["fold"]).mean()
        inner = trials.groupby("fold")["score"].max()[held_out.index]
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


def neighbours(study: Study) -> Iterator[Plot]:
    table = study.tables["neighbours"]
    if table.empty:
        return
    methods = [name for name in study.methods if name in set(table["method"])]
    figure, (ax,) = panels(1, 2.6)
    sides = ("within", "the same user", BLUE, -0.2), ("across", "another user", ORANGE, 0.2)
    for column, label, colour, shift in sides:
        shares = [table[column][table["method"] == name].astype(float) for name in methods]
        at = np.arange(len(methods)) + shift
        ax.bar(
            at,
            [share.mean() for share in shares],
            0.38,
            color=colour,
            label=f"nearest row of {label}",
        )
        ax.vlines(
            at, *np.transpose([mean_interval(share) for share in shares]), color="black", lw=1
        )
    ax.set_xticks(range(len(methods)), map(plain, methods))
    middle, half = (len(methods) - 1) / 2, max(len(methods), 4) / 2
    ax.set(ylabel="share with the other label", xlim=(middle - half, middle + half))
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        "Nearest by the cosine of the encoder's output, among a fold's held-out users, in the best "
        f"trial's first network. Means over users, with 95% intervals. {method_note(study)}"
    )
    yield Plot(
        "figure-1",
        "How often nearest neighbours disagree, as the paper's Figure 1",
        caption,
        figure,
    )


def balance(study: Study) -> Plot:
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
    caption = f"Every row of {study.dataset}. Users are sorted by their share of positives."
    return Plot("figure-3", "Each user's labels, as the paper's Figure 3", caption, figure)


def support_size(family: Family) -> Iterator[Plot]:
    if not (variants := family.changing("support_size")):
        return
    by_size = {
        study.summary["settings"]["support_size"]: study for study in (family.base, *variants)
    }
    figure, (ax,) = panels(1)
    for k, name in enumerate(variants[0].methods):
        found = {n: by_size[n].methods[name] for n in sorted(by_size) if name in by_size[n].methods}
        at = np.array(list(found)) + 0.08 * k
        (line,) = ax.plot(at, [f["score"] for f in found.values()], marker="o", label=plain(name))
        ax.vlines(
            at, *np.transpose([f["interval"] for f in found.values()]), color=line.get_color()
        )
    ax.set(xlabel="support rows", ylabel="held-out AUC", xticks=sorted(by_size))
    figure.legend(loc="outside right center")
    caption = (
        f"Query rows change with the support, so sizes are not paired. {method_note(family.base)}"
    )
    yield Plot("support-size", "Score against support size", caption, figure)
