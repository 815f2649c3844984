"""What every caption of a per-user study says, and the metric that it names."""

from analysis.store import PeopleStudy
from trainables.core.summary import PER_USER
from trainables.labels.metrics import METRICS, Metric


def metric_of(study: PeopleStudy) -> Metric:
    by_label = {metric.label: metric for metric in METRICS}
    return by_label[study.summary.metric.removeprefix(PER_USER)]


def method_note(study: PeopleStudy) -> str:
    """Name the selection rule, the budget and the seeds."""
    summary, settings, budget = study.summary, study.summary.settings, study.summary.budget
    searches = study.tables["users"]["fold"].nunique() + 1
    trials = max(result.trials for result in study.methods.values()) // searches
    note = (
        f"Selection: per outer fold, the top {min(settings.top, trials)} of {trials} trials by "
        f"{settings.inner_folds} inner folds (repeats: {budget.repeats}; seeds a trial: "
        f"{budget.seeds}), refitted as {settings.models} models in all (one each, for a method "
        f"with no seed), and averaged. Support: {settings.support}, {settings.support_size} rows. "
        f"Study seed {summary.seed}."
    )
    return f"{note} The data are synthetic." if summary.synthetic else note
