"""What every caption of a per-user study says, and the metric that it names."""

from analysis.store import PeopleStudy
from trainables.labels.metric import Metric
from trainables.labels.metrics import METRICS


def metric_of(study: PeopleStudy) -> Metric:
    return next(metric for metric in METRICS if metric.title == study.summary.metric)


def user_metric(study: PeopleStudy) -> Metric:
    """Return the metric of the table `users`, by which methods are compared in pairs."""
    return metric_of(study).for_one_user


def user_title(study: PeopleStudy) -> str:
    return f"Mean per-user {user_metric(study).label.removeprefix('pooled ')}"


def method_note(study: PeopleStudy) -> str:
    """Name the selection rule, the budget and the seeds."""
    summary, settings, budget = study.summary, study.summary.settings, study.summary.budget
    searches = study.tables["users"]["fold"].nunique() + 1
    trials = max(result.trials for result in study.methods.values()) // searches
    support = f"{settings.support}, {settings.support_size} rows"
    if settings.support == "rolling":
        support = (
            f"every earlier label, with each user's first {settings.support_size} rows unscored"
        )
    note = (
        f"Selection: per outer fold, the top {min(settings.top, trials)} of {trials} trials by "
        f"{settings.inner_folds} inner folds (repeats: {budget.repeats}; seeds a trial: "
        f"{budget.seeds}), refitted as {settings.models} models in all (one each, for a method "
        f"with no seed), and averaged. Support: {support}. Study seed {summary.seed}."
    )
    return f"{note} The data are synthetic." if summary.synthetic else note
