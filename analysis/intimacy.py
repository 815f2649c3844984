"""The report's chapter for a text study."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from analysis.figures import BLUE, GREY, ORANGE, Plot, panels, plain
from analysis.pairing import Family
from analysis.published import MINT_LANGUAGES, MINT_TABLE_2, MINT_TABLE_3, MINT_TEST
from analysis.searches import search_plots, varied
from analysis.statistics import LEVEL, holm
from analysis.store import Study
from analysis.tables import Table, with_interval

METHOD = "xlm-r"
NOT_RUN = "not run: --set experiments=all"


def chapter(family: Family, earlier: Sequence[Study]) -> Iterator[Table | Plot | str]:
    study, summary = family.base, family.base.summary
    test = f"from {summary['test']}" if summary["test"] else "set aside from them first"
    yield (
        f"{summary['rows']:,} texts, and {summary['test_rows']:,} test texts {test}. "
        f"Translations into: {', '.join(summary['translated_into']) or 'none'}. "
        "Left out of the search, because they would do nothing: "
        f"{', '.join(summary['not_searched']) or 'none'}."
    )
    yield _test_scores(study)
    yield _predicted_against_true(study)
    yield from _effects(study)
    yield from _leak(study)
    yield _table_2(study)
    yield _table_3(study)
    yield from _training_set(study)
    yield from search_plots(study, _note(study))


def _note(study: Study) -> str:
    settings, found = study.summary["settings"], study.methods[METHOD]
    scheme = settings["validation"]
    scheme = f"{' and '.join(settings['held_out'])} held out" if scheme == "languages" else scheme
    probe = " with a linear probe of the pretrained encoder" * settings["probe"]
    return (
        f"Selection: the top {len(found['selected'])} of {found['trials']} trials by validation r "
        f"({scheme}; one seed each; a trial uses {settings['trial_share']:.0%} of the texts), "
        f"refitted on all of them and averaged{probe}. Encoder: {settings['encoder']}. "
        f"Study seed {study.summary['seed']}."
        + " The data are synthetic."
        * study.summary["synthetic"]
    )


def _with_published(study: Study, rows: list[dict[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows).drop(
        columns=[] if study.summary["dataset"] == "mint" else "published"
    )


def _test_scores(study: Study) -> Table:
    rows = [
        {"languages": row.group, "texts": row.rows, "r": with_interval(row.r, row.low, row.high)}
        | {"published": MINT_TEST.get(row.group)}
        for row in study.tables["scores"].itertuples()
    ]
    caption = (
        "Pearson r, with 95% bootstrap intervals. Pooled r takes all texts together, as a "
        f"leaderboard does; averaged r is the mean of each language's. {_note(study)}"
    )
    return Table("results", "Test scores", caption, _with_published(study, rows))


def _predicted_against_true(study: Study) -> Plot:
    table = study.tables["predictions"]
    groups = table.groupby(table["language"].isin(study.summary["languages"]))
    figure, axes = panels(len(groups), 3.2)
    for ax, (seen, rows) in zip(axes[::-1], groups, strict=True):
        ax.scatter(
            rows["label"], rows["prediction"], 6, BLUE, alpha=0.35, linewidths=0, rasterized=True
        )
        ends = [table["label"].min(), table["label"].max()]
        ax.plot(ends, ends, color=GREY, lw=0.8)
        ax.set(
            title=f"{'Seen' if seen else 'Unseen'} languages", xlabel="label", ylabel="prediction"
        )
    return Plot("predictions", "Predicted against true", f"The test set. {_note(study)}", figure)


def _effects(study: Study) -> Iterator[Table | str]:
    trials = study.trials[
        (study.trials["method"] == METHOD) & (study.trials["state"] == "complete")
    ]
    values = varied(trials).select_dtypes("number")
    if len(trials) < 4 or values.empty:
        return
    tests = [stats.spearmanr(values[name], trials["score"]) for name in values]
    adjusted = holm([test.pvalue for test in tests])
    best = study.methods[METHOD]["recommended"]
    cells = pd.DataFrame(
        {
            "hyperparameter": values.columns,
            "best trial": [f"{best[name]:.3g}" for name in values],
            "rank correlation with r": [f"{test.statistic:+.2f}" for test in tests],
            "p": [f"{p:.3f}" for p in adjusted],
        }
    )
    caption = f"Over the {len(trials)} complete trials, with Holm's correction. {_note(study)}"
    yield Table("effects", "What each hyperparameter did", caption, cells)
    if found := list(values.columns[adjusted < LEVEL]):
        yield f"These had a measurable effect on validation r: {', '.join(found)}. No other did."
    else:
        yield f"In {len(trials)} trials, no hyperparameter had a measurable effect on validation r."


def _experiment(study: Study, name: str) -> str:
    found = study.summary["experiments"].get(name)
    if found:
        return "failed" if found["score"] is None else f"{found['score']:.3f}"
    return (
        "not possible with this data"
        if study.summary["settings"]["experiments"] == "all"
        else NOT_RUN
    )


def _fixed_note(study: Study) -> str:
    return f"Validation r of a fixed configuration: the paper's gamma and ratios. {_note(study)}"


def _leak(study: Study) -> Iterator[Table | str]:
    done = study.summary["experiments"]
    if not all(done.get(name, {}).get("score") for name in ("split first", "augment first")):
        yield "The leak was not measured: its two runs need translations and experiments=leak."
        return
    rows = [
        ("split the source texts, then add translations (ours)", _experiment(study, "split first")),
        ("add translations, then split (leaks)", _experiment(study, "augment first")),
        ("the gap", f"{done['augment first']['score'] - done['split first']['score']:+.3f}"),
    ]
    caption = (
        "An experiment, which no search selects on. Splitting last puts one text's versions on "
        f"both sides, and validates on more extreme labels. {_fixed_note(study)}"
    )
    yield Table("leak", "The size of the leak", caption, pd.DataFrame(rows, columns=["order", "r"]))


def _table_2(study: Study) -> Table:
    rows: list[dict[str, object]] = [
        {"loss": loss, "r": _experiment(study, f"raw {loss}"), "published": MINT_TABLE_2.get(loss)}
        for loss in ("mse", "focal-paper", "focal")
    ]
    held_out = " and ".join(study.summary["settings"]["held_out"]) or "a fifth of the texts"
    caption = f"No translations; {held_out} held out. focal-paper equals mse. {_fixed_note(study)}"
    return Table("table-2", "Losses, as the paper's Table 2", caption, _with_published(study, rows))


def _table_3(study: Study) -> Table:
    lacking = sorted(set(MINT_LANGUAGES) - set(study.summary["translated_into"]))
    note = f"not reproduced: {len(lacking)} of its 10 languages have no translations" * bool(
        lacking
    )
    rows: list[dict[str, object]] = [
        {"validation": name, "r": _experiment(study, name), "published": published, "note": note}
        for name, published in MINT_TABLE_3.items()
    ]
    rows[0] |= {"r": None, "note": "not reproduced: it validates on translated Arabic"}
    caption = f"We split before adding translations, and the paper after. {_fixed_note(study)}"
    return Table(
        "table-3",
        "With translations, as the paper's Table 3",
        caption,
        _with_published(study, rows),
    )


def _training_set(study: Study) -> Iterator[Plot]:
    table = study.tables["training"]
    sides = [table[table["translated"] == translated] for translated in (False, True)]
    style: dict[str, Any] = {"color": [BLUE, ORANGE], "label": ["original", "translated"]}
    caption = f"What the best trial's ratios trained on. {_note(study)}"

    figure, (ax,) = panels(1, 2.6)
    edges = np.linspace(table["label"].min(), table["label"].max(), 21) * (1 - 1e-9)
    edges[-1] = table["label"].max()
    ax.hist(
        [s["label"] for s in sides],
        list(edges),
        weights=[s["count"] for s in sides],
        stacked=True,
        **style,
    )
    ax.set(xlabel="label", ylabel="texts")
    figure.legend(loc="outside upper center", ncols=2)
    yield Plot(
        "figure-2", "Labels before and after augmentation, as the paper's Figure 2", caption, figure
    )

    figure, (ax,) = panels(1, 2.6)
    counts = table.pivot_table("count", "language", "translated", "sum").reindex(
        columns=[False, True]
    )
    counts = counts.fillna(0).sort_values(False, ascending=False).head(20)
    for k, bottom in enumerate((0, counts[False])):
        heights = counts.iloc[:, k]
        ax.bar(
            counts.index.map(plain), heights, bottom=bottom, **{n: v[k] for n, v in style.items()}
        )
    ax.tick_params("x", rotation=30)
    ax.set(ylabel="texts")
    figure.legend(loc="outside upper center", ncols=2)
    yield Plot("figure-3", "Languages after augmentation, as the paper's Figure 3", caption, figure)
