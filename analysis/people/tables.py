"""The tables of a per-user study's scores."""

from collections.abc import Iterator

from analysis.cells import Number, estimate, number
from analysis.pairing import PeopleFamily
from analysis.people.captions import metric_of, user_metric, user_title, worth_showing
from analysis.store import PeopleStudy
from analysis.tables import Table, filled_columns
from trainables.labels.intervals import mean_interval
from trainables.labels.metrics import METRICS

MOST_USERS = 200  # listed one by one
MOST_FOLDS = 10  # that get a column each


def results(study: PeopleStudy) -> Table:
    metric, title = metric_of(study).label, study.summary.metric
    rows = [
        {
            "method": name,
            f"held-out {metric}": estimate(result),
            "on new items": estimate(result.new_items),
            "untuned": estimate(result.untuned),
            "published": number(result.published),
            "best inner": number(result.best_inner_score),
            "test file": estimate(result.test),
            "failed trials": Number(result.failed, "d") if result.failed else None,
        }
        for name, result in study.methods.items()
    ]
    caption = (
        f"{title[0].upper()}{title[1:]} of {study.summary.scored_users} held-out users. The best "
        "inner score is what picking one trial would promise, and is no result."
    )
    if not metric_of(study).higher_is_better:
        caption += " Lower is better."
    if any(result.has_shared_items for result in study.methods.values()):
        caption += (
            " Users rate the same items, which a model can remember. On new items, it saw neither "
            "the user nor the item, and the interval resamples both."
        )
    return Table("results", "Held-out scores", caption, filled_columns(rows))


def pooled(study: PeopleStudy) -> Table:
    stored = next(iter(study.methods.values())).pooled
    metrics = [metric for metric in METRICS if metric.name in stored]
    rows = [
        {"method": name}
        | {metric.label: estimate(result.pooled[metric.name]) for metric in metrics}
        | {"within the 90% interval": Number(result.coverage, ".1%") if result.coverage else None}
        for name, result in study.methods.items()
    ]
    caption = "Over all query rows at once, so that a user's overall leaning counts. "
    for metric in metrics:
        if not metric.higher_is_better:
            caption += f"A lower {metric.label} is better. "
    caption += "Intervals resample users."
    return Table("pooled", "Pooled scores", caption, filled_columns(rows))


def by_fold(study: PeopleStudy) -> Iterator[Table]:
    users, metric, rows = study.tables["users"], user_metric(study), []
    if users["fold"].nunique() > MOST_FOLDS:
        return
    for name, result in worth_showing(study).items():
        row: dict[str, object] = {"method": name}
        for fold, own in users[name].astype(float).groupby(users["fold"]):
            interval = mean_interval(own, metric.bounds)
            row[str(fold)] = Number(own.mean(), ".2f", interval) if own.count() else None
        everyone = users[name].astype(float)
        row["all users"] = Number(everyone.mean(), ".3f", mean_interval(everyone, metric.bounds))
        rows.append(row | {"published": number(result.published)})
    caption = f"{user_title(study)}."
    yield Table("folds", "Methods by fold", caption, filled_columns(rows))


def by_modality(family: PeopleFamily) -> Iterator[Table]:
    variants = family.changing("modalities")
    if not variants:
        return
    rows = []
    for study in (*variants, family.base):
        row: dict[str, object] = {"inputs": ", ".join(study.summary.settings.modalities)}
        for name, result in study.methods.items():
            if result.trials and any(name in variant.methods for variant in variants):
                row |= {name: estimate(result), f"{name}, published": number(result.published)}
        rows.append(row)
    caption = f"The score is {family.base.summary.metric}."
    yield Table("modalities", "Modalities", caption, filled_columns(rows))


def by_user(study: PeopleStudy) -> Table:
    metric, exported = user_metric(study), study.summary.exported_name
    users = study.tables["users"].sort_values(
        exported, ascending=metric.higher_is_better, na_position="first"
    )
    scores = {name: users[name].map(number, na_action="ignore") for name in worth_showing(study)}
    about = users.filter(["user", "fold", "rows", "positives", "mean label", "classes"])
    cells = about.round(2).assign(**scores)
    caption = (
        f"Each user's {metric.label.removeprefix('pooled ')} on their query rows, worst first. A "
        "user who could not be scored has none."
    )
    if len(cells) > MOST_USERS:
        caption += f" Only {MOST_USERS} are listed: MLflow's users.json has all."
    return Table("users", "Each user", f"{caption}", cells.head(MOST_USERS))
