"""`--dataset mint`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.mint.files import find_mint
from trainables.datasets.mint.published import BANDS, HELD_OUT, TABLE_3_PAIRS, UNSEEN_SHARE
from trainables.datasets.texts import text_task, wanted_label
from trainables.text.corpus import Columns, Corpus, read_corpus
from trainables.text.task import TextTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> TextTask:
    path = find_mint(Path(request.data) if request.data else None)
    test = Path(request.test) if request.test else None
    if not test and path.with_name("test_labeled.csv").exists():
        test = path.with_name("test_labeled.csv")
    corpus = read_corpus(name, path, test, Columns(), request, wanted_label(request))
    return text_task(request, as_in_the_paper(corpus), path, has_gpu)


def as_in_the_paper(corpus: Corpus) -> Corpus:
    presets = {space: {"new_languages": UNSEEN_SHARE} for space in ("cpu", "gpu")}
    return replace(
        corpus, bands=BANDS, held_out=HELD_OUT, language_pairs=TABLE_3_PAIRS, presets=presets
    )
