"""What the exported recipe relies on, whom it fails, and how well it is calibrated."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from analysis.cells import Number
from analysis.figures import BLUE, GREY, Plot, panels, plain
from analysis.parts import Part
from analysis.people.captions import user_label, user_metric
from analysis.statistics import LEVEL, holm
from analysis.store import PeopleStudy
from analysis.tables import Table, filled_columns
from trainables.core.names import listed
from trainables.core.summary import MEAN, with_interval
from trainables.labels.kinds import KINDS

MOST_FEATURES, WORST_USERS = 20, 8
ROWS = "number of rows"
BINS, ROWS_IN_A_BIN = 10, 30


def importance(study: PeopleStudy) -> Iterator[Part]:
    table = study.tables.get("importance")
    if table is None or table.empty:
        return
    rows = [
        {"feature": row.feature, "loss": Number(row.loss, "+.3f", (row.low, row.high))}
        for row in table.head(MOST_FEATURES).itertuples()
    ]
    caption = (
        f"How much worse a held-out user's {user_label(study)} gets when the feature is shuffled, "
        f"over {table['users'].iloc[0]} users. Features that say the same thing cover for one "
        "another, so each may look smaller than it is."
    )
    if len(table) > MOST_FEATURES:
        caption += f" These are the first {MOST_FEATURES} of {len(table)}."
    yield Table("importance", "Which features matter", caption, pd.DataFrame(rows))
    # Where the model has found nothing, one interval in forty would still miss 0.
    clear = table["feature"][table["low"] > 0].tolist()
    if clear and study.summary.found_something:
        yield f"The model relies most on {listed(clear, 5)}."
    else:
        yield "No feature clearly matters."


def labels_asked(study: PeopleStudy) -> Iterator[Part]:
    table = study.tables.get("support")
    if table is None or table.empty:
        return
    pooled, name = KINDS[study.summary.label_kind].error_metric, study.summary.exported_name
    figure, (by_user, together) = panels(2, 2.4)
    by_user.plot(table["labels"], table["score"], marker="o")
    by_user.vlines(table["labels"], *(table["score"][0] + table[end] for end in ("low", "high")))
    together.plot(table["labels"], table["pooled"], marker="o", label=plain(name))
    together.plot(table["labels"], table["pooled_mean"], marker="o", color=GREY, label=MEAN)
    by_user.set(xlabel="labels given", title=f"per-user {user_label(study)}")
    together.set(xlabel="labels given", title=pooled.label)
    for ax in (by_user, together):
        ax.set_xticks(table["labels"])
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        "The same query rows, after a held-out user's first few labels. A bar is the 95% interval "
        "of the gain over no label."
    )
    yield Plot("labels-asked", "What a new user's labels add", caption, figure)
    first, last = table.iloc[0], table.iloc[-1]
    yield (
        f"{last['labels']:.0f} labels change a user's {user_label(study)} by "
        f"{with_interval(last['gain'], last['low'], last['high'], '+.3f')}, and the "
        f"{pooled.label} from {first['pooled']:.3f} to {last['pooled']:.3f}."
    )


def failures(study: PeopleStudy) -> Iterator[Part]:
    metric, users = user_metric(study), _about_users(study).dropna(subset="score")
    users = users.sort_values("score", ascending=metric.higher_is_better, kind="stable")
    rows = [
        {"user": name, user_label(study): Number(own["score"]), ROWS: int(own[ROWS])}
        | {trait: Number(own[trait], ".2f") for trait in users.columns[2:]}
        for name, own in users.head(WORST_USERS).iterrows()
    ]
    caption = "The held-out users whom the exported recipe serves worst, on their query rows."
    yield Table("failures", "Whom the model fails", caption, filled_columns(rows))
    sentences = []
    if metric.chance is not None:
        count = int(np.sum(users["score"] <= metric.chance))
        sentences.append(f"{count} of {len(users)} users score at or below chance.")
    yield " ".join([*sentences, _what_they_share(users, metric.sign)])


def _about_users(study: PeopleStudy) -> pd.DataFrame:
    """Return each user's score, and then what might explain it."""
    rows = study.tables["predictions"].query("query")
    label, user = rows["label"], rows["user"]
    score = study.tables["users"].set_index("user")[study.summary.exported_name].astype(float)
    about = {"score": score, ROWS: user.value_counts()}
    if study.summary.label_kind == "classes":
        commonest = label.groupby(user).value_counts(normalize=True).groupby(level=0).max()
        about["share of the commonest class"] = commonest
    else:
        about["mean label"] = label.astype(float).groupby(user).mean()
        about["spread of labels"] = label.astype(float).groupby(user).std(ddof=0)
    return pd.DataFrame(about)


def _what_they_share(users: pd.DataFrame, sign: int) -> str:
    traits = [name for name in users.columns[1:] if users[name].nunique() > 1]
    if len(users) < WORST_USERS or users["score"].nunique() < 2 or not traits:
        return "There are too few users, or they are too alike, to say what the worst share."
    tests = [stats.spearmanr(users[name], sign * users["score"]) for name in traits]
    clear = [
        f"a {'lower' if test.statistic > 0 else 'higher'} {name}"
        for name, test, p in zip(traits, tests, holm([t.pvalue for t in tests]), strict=True)
        if p < LEVEL
    ]
    if clear:
        return f"Users who score worse tend to have {' and '.join(clear)}."
    return f"A user's score does not clearly follow their {' or '.join(traits)}."


def calibration(study: PeopleStudy) -> Iterator[Part]:
    predicted, observed = _predicted_and_observed(study)
    count = int(np.clip(len(predicted) // ROWS_IN_A_BIN, 2, BINS))
    group = (pd.Series(predicted).rank(pct=True) * count).apply(np.ceil)
    means = pd.DataFrame({"x": predicted, "y": observed}).groupby(group).mean()
    gap = np.average(np.abs(means["x"] - means["y"]), weights=group.value_counts()[means.index])
    figure, (ax,) = panels(1, 3.0)
    ax.plot(means["x"], means["y"], marker="o", color=BLUE)
    ax.axline((means["x"].mean(),) * 2, slope=1, color=GREY, lw=0.8)
    if study.summary.label_kind == "graded":
        ax.set(xlabel="mean prediction", ylabel="mean label")
    else:
        ax.set(xlabel="predicted probability", ylabel="share that came true")
    caption = (
        "Query rows, in equal groups by prediction. On the line, predictions are right on average."
    )
    yield Plot("calibration", "Calibration", caption, figure)
    sentence = f"A group's mean prediction is off by {gap:.2g} on average."
    if coverage := study.methods[study.summary.exported_name].coverage:
        sentence += f" {coverage:.0%} of the labels lie within their 90% interval."
    yield sentence


def _predicted_and_observed(study: PeopleStudy) -> tuple[np.ndarray, np.ndarray]:
    """With classes, each row counts once for each of them."""
    rows = study.tables["predictions"].query("query")
    if study.summary.label_kind != "classes":
        return rows[study.summary.exported_name].to_numpy(float), rows["label"].to_numpy(float)
    columns = [name for name in rows if name.startswith("p_")]
    came_true = np.array([f"p_{label}" for label in rows["label"]]) == np.array(columns)[:, None]
    return rows[columns].to_numpy(float).T.ravel(), came_true.ravel().astype(float)
