"""The tables of a text study."""

from collections.abc import Iterator, Sequence

import pandas as pd
from scipy import stats

from analysis.cells import Number, p_value
from analysis.searches import varied
from analysis.statistics import LEVEL, holm
from analysis.store import TextStudy
from analysis.tables import Table

EXPERIMENT_NOTE = "Validation r of one fixed configuration, which is not searched."
LEAK = ("split first", "augment first")


def method_note(study: TextStudy) -> str:
    """Name the selection rule, the budget and the seed."""
    summary, settings = study.summary, study.summary.settings
    (result,) = study.methods.values()
    scheme = settings.validation
    if scheme == "languages":
        scheme = f"{' and '.join(settings.held_out)} held out"
    probe = " with a linear probe of the pretrained encoder" if settings.probe else ""
    note = (
        f"Selection: the top {len(result.selected)} of {result.trials} trials by validation r "
        f"({scheme}; one seed each; a trial uses {settings.trial_share:.0%} of the texts), "
        f"refitted on all of them and averaged{probe}. Encoder: {settings.encoder}. "
        f"Study seed {summary.seed}."
    )
    return f"{note} The data are synthetic." if summary.synthetic else note


def scores(study: TextStudy) -> Table:
    rows = [
        {"languages": row.group, "texts": row.rows, "r": Number(row.r, ".3f", (row.low, row.high))}
        for row in study.tables["scores"].itertuples()
    ]
    caption = (
        f"{study.summary.metric}, with 95% bootstrap intervals. Pooled r takes all texts together, "
        f"as a leaderboard does; averaged r is the mean of each language's."
    )
    return Table("results", "Test scores", caption, pd.DataFrame(rows))


def effects(study: TextStudy) -> Iterator[Table | str]:
    ((method, result),) = study.methods.items()
    trials = study.trials[
        (study.trials["method"] == method) & (study.trials["state"] == "complete")
    ]
    values = varied(trials).select_dtypes("number")
    if len(trials) < 4 or values.empty:
        return
    tests = [stats.spearmanr(values[name], trials["score"]) for name in values]
    adjusted = holm([test.pvalue for test in tests])
    cells = pd.DataFrame(
        {
            "hyperparameter": values.columns,
            "best trial": [Number(float(result.selected[0][name]), ".3g") for name in values],
            "rank correlation with r": [Number(test.statistic, "+.2f") for test in tests],
            "p": list(map(p_value, adjusted)),
        }
    )
    caption = f"Over the {len(trials)} complete trials, with Holm's correction."
    yield Table("effects", "What each hyperparameter did", caption, cells)
    if effective := list(values.columns[adjusted < LEVEL]):
        named = ", ".join(effective)
        yield f"These had a measurable effect on validation r: {named}. No other did."
    else:
        yield f"In {len(trials)} trials, no hyperparameter had a measurable effect on validation r."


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
    yield Table("leak", "The size of the leak", caption, pd.DataFrame(rows, columns=["order", "r"]))


def losses(study: TextStudy, names: Sequence[str] = ("mse", "focal")) -> Table:
    rows = [{"loss": loss, "r": experiment_score(study, f"raw {loss}")} for loss in names]
    held_out = " and ".join(study.summary.settings.held_out) or "a fifth of the texts"
    caption = f"No translations; {held_out} held out. {EXPERIMENT_NOTE}"
    return Table("losses", "Losses", caption, pd.DataFrame(rows))


def validation_schemes(study: TextStudy) -> Iterator[Table]:
    rows = [
        {"validation": name, "r": experiment_score(study, name)}
        for name, experiment in study.summary.experiments.items()
        if experiment.augmented and name not in LEAK
    ]
    if rows:
        title = "Ways to validate, with translations"
        yield Table("validation", title, EXPERIMENT_NOTE, pd.DataFrame(rows))
