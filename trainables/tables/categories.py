"""Columns of names, such as a room or a genre. Each different name is a level."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from trainables.tables.cells import is_missing

NO_VALUE = ""  # the level of a missing cell
FEWEST_USERS = 2  # of a level. One user's own says nothing of another, and would give theirs away


def folded(cells: pd.Series) -> pd.Series:
    """Spell alike what differs only in letter case, spaces or a last full stop, or as 3.0 and 3."""
    return _tidy(cells).str.casefold()


def _tidy(cells: pd.Series) -> pd.Series:
    plain = cells.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    plain = plain.str.replace(r"([^.])\.$", r"\1", regex=True)
    return plain.str.replace(r"^(-?[0-9]+)\.0+$", r"\1", regex=True)


def read_category(cells: pd.Series, levels: Sequence[str] = ()) -> pd.Series:
    """Return folded names. Letter case, and a word such as NA, count only as in the `levels`."""
    known = folded(pd.Series(levels, dtype="str"))
    return _names(cells, known[known.duplicated()], known[is_missing(known)])


def _names(cells: pd.Series, cased: Collection[str], gaps: Collection[str]) -> pd.Series:
    """`gaps` are the spellings of a missing cell that are levels. Any other is the first one."""
    place, distinct = pd.factorize(cells)
    spelt = _tidy(pd.Series(distinct, dtype="str"))
    names = folded(spelt)
    names = names.mask(is_missing(names) & ~names.isin(gaps), min(gaps, default=NO_VALUE))
    names = names.mask(names.isin(cased), spelt)
    return pd.Series(names.astype("category").array.take(place), cells.index, name=cells.name)


def usual_spellings(cells: pd.Series, names: pd.Series) -> pd.Series:
    """Return the commonest of the `cells` under each of their `names`, sorted by name."""
    pairs = pd.DataFrame({"name": names.astype(str), "cell": cells})
    commonest = pairs.groupby(["name", "cell"]).size().sort_values(ascending=False, kind="stable")
    return commonest.reset_index().drop_duplicates("name").set_index("name")["cell"].sort_index()


def shared_levels(cells: pd.Series, user: pd.Series) -> tuple[str, ...]:
    """Return the levels that several users have, as they are usually spelt."""
    # Beside empty cells, NA may be North America. And none is usually an answer.
    gaps = set(folded(cells[is_missing(cells)].drop_duplicates()))
    names = _names(cells, _where_case_counts(cells), gaps if len(gaps) > 1 else gaps & {"none"})
    shared = user.groupby(names).transform("nunique") >= FEWEST_USERS
    spelt = cells.mask(names == NO_VALUE, NO_VALUE)
    return tuple(usual_spellings(spelt[shared], names[shared]))


def _where_case_counts(cells: pd.Series) -> list[str]:
    """Find names such as the chords M7 and m7: both common, among others that are spelt one way.

    Careless typing, by contrast, is either rare, or shows in many of a column's names.
    """
    counts = _tidy(cells[~is_missing(cells)]).value_counts()
    by_name = counts.groupby(folded(counts.index.to_series()))
    in_several_ways = by_name.size() > 1
    if in_several_ways.mean() > 1 / 4:
        return []
    return list(in_several_ways.index[in_several_ways & (by_name.min() >= by_name.sum() / 4)])


def level_numbers(names: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Number each of `read_category`'s names by its place in `levels`. Any other is NaN."""
    known = pd.Index(read_category(pd.Series(levels, dtype="str"), levels).astype("str"))
    places = known.get_indexer(names.cat.categories)[names.cat.codes]
    return np.where(places < 0, np.nan, places)
