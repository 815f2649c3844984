"""The tables of a text study."""

from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.cells import Number
from analysis.store import TextStudy
from analysis.tables import Table
from trainables.core.summary import used_test_texts
from trainables.labels.metrics import METRICS

EXPERIMENT_NOTE = "The validation score of one fixed configuration, which is not searched."
LEAK = ("split first", "augment first")


def method_note(study: TextStudy) -> str:
    """Name the selection rule, the budget and the seed."""
    summary, settings = study.summary, study.summary.settings
    scheme = settings.validation
    if scheme == "languages":
        scheme = f"{' and '.join(settings.held_out)} held out"
    elif scheme == "holdout":
        scheme = "5-fold for a head, and one split for a network"
    searches = summary.folds + 1 if summary.folds > 1 else 1
    trials = {name: result.trials // searches for name, result in study.methods.items()}
    said = [f"Selection is by validation {summary.metric_label} ({scheme})."]
    if searches > 1:
        said.append(
            f"Each of {summary.folds} outer folds has its own searches; a last one gives the model."
        )
    if "head" in trials:
        said.append(
            f"head: {trials['head']} trials, each on all folds; the best together are refitted."
        )
        if settings.new_languages:
            said.append(
                f"Leaving each language out counts for {settings.new_languages:.0%} of its score."
            )
    if "fine-tune" in trials:
        said.append(
            f"fine-tune: {trials['fine-tune']} trials from the best head, which vote as they are."
        )
    if "xlm-r" in trials:
        probe = " with a linear probe" if settings.probe and "head" not in trials else ""
        said.append(
            f"xlm-r: the top of {trials['xlm-r']} trials (one seed, on {settings.trial_share:.0%} "
            f"of the texts), refitted on all of them and averaged{probe}."
        )
    encoders = " and ".join(filter(None, (settings.encoder, settings.second_encoder)))
    said.append(f"Encoder: {encoders}. Study seed {summary.seed}.")
    if summary.unlabelled_test_texts:
        said.append(used_test_texts(summary.unlabelled_test_texts))
    if summary.synthetic:
        said.append("The data are synthetic.")
    return " ".join(said)


def methods(study: TextStudy) -> Iterator[Table]:
    """Format 1 had one method, and no score beside its own."""
    summary, names = study.summary, {metric.name: metric.label for metric in METRICS}
    rows = []
    for name, result in study.methods.items():
        row = {summary.metric_label: result} | {names[k]: own for k, own in result.pooled.items()}
        row.pop(f"pooled {summary.metric_label}", None)  # every score of texts is pooled
        cells = {label: Number(own.score, ".3f", own.interval) for label, own in row.items()}
        rows.append({"method": name} | cells)
    if len(rows[0]) > 2:
        yield Table(
            "methods",
            "Methods",
            "Scores of the test texts, with 95% intervals.",
            pd.DataFrame(rows),
        )


def scores(study: TextStudy) -> Table:
    summary, table = study.summary, study.tables["scores"]
    name = score_column(study)
    rows = [
        {
            "languages": row["group"],
            "texts": row["rows"],
            name: Number(row.get("r", row.get("score")), ".3f", (row["low"], row["high"])),
        }
        for _, row in table.iterrows()
    ]
    caption = (
        f"The exported model's {summary.metric}, with 95% bootstrap intervals. A pooled score "
        "takes all texts together, as a leaderboard does; an averaged one is a mean of languages."
    )
    return Table("results", "Test scores", caption, pd.DataFrame(rows))


def score_column(study: TextStudy) -> str:
    return "r" if study.summary.is_scored_by_r else study.summary.metric_label


def experiment_score(study: TextStudy, name: str) -> Number | str:
    """Return the score of an experiment, or the reason that it has none."""
    experiment = study.summary.experiments.get(name)
    if experiment:
        return "failed" if experiment.score is None else Number(experiment.score)
    if study.summary.settings.experiments == "all":
        return "not possible with this data"
    return "not run: --set experiments=all"


def leak(study: TextStudy) -> Iterator[Table | str]:
    """A study with no translations has no such leak to measure."""
    if not study.summary.translated_into:
        return
    done = study.summary.experiments
    honest, leaky = (done[name].score if name in done else None for name in LEAK)
    if honest is None or leaky is None:
        yield "The leak of splitting after translating was not measured: it needs experiments=leak."
        return
    rows = [
        ("split the source texts, then add translations (ours)", Number(honest)),
        ("add translations, then split (leaks)", Number(leaky)),
        ("the gap", Number(leaky - honest, "+.3f")),
    ]
    caption = (
        "An experiment, which no search selects on. Splitting last puts one text's versions on "
        f"both sides, and validates on more extreme labels. {EXPERIMENT_NOTE}"
    )
    yield Table(
        "leak",
        "The size of the leak",
        caption,
        pd.DataFrame(rows, columns=["order", score_column(study)]),
    )


def losses(study: TextStudy, names: Sequence[str] = ("mse", "focal")) -> Table:
    rows = [
        {"loss": loss, score_column(study): experiment_score(study, f"raw {loss}")}
        for loss in names
    ]
    held_out = " and ".join(study.summary.settings.held_out) or "a fifth of the texts"
    caption = f"No translations; {held_out} held out. {EXPERIMENT_NOTE}"
    return Table("losses", "Losses", caption, pd.DataFrame(rows))


def validation_schemes(study: TextStudy) -> Iterator[Table]:
    rows = [
        {"validation": name, score_column(study): experiment_score(study, name)}
        for name, experiment in study.summary.experiments.items()
        if experiment.augmented and name not in LEAK
    ]
    if rows:
        title = "Ways to validate, with translations"
        yield Table("validation", title, EXPERIMENT_NOTE, pd.DataFrame(rows))
