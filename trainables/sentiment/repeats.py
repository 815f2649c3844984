"""Rows and users that are copies of others. A model that sees one copy knows the other's label."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binom

from trainables.sentiment.likeness import Likeness
from trainables.twins import joined

AGREEMENT = 0.85  # of the labels; people who rate a thing twice agree with themselves less
UNLIKELY = 1e-3
MOST_COPIES = 4  # of a row, on average; more are the conditions of an experiment
FEWEST_ROWS = 20  # different ones; fewer repeat by nature
MOST_RATERS = 100  # of an item; among more, one copy has no say
SEVERAL = 5


def copied_rows(
    user: np.ndarray, time: np.ndarray, rating: np.ndarray, alike: Likeness
) -> np.ndarray:
    """Which rows copy an earlier one of their user.

    With few distinct inputs, rows repeat by nature, and their labels are fresh evidence. So repeats
    count as copies only if, taken together, their labels agree far more often than by chance.
    """
    rows = pd.DataFrame(
        {"user": user, "time": time, "rating": rating, "equal": alike.equal, "near": alike.near}
    )
    copies = _pasted_whole(rows)
    for same in (["time", "equal"], ["equal"], ["time", "near"], ["near"]):
        rest = rows[~copies]
        later = rest.duplicated(["user", *same])
        groups = rest.groupby(["user", *same])["rating"]
        agrees = (groups.transform("first") == rest["rating"])[later]
        share = rest.groupby(["user", "rating"])["rating"].transform("size")
        share /= rest.groupby("user")["rating"].transform("size")
        varied = rest.groupby(same).ngroups >= FEWEST_ROWS
        few = later.sum() <= MOST_COPIES * (groups.size() > 1).sum()
        if varied and few and later.any() and _too_alike(agrees.sum(), len(agrees), share[later].mean()):
            copies[rest.index[later]] = True
    return copies.to_numpy()


def _pasted_whole(rows: pd.DataFrame) -> pd.Series:
    """The extra rows of users whose every row comes twice, or three times, and so on."""
    groups = rows.groupby(["user", "time", "equal", "rating"])
    counts = groups.size().groupby("user")
    times = counts.agg(np.gcd.reduce)
    if times.min() == 1 or groups.ngroups < FEWEST_ROWS:
        times[counts.size() < FEWEST_ROWS] = 1
    return groups.cumcount() >= groups["user"].transform("size") / rows["user"].map(times)


def _too_alike(agreed: np.ndarray, of: np.ndarray | int, chance: np.ndarray) -> np.ndarray:
    """The more pairs are tested at once, the less likely each must be."""
    unlikely = binom.sf(agreed - 1, of, chance) * np.size(agreed) < UNLIKELY
    return np.asarray((agreed >= AGREEMENT * of) & unlikely)


def copying_users(user: np.ndarray, rating: np.ndarray, thing: np.ndarray) -> np.ndarray:
    """For each row, the first name among the users who gave the same `thing`s the same ratings.

    Two users may agree because both are easy to please, or because everybody agrees on these
    things. Only agreement far beyond both counts.
    """
    names, owner = np.unique(user, return_inverse=True)
    rows = pd.DataFrame({"user": owner, "thing": thing, "rating": pd.factorize(rating)[0]})
    leaning = _indicator(rows["user"], rows["rating"], len(names))
    leaning = sparse.csr_array(leaning / leaning.sum(1)[:, None])
    rows = rows.drop_duplicates(["user", "thing"])
    rows = rows[rows.groupby("thing")["user"].transform("size").between(2, MOST_RATERS)]
    if rows.empty:
        return user
    rated = _indicator(rows["user"], rows["thing"], len(names))
    said = _indicator(rows["user"], rows.groupby(["thing", "rating"]).ngroup(), len(names))
    together = sparse.coo_array(rated @ rated.T)
    pairs = pd.DataFrame({"one": together.row, "other": together.col, "shared": together.data})
    pairs = pairs[pairs["one"] != pairs["other"]]
    one, other = pairs["one"].to_numpy(), pairs["other"].to_numpy()
    pairs["agreed"] = (said @ said.T)[one, other]

    of_one = pairs.groupby("one")
    with_others = (of_one["agreed"].transform("sum") - pairs["agreed"]) / (
        of_one["shared"].transform("sum") - pairs["shared"]
    )
    with_others = with_others.where(of_one["shared"].transform("size") >= SEVERAL, 0)
    chance = np.maximum((leaning[one] * leaning[other]).sum(1), with_others.to_numpy())
    copies = _too_alike(pairs["agreed"].to_numpy(), pairs["shared"].to_numpy(), chance.clip(max=1))
    group = joined(len(names), np.c_[one, other][copies])
    return np.asarray(pd.Series(names).groupby(group).transform("first").to_numpy(str)[owner])


def _indicator(user: pd.Series, code: pd.Series, users: int) -> sparse.csr_array:
    """(users, codes): how many rows each user has with each code."""
    shape = users, code.max() + 1
    return sparse.csr_array((np.ones(len(user)), (user.to_numpy(), code.to_numpy())), shape=shape)
