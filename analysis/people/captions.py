"""How a per-user study was run, the terms that its report uses, and the metric that it names."""

from analysis.parts import Method
from analysis.store import PeopleStudy
from trainables.core.summary import ENSEMBLE, LAST, MEAN, MethodResult
from trainables.labels.metric import Metric
from trainables.labels.metrics import metric_titled

BASELINES = {
    ENSEMBLE: "A weighted mean of the methods' predictions.",
    MEAN: "A baseline: each user's mean label so far, shrunk toward everyone's.",
    LAST: "A baseline: each user's previous label.",
}


def metric_of(study: PeopleStudy) -> Metric:
    return metric_titled(study.summary.metric)


def user_metric(study: PeopleStudy) -> Metric:
    """Return the metric of the table `users`, by which methods are compared in pairs."""
    return metric_of(study).for_one_user


def user_label(study: PeopleStudy) -> str:
    return user_metric(study).label.removeprefix("pooled ")


def user_title(study: PeopleStudy) -> str:
    return f"Mean per-user {user_label(study)}"


def worth_showing(study: PeopleStudy) -> dict[str, MethodResult]:
    """Leave out the baseline `mean` where it is exactly chance for every user."""
    summary = study.summary
    is_flat = metric_of(study).per_user and summary.settings.support != "rolling"
    return {name: study.methods[name] for name in (summary.modelled if is_flat else study.methods)}


def method(study: PeopleStudy) -> Method:
    settings = study.summary.settings
    support = f"The {settings.support_size} labels of a held-out user that a model may see."
    query = "The rest of that user's rows, which are scored."
    if settings.support == "rolling":
        support = "The labels of a held-out user that a model may see: all before the row in hand."
        query = f"That user's rows after the first {settings.support_size}, which are scored."
    terms = {
        "held-out user": "One whom neither the training nor the search saw. Each is, in one fold.",
        "support": support,
        "query": query,
        "per-user score": "It is taken within each user and averaged, so it asks whether a user's "
        "rows are in the right order, and ignores how high they rate.",
        "pooled score": "It is taken over all query rows at once, so how high a user rates counts.",
        "trial": "One set of hyperparameters. Untuned is trial 0, with the starting values.",
        "inner score": "A trial's score on training users whom its model left out. The search "
        "chooses by it, so it is optimistic.",
        "[low, high]": "A 95% bootstrap interval over users.",
    }
    terms |= {name: text for name, text in BASELINES.items() if name in study.methods}
    return Method(_note(study), terms)


def _note(study: PeopleStudy) -> str:
    """Name the selection rule, the budget and the seeds."""
    summary, settings, budget = study.summary, study.summary.settings, study.summary.budget
    folds = study.tables["users"]["fold"].nunique()
    trials = max(result.trials for result in study.methods.values()) // (folds + 1)
    top = min(settings.top, trials)
    rule = f"up to {top} that score best together" if summary.model else f"the top {top}"
    note = (
        f"Users were dealt into {folds} folds, each with its own search. Of {trials} trials on "
        f"{settings.inner_folds} inner folds (repeats: {budget.repeats}; seeds a trial: "
        f"{budget.seeds}), {rule} were refitted and averaged ({settings.models} models in all, "
        f"for a method with seeds). Support: {settings.support}, {settings.support_size} rows. "
        f"Study seed {summary.seed}."
    )
    return f"{note} The data are synthetic." if summary.synthetic else note
