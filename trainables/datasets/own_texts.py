"""A user's own table of rated texts."""

from collections.abc import Callable
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.texts import text_task, wanted_label
from trainables.errors import StudyError
from trainables.tables.reading import key
from trainables.text.corpus import Columns, read_corpus
from trainables.text.task import TextTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> TextTask:
    if len(request.text) != 1 or not request.label:
        raise StudyError("a text study needs --label and one --text column")
    path, test = Path(request.dataset), Path(request.test) if request.test else None
    columns = Columns(request.text[0], request.label, request.language, request.item, request.fold)
    others = [columns.text, columns.language, columns.item, columns.fold]
    if key(request.label) in [key(name) for name in others if name]:
        raise StudyError(f"the column {request.label} is given two roles")
    corpus = read_corpus(name, path, test, columns, request, wanted_label(request))
    return text_task(request, corpus, path, has_gpu)
