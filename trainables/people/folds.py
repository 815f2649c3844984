"""Deal users, and items, into folds."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import KFold

from trainables.core.seeds import derive
from trainables.errors import StudyError
from trainables.people.data.cohort import Cohort
from trainables.people.settings import MOST_FOLDS, Settings

EVERYONE = "all"  # the fold whose search sees every user: it recommends, and is never a result
ITEM_FOLDS = 3
# With fewer outer folds, two of them leave too little to train on. With more, their pairs are more
# fits than three inner folds for each search.
SHARING_FOLDS = range(4, 8)


def deal(members: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """Return the members of each fold, with each of their `groups` kept together."""
    distinct = np.unique(groups)
    dealt = KFold(folds, shuffle=True, random_state=seed).split(distinct)
    return [members[np.isin(groups, distinct[held])] for _, held in dealt]


def are_even(sizes: Sequence[int]) -> bool:
    """Say whether no fold has over twice its share of the users, as one from `--fold` may."""
    return max(sizes) * len(sizes) <= 2 * sum(sizes)


def usual_inner_folds(folds: dict[str, np.ndarray], otherwise: int) -> int:
    """Where it saves work, each search's inner folds are the other outer folds."""
    sizes = [len(users) for fold, users in folds.items() if fold != EVERYONE]
    return len(sizes) - 1 if len(sizes) in SHARING_FOLDS and are_even(sizes) else otherwise


def item_folds(item: np.ndarray, seed: int) -> np.ndarray:
    """Return the fold in which each row's item is held out."""
    rows, fold = np.arange(len(item)), np.zeros(len(item), int)
    for number, held in enumerate(deal(rows, item, ITEM_FOLDS, seed)):
        fold[held] = number
    return fold


def outer_folds(
    cohort: Cohort, fixed: np.ndarray | None, settings: Settings, seed: int
) -> dict[str, np.ndarray]:
    """Return each fold's test users. `fixed` names each row's fold, if the data does."""
    users, kin = cohort.own, cohort.kin
    distinct = len(np.unique(kin))
    folds = distinct if isinstance(settings.folds, str) else settings.folds
    if fixed is not None:
        if isinstance(settings.folds, str):
            raise StudyError(f"--fold and folds={settings.folds} both say how to deal the users.")
        dealt = _as_the_data_has_them(cohort, fixed)
        folds = len(dealt)
    elif folds > MOST_FOLDS:
        raise StudyError(
            f"folds={settings.folds} runs a search for each user, and takes up to {MOST_FOLDS} "
            f"users. There are {distinct:,}."
        )
    elif isinstance(settings.folds, str):
        dealt = [users[kin == one] for one in range(distinct)]
    elif distinct >= folds:
        dealt = deal(users, kin, folds, derive(seed, "folds"))
    else:
        dealt = [users]
    if distinct - max(len(np.unique(kin[held])) for held in dealt) < settings.inner_folds:
        copies = f" ({len(users) - distinct} more copy them)" if distinct < len(users) else ""
        raise StudyError(
            f"{distinct} users{copies} are too few for {folds} folds that each leave "
            f"{settings.inner_folds} inner folds. Lower them with --set folds=N and "
            "--set inner_folds=N; 2 of each need 4 users."
        )
    return {f"fold-{k}": held for k, held in enumerate(dealt, 1)} | {EVERYONE: cohort.tested}


def _as_the_data_has_them(cohort: Cohort, fixed: np.ndarray) -> list[np.ndarray]:
    users = cohort.own
    fold = fixed[cohort.starts[users]]
    first_of_kin = np.unique(cohort.kin, return_index=True)[1][cohort.kin]
    parted = users[fold != fold[first_of_kin]]
    if len(parted):
        raise StudyError(
            f"the user {cohort.names[parted[0]]} repeats the rows and labels of "
            f"{cohort.names[first_of_kin[parted[0]]]}, so --fold must put both in one fold"
        )
    return [users[fold == name] for name in sorted(set(fold), key=lambda name: (len(name), name))]
