"""A small text study, on the demo's texts and encoder."""

from trainables.datasets.demo_texts import demo_texts
from trainables.datasets.mint.study import as_in_the_paper
from trainables.datasets.texts import find_checkpoint
from trainables.text.augmentation import RATIOS
from trainables.text.corpus import Columns, Corpus
from trainables.text.settings import Settings
from trainables.text.setup import build_task, text_space

TRAIN, TEST, TRANSLATIONS = demo_texts(160)
EVERYTHING = dict.fromkeys(RATIOS, 99)


def text_task(translations=TRANSLATIONS, test=TEST, train=TRAIN, **overrides):
    space = text_space("demo", overrides={"experiments": "none"} | overrides)
    corpus = as_in_the_paper(Corpus("t", Columns(), train, test, "test.csv", translations))
    return build_task(corpus, space, Settings.parse(space.settings), 0, find_checkpoint)
