"""A user's own table of rated texts."""

from collections.abc import Callable
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.texts import text_task
from trainables.errors import StudyError
from trainables.text.corpus import Columns, read_corpus
from trainables.text.task import TextTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> TextTask:
    if len(request.text) != 1 or not request.label:
        raise StudyError("a text study needs --label and one --text column")
    path, test = Path(request.dataset), Path(request.test) if request.test else None
    columns = Columns(request.text[0], request.label, request.language)
    frames = request.frame, request.test_frame
    corpus = read_corpus(name, path, test, columns, request.keep, frames)
    return text_task(request, corpus, path, has_gpu)
