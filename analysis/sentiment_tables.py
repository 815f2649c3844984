"""The tables of a per-user study."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import pandas as pd

from analysis.pairing import Family, difference, obstacle
from analysis.statistics import mean_interval, paired_tests
from analysis.store import Study
from analysis.tables import Table, with_interval

TESTS = "Paired t-tests over users, with Holm's correction for this table."
MOST_USERS = 200  # listed one by one


def method_note(study: Study) -> str:
    """The selection rule, the budget and the seeds, which every caption names."""
    settings, budget = study.summary["settings"], study.summary["budget"]
    searches = study.tables["users"]["fold"].nunique() + 1
    trials = max(found["trials"] for found in study.methods.values()) // searches
    return (
        f"Selection: per outer fold, the top {min(settings['top'], trials)} of {trials} trials by "
        f"{settings['inner_folds']} inner folds (repeats: {budget['repeats']}; seeds a trial: "
        f"{budget['seeds']}), refitted as {settings['models']} networks or one kernel model each, "
        f"and averaged. Support: {settings['support']}, {settings['support_size']} rows. "
        f"Study seed {study.summary['seed']}."
        + " The data are synthetic."
        * study.summary["synthetic"]
    )


def _score(found: Mapping[str, Any] | None) -> str | None:
    return with_interval(found["score"], *found["interval"]) if found else None


def _figure(value: float | None) -> str | None:
    return None if value is None else f"{value:.3f}"


def _cells(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def results(study: Study) -> Table:
    rows = [
        {
            "method": name,
            "held-out AUC": _score(found),
            "on new items": _score(found.get("new_items")),
            "paper's configuration": _score(found.get("untuned")),
            "published": _figure(found.get("published")),
            "best inner": _figure(found.get("best_inner_score")),
            "test file": _score(found.get("test")),
            "failed trials": found["failed"] or None,
        }
        for name, found in study.methods.items()
    ]
    caption = (
        f"Mean per-user AUC of {study.summary['scored_users']} held-out users, with 95% bootstrap "
        "intervals over users. The paper's configuration is trial 0, on this study's inputs; for a "
        "method that the paper lacks, it is the space's first guess. "
        "The best inner score is what picking one trial would promise, and is no result."
    )
    if any("new_items" in found for found in study.methods.values()):
        caption += (
            " Users rate the same items, which a model can remember. On new items, it saw neither "
            "the user nor the item, and the interval resamples both."
        )
    return Table("results", "Held-out scores", f"{caption} {method_note(study)}", _cells(rows))


def pooled(study: Study) -> Table:
    names = {
        "pooled_auc": "pooled AUC",
        "balanced_accuracy": "balanced accuracy",
        "brier": "Brier score",
    }
    rows = [
        {"method": name}
        | {
            label: with_interval(found[key], *found[f"{key}_interval"])
            for key, label in names.items()
        }
        for name, found in study.methods.items()
    ]
    caption = (
        "Over all query rows at once, so that a user's overall leaning counts. A lower Brier score "
        f"is better. Intervals resample users. {method_note(study)}"
    )
    return Table("pooled", "Pooled scores", caption, _cells(rows))


def by_fold(study: Study) -> Table:
    users = study.tables["users"]
    rows = [
        {"method": name}
        | {
            str(fold): with_interval(own.mean(), *mean_interval(own), ".2f")
            if own.count()
            else None
            for fold, own in users[name].astype(float).groupby(users["fold"])
        }
        | {"all users": _score(found), "published": _figure(found.get("published"))}
        for name, found in study.methods.items()
    ]
    caption = f"Mean per-user AUC. The paper's folds are not known. {method_note(study)}"
    return Table("table-1", "Methods by fold, as the paper's Table 1", caption, _cells(rows))


def by_modality(family: Family) -> Iterator[Table]:
    if variants := family.changing("modalities"):
        rows = []
        for study in (*variants, family.base):
            row: dict[str, Any] = {"inputs": ", ".join(study.summary["settings"]["modalities"])}
            for name, found in study.methods.items():
                if any(name in variant.methods for variant in variants) and found["trials"]:
                    row |= {name: _score(found), f"{name}, published": _figure(found["published"])}
            rows.append(row)
        caption = f"Mean per-user AUC. {method_note(variants[0])}"
        yield Table("table-2", "Modalities, as the paper's Table 2", caption, _cells(rows))


def _test_cells(test: Any) -> dict[str, str]:
    return {
        "difference": with_interval(test.difference, test.low, test.high, "+.3f"),
        "p": f"{test.p:.3f}" if test.p >= 0.001 else "< 0.001",
    }


def in_words(tests: pd.DataFrame) -> str:
    wins: dict[str, list[str]] = {}
    for test in tests[tests["supported"]].itertuples():
        winner, loser = (test.first, test.second)[:: 1 if test.difference > 0 else -1]
        wins.setdefault(winner, []).append(loser)
    if not wins:
        return "The data support none of these differences at the 5% level."
    claims = "; ".join(f"{winner} beats {', '.join(losers)}" for winner, losers in wins.items())
    rest = "" if tests["supported"].all() else " The other differences could be chance."
    return f"The data support, at the 5% level: {claims}.{rest}"


def _test_table(
    name: str, title: str, differences: Mapping[tuple[str, str], pd.Series], note: str
) -> Iterator[Table | str]:
    if differences:
        tests = paired_tests(differences)
        rows = [{"first": t.first, "second": t.second} | _test_cells(t) for t in tests.itertuples()]
        yield Table(name, title, f"First less second. {TESTS} {note}", _cells(rows))
        yield in_words(tests)


def between_methods(study: Study) -> Iterator[Table | str]:
    ranked = sorted(study.methods, key=lambda name: -study.methods[name]["score"])
    pairs = list(combinations(ranked, 2))
    pairs += [(name, f"{name} (untuned)") for name in ranked if "untuned" in study.methods[name]]
    differences = {(a, b): difference(study, a, study, b) for a, b in pairs}
    yield from _test_table(
        "comparisons", "Differences between methods", differences, method_note(study)
    )


def between_studies(study: Study, earlier: Sequence[Study]) -> Iterator[Table | str]:
    """Each method against itself in each earlier study or, if they share none, against all."""
    differences = {}
    for other in earlier:
        if reason := obstacle(study, other):
            yield f"Not paired with {other.title}: {reason}."
            continue
        shared = [(name, name) for name in study.methods if name in other.methods]
        for a, b in shared or product(study.methods, other.methods):
            differences[a, f"{b} in {other.title}"] = difference(study, a, other, b)
    yield from _test_table("studies", "Against earlier studies", differences, method_note(study))


def ablations(family: Family) -> Iterator[Table | str]:
    base, rows, differences = family.base, {}, {}
    for changed, study in family.variants:
        change = f"{changed}={study.summary['set'][changed]}"
        mark = " (inflated)" if study.inflated else ""
        for name in study.methods if changed != "modalities" else ():
            key = f"{name} with {change}", name
            rows[key] = {
                "change": change,
                "method": name,
                "held-out AUC": f"{_score(study.methods[name])}{mark}",
            }
            if reason := obstacle(base, study):
                rows[key]["difference"] = f"not paired: {reason}"
            elif name in base.methods:
                differences[key] = difference(study, name, base, name)
    if rows:
        tests = paired_tests(differences)
        for test in tests.itertuples():
            rows[test.first, test.second] |= _test_cells(test)
        caption = f"Each row changes one thing, and is tuned afresh. {TESTS} {method_note(base)}"
        yield Table("ablations", "Ablations", caption, _cells(list(rows.values())))
        if differences:
            yield in_words(tests)


def by_user(study: Study) -> Table:
    users = study.tables["users"].sort_values(list(study.methods)[-1], na_position="first")
    scores = {name: users[name].map(_figure, na_action="ignore") for name in study.methods}
    cells = users[["user", "fold", "rows", "positives"]].assign(**scores)
    caption = "AUC on each user's query rows, worst first. With one class there, a user has none."
    if len(cells) > MOST_USERS:
        caption += f" Only {MOST_USERS} are listed: MLflow's users.json has all."
    return Table("users", "Each user", f"{caption} {method_note(study)}", cells.head(MOST_USERS))
