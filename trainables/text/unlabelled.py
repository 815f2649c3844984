"""Choose the unlabelled texts that a model will label for itself."""

import numpy as np

from trainables.errors import StudyError
from trainables.tables.twins import twin_groups
from trainables.text.corpus import Corpus


def usable_texts(corpus: Corpus, most: int, seed: int) -> tuple[list[str], int]:
    """Return up to `most` of them, shuffled, and a count of the test texts among those.

    A near copy of a text in the training file is dropped, since that text may be held out.
    """
    test = [] if corpus.test is None else corpus.test["text"].tolist()
    groups = twin_groups([*corpus.train["text"], *test, *corpus.unlabelled])
    of_train, of_test, own = np.split(groups, np.cumsum([len(corpus.train), len(test)]))
    new = np.flatnonzero(~np.isin(own, of_train))
    if not len(new):
        raise StudyError("every text of --unlabelled (nearly) repeats a labelled one")
    taken = np.random.default_rng(seed).permutation(new)[:most]
    return [corpus.unlabelled[k] for k in taken], int(np.isin(of_test, own[taken]).sum())
