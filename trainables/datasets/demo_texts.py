"""`--dataset demo-text`: a synthetic miniature of MINT, in made-up words."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from trainables.core.request import Request
from trainables.datasets.demo_encoder import MEANINGS, word
from trainables.datasets.mint.study import as_in_the_paper
from trainables.datasets.texts import text_task, wanted_label
from trainables.errors import StudyError
from trainables.tables.labels import Wanted
from trainables.text.corpus import Columns, Corpus
from trainables.text.task import TextTask

# MINT's languages lend their names, so that the paper's tables apply.
SEEN = ("Chinese", "English", "French", "Italian", "Portuguese", "Spanish")
UNSEEN = ("Arabic", "Dutch", "Hindi", "Korean")


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> TextTask:
    train, test, translations = demo_texts()
    corpus = Corpus(name, Columns(), train, test, "synthetic", translations, synthetic=True)
    request = replace(request, space=request.space or "demo")
    if wanted_label(request) != Wanted():
        raise StudyError("demo-text has a graded label, and takes no setting that changes it")
    return text_task(request, as_in_the_paper(corpus), None, has_gpu)


def demo_texts(rows: int = 480, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Draw training texts, test texts, and the training texts in every other language."""
    rng, everywhere = np.random.default_rng(seed), SEEN + UNSEEN
    warmth = rng.normal(size=MEANINGS)
    tweets = [rng.integers(MEANINGS, size=rng.integers(4, 10)) for _ in range(2 * rows)]
    languages = [*rng.choice(SEEN, rows), *rng.choice(everywhere, rows)]

    def written(tweet: np.ndarray, language: str) -> str:
        return " ".join(word(language, meaning) for meaning in tweet)

    felt = np.array([warmth[tweet].mean() - warmth.mean() for tweet in tweets])
    label = (2.2 + 2 * felt + 0.45 * rng.normal(size=len(felt))).clip(1, 5).round(1)
    texts = pd.DataFrame(
        {"text": map(written, tweets, languages), "label": label, "language": languages}
    )
    translations = pd.DataFrame(
        [
            (written(tweet, language), target, written(tweet, target))
            for tweet, language in zip(tweets[:rows], languages, strict=False)
            for target in everywhere
        ],
        columns=["text", "target_language", "translation"],
    )
    return texts[:rows], texts[rows:], translations.drop_duplicates(["text", "target_language"])
