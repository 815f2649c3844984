"""Rows and users that are copies of others. A model that sees one copy knows the other's label."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binom

from trainables.tables.likeness import Likeness
from trainables.tables.twins import joined

# Of the labels. Someone who rates a thing twice agrees less, and their rows must not be lost. Users
# who are taken for copies only share a fold, so less is asked of them.
ROWS_AGREE, USERS_AGREE = 0.97, 0.75
UNLIKELY = 1e-3
MOST_COPIES = 4  # of a user, or of a row that users share; more are an experiment's design
FEWEST_ROWS = 20  # different ones; fewer repeat by nature
MOST_RATERS = 100  # of an item; among more, one copy has no say
OVERLAP = 0.25  # of a user's rows, that a copy has too
SEVERAL = 3  # other users on the same things, who then show what agreement is usual


def copied_rows(
    user: np.ndarray, time: np.ndarray, rating: np.ndarray, alike: Likeness
) -> np.ndarray:
    """Mark the rows that copy an earlier one of their user.

    With few distinct inputs, rows repeat by nature, and their labels are fresh evidence. So repeats
    count as copies only if, taken together, their labels nearly all agree, and not by chance.
    """
    rows = pd.DataFrame({"user": pd.factorize(user)[0], "time": time, "rating": rating})
    rows = rows.assign(equal=alike.equal, near=alike.near, measured=alike.measured)
    copies = _pasted_whole(rows)
    for same in (["time", "equal"], ["equal"], ["time", "near"], ["near"], ["measured"]):
        rest = rows[~copies]
        later = rest.duplicated(["user", *same])
        if not later.any() or rest.groupby(same).ngroups < FEWEST_ROWS:
            continue
        groups = rest.groupby(["user", *same])["rating"]
        shared = (rest.groupby(same)["user"].transform("nunique")[later] > 1).mean() > 0.5
        if shared and later.sum() > MOST_COPIES * (groups.size() > 1).sum():
            continue
        agrees = (groups.transform("first") == rest["rating"])[later]
        share = rest.groupby(["user", "rating"])["rating"].transform("size")
        share /= rest.groupby("user")["rating"].transform("size")
        chance = np.fmax(share, _agreement_of_others(rest, same))[later].mean()
        if agrees.mean() >= ROWS_AGREE and _unlikely(agrees.sum(), len(agrees), chance):
            copies[rest.index[later]] = True
    return copies.to_numpy()


def _agreement_of_others(rows: pd.DataFrame, same: list[str]) -> pd.Series:
    """Return the share of other users' like rows that have each row's rating, if they are several.

    Where the inputs all but settle the label for everyone, a user's own agreement is no sign.
    """

    def others(*columns: str) -> pd.Series:
        everyone, own = (rows.groupby([*more, *columns])["user"] for more in ([], ["user"]))
        return everyone.transform("size") - own.transform("size")

    is_common = rows.groupby(same)["user"].transform("nunique") > MOST_COPIES
    return (others(*same, "rating") / others(*same)).where(is_common)


def _pasted_whole(rows: pd.DataFrame) -> pd.Series:
    """Mark the extra rows of users whose every row comes twice, or three times, and so on."""
    groups = rows.groupby(["user", "time", "equal", "rating"])
    counts = groups.size().groupby("user")
    times = counts.agg(np.gcd.reduce)
    if times.min() == 1 or groups.ngroups < FEWEST_ROWS:
        times[counts.size() < FEWEST_ROWS] = 1
    return groups.cumcount() >= groups["user"].transform("size") / rows["user"].map(times)


def _unlikely(agreed: np.ndarray, of: np.ndarray | int, chance: np.ndarray) -> np.ndarray:
    """The more pairs are tested at once, the less likely each must be."""
    return np.asarray(binom.sf(agreed - 1, of, chance) * np.size(agreed) < UNLIKELY)


def copying_users(user: np.ndarray, rating: np.ndarray, alike: Likeness) -> np.ndarray:
    """Give each row the first name among the users who gave like rows the same ratings."""
    names, owner = np.unique(user, return_inverse=True)
    things = alike.near, alike.nearest, alike.measured
    group = joined(len(names), np.vstack([_copying_pairs(owner, rating, t) for t in things]))
    return np.asarray(pd.Series(names).groupby(group).transform("first").to_numpy(str)[owner])


def _copying_pairs(user: np.ndarray, rating: np.ndarray, thing: np.ndarray) -> np.ndarray:
    """Return the pairs of users who rated many of the same things, and alike.

    Two users may agree because both are easy to please, or because everybody agrees on these
    things. Only agreement far beyond both counts.
    """
    sizes = np.bincount(user)
    rows = pd.DataFrame({"user": user, "thing": thing, "rating": pd.factorize(rating)[0]})
    leaning = _indicator(rows["user"], rows["rating"], len(sizes))
    leaning = sparse.csr_array(leaning / leaning.sum(1)[:, None])
    rows = rows.drop_duplicates(["user", "thing"])
    rows = rows[rows.groupby("thing")["user"].transform("size").between(2, MOST_RATERS)]
    if rows.empty:
        return np.zeros((0, 2), int)
    rated = _indicator(rows["user"], rows["thing"], len(sizes))
    said = _indicator(rows["user"], rows.groupby(["thing", "rating"]).ngroup(), len(sizes))
    together = sparse.coo_array(rated @ rated.T)
    pairs = pd.DataFrame({"one": together.row, "other": together.col, "shared": together.data})
    pairs = pairs[pairs["one"] != pairs["other"]]
    one, other = pairs["one"].to_numpy(), pairs["other"].to_numpy()
    pairs["agreed"] = (said @ said.T)[one, other]

    of_one = pairs.groupby("one")
    with_others = (of_one["agreed"].transform("sum") - pairs["agreed"]) / (
        of_one["shared"].transform("sum") - pairs["shared"]
    )
    in_company = of_one["shared"].transform("size").to_numpy() >= SEVERAL
    with_others = with_others.where(in_company, 0)
    chance = np.maximum((leaning[one] * leaning[other]).sum(1), with_others.to_numpy())
    agreed, shared = pairs["agreed"].to_numpy(), pairs["shared"].to_numpy()
    # Among many raters, two who agree on most things may only be of one school.
    widely_rated = rated @ rated.sum(0) / rated.sum(1).clip(1) > SEVERAL
    copies = agreed >= np.where(widely_rated[one], ROWS_AGREE, USERS_AGREE) * shared
    copies &= _unlikely(agreed, shared, chance.clip(max=1))
    copies &= shared >= OVERLAP * np.minimum(sizes[one], sizes[other])
    copies &= np.bincount(one[copies], minlength=len(sizes))[one] <= MOST_COPIES
    return np.asarray(np.c_[one, other][copies])


def _indicator(user: pd.Series, code: pd.Series, users: int) -> sparse.csr_array:
    """Count each user's rows with each code, as (users, codes)."""
    shape = users, code.max() + 1
    return sparse.csr_array((np.ones(len(user)), (user.to_numpy(), code.to_numpy())), shape=shape)
