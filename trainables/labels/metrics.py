"""The metrics, by name. A label's kind lists those that suit it."""

from collections.abc import Sequence

from trainables.errors import StudyError
from trainables.labels import accuracy, ranking
from trainables.labels.metric import Metric

AUC = ranking.AreaUnderCurve("auc", "AUC", per_user=True)
MACRO_AUC = ranking.MacroAUC("macro_auc", "macro AUC", per_user=True)
PEARSON = ranking.Pearson("r", "Pearson r", per_user=True)
SPEARMAN = ranking.Spearman("spearman", "Spearman ρ", per_user=True)

POOLED_AUC = ranking.AreaUnderCurve("pooled_auc", "pooled AUC")
POOLED_R = ranking.Pearson("pooled_r", "pooled r")
POOLED_R2 = accuracy.ExplainedVariance("pooled_r2", "pooled R²")
MAE = accuracy.AbsoluteError("mae", "mean absolute error")
RMSE = POOLED_R2.for_one_user
ACCURACY = accuracy.Accuracy("accuracy", "accuracy")
BALANCED_ACCURACY = accuracy.BalancedAccuracy("balanced_accuracy", "balanced accuracy")
BRIER = accuracy.Brier("brier", "Brier score")
LOG_LOSS = accuracy.LogLoss("log_loss", "log loss")

# A report finds a stored study's metrics here.
METRICS: tuple[Metric, ...] = (
    *(AUC, MACRO_AUC, PEARSON, SPEARMAN),
    *(POOLED_AUC, POOLED_R, POOLED_R2, MAE, RMSE, ACCURACY, BALANCED_ACCURACY, BRIER, LOG_LOSS),
)

OTHER_NAMES = {
    "auc": "macro_auc",
    "roc_auc": "auc",
    "pearson": "r",
    "pearson_r": "r",
    "r2": "pooled_r2",
    "mean_absolute_error": "mae",
    "logloss": "log_loss",
}


def metric_titled(title: str) -> Metric:
    return next(metric for metric in METRICS if metric.title == title)


def metric_labelled(label: str) -> Metric:
    return next(metric for metric in METRICS if metric.label == label)


def find_metric(name: str, among: Sequence[Metric], kind: str) -> Metric:
    """`among` has the metrics that suit a label of this `kind`."""
    plain = name.strip().lower().replace("-", "_").replace(" ", "_")
    for metric in among:
        if metric.name in (plain, OTHER_NAMES.get(plain)):
            return metric
    names = ", ".join(metric.name for metric in among)
    raise StudyError(f"the label's kind is {kind}, so --metric takes {names}; not {name}")
