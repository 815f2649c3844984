"""A small text study, on the demo's texts and encoder."""

from dataclasses import replace

from trainables.core.request import Request
from trainables.datasets import texts
from trainables.datasets.demo_texts import demo_texts
from trainables.datasets.mint.study import as_in_the_paper
from trainables.text.augmentation import RATIOS
from trainables.text.corpus import Columns, Corpus

TRAIN, TEST, TRANSLATIONS = demo_texts(160)
EVERYTHING = dict.fromkeys(RATIOS, 99)


def corpus(translations=TRANSLATIONS, test=TEST, train=TRAIN):
    return as_in_the_paper(Corpus("t", Columns(), train, test, "test.csv", translations))


def text_task(
    translations=TRANSLATIONS, test=TEST, train=TRAIN, methods=(), unlabelled=(), **overrides
):
    request = Request(
        "t", space="demo", methods=methods, overrides={"experiments": "none"} | overrides
    )
    own = replace(corpus(translations, test, train), unlabelled=unlabelled)
    return texts.text_task(request, own, None, lambda: False)
