"""What every data set of texts does once its files are read."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.demo_encoder import demo_checkpoint
from trainables.text.checkpoint import Checkpoint, load_checkpoint
from trainables.text.corpus import Corpus, read_translations
from trainables.text.settings import Settings
from trainables.text.setup import build_task, text_space
from trainables.text.task import TextTask


def text_task(
    request: Request, corpus: Corpus, path: Path | None, has_gpu: Callable[[], bool]
) -> TextTask:
    """Translations are looked for beside `path`, the training file, if there is one."""
    name = request.space or ("tuned" if has_gpu() else "cpu")
    space = text_space(name, methods=request.methods, overrides=request.overrides)
    settings = Settings.parse(space.settings)
    if path:
        table = Path(settings.translations or path.with_name("translations.csv"))
        if settings.translations or (request.frame is None and table.exists()):
            corpus = replace(corpus, translations=read_translations(table, corpus.notes))
    return build_task(corpus, space, settings, request.seed, find_checkpoint)


def find_checkpoint(settings: Settings) -> Checkpoint:
    return demo_checkpoint() if settings.encoder == "demo" else load_checkpoint(settings)
