import numpy as np

from trainables.datasets.mint.published import BANDS
from trainables.text.augmentation import RATIOS, join_translations
from trainables.text.corpus import Columns, read_texts, read_translations
from trainables.text.protocol import METHOD
from trainables.text.setup import text_space


def test_the_real_files(real_data):
    train = read_texts(real_data / "mint" / "train.csv", Columns())
    translations = read_translations(real_data / "mint" / "translations.csv")
    rows, _ = join_translations(train, None, translations, BANDS, 0)
    assert (len(train), train["language"].nunique(), (rows.band[rows.originals] == 6).sum()) == (
        9491,
        6,
        606,
    )
    assert train["text"][train["language"] != "English"].isin(translations["text"]).mean() > 0.95
    paper = text_space("paper").methods[METHOD]
    sizes = np.tile(np.bincount(rows.band[rows.originals]), 2)
    added = [paper[name].value * size for name, size in zip(RATIOS, sizes, strict=True)]
    appendix = (
        [2 * n for n in (0, 0, 400, 550, 350, 400)]
        + [5 * 606]
        + [4 * n for n in (150, 150, 400, 200, 150, 200, 606)]
    )
    np.testing.assert_allclose(added, appendix, rtol=0.02)
