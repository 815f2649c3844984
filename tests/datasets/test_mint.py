from dataclasses import replace

import numpy as np

from trainables.core.request import Request
from trainables.datasets.mint.published import BANDS
from trainables.tables.labels import Wanted
from trainables.text.augmentation import RATIOS, join_translations
from trainables.text.corpus import Columns, read_corpus, read_translations
from trainables.text.methods import WHOLE
from trainables.text.setup import text_space


def test_the_real_files(real_data):
    path = real_data / "mint" / "train.csv"
    corpus = read_corpus("mint", path, None, Columns(), Request("mint"), Wanted())
    train, translations = corpus.train, read_translations(path.with_name("translations.csv"))
    rows, _ = join_translations(replace(corpus, translations=translations), BANDS, 0)
    assert (len(train), train["language"].nunique(), (rows.band[rows.originals] == 6).sum()) == (
        9491,
        6,
        606,
    )
    assert train["text"][train["language"] != "English"].isin(translations["text"]).mean() > 0.95
    paper = text_space("paper").methods[WHOLE]
    sizes = np.tile(np.bincount(rows.band[rows.originals]), 2)
    added = [paper[name].value * size for name, size in zip(RATIOS, sizes, strict=True)]
    appendix = (
        [2 * n for n in (0, 0, 400, 550, 350, 400)]
        + [5 * 606]
        + [4 * n for n in (150, 150, 400, 200, 150, 200, 606)]
    )
    np.testing.assert_allclose(added, appendix, rtol=0.02)
