"""What every data set of texts does once its files are read."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import cpu_count

from search_spaces.yaml_files import plain
from trainables.core.hardware import has_bf16
from trainables.core.request import Request
from trainables.core.space import Space
from trainables.core.summary import as_changes
from trainables.datasets.demo_encoder import DEMO, demo_checkpoint
from trainables.encoders.checkpoint import Checkpoint, load_checkpoint, load_config
from trainables.errors import StudyError
from trainables.tables.labels import Wanted
from trainables.text.corpus import Corpus, read_translations
from trainables.text.defaults import Machine, given_settings, settled
from trainables.text.methods import FINE_TUNE, HEAD
from trainables.text.settings import Settings
from trainables.text.setup import build_task, text_space
from trainables.text.task import TextTask


def wanted_label(request: Request) -> Wanted:
    """This does not wait for Ray, since no default space says how to read a label."""
    space = _without_hyperparameters(request, request.space or "cpu")
    settings, _ = given_settings(space.settings)
    return settings.wanted_label


def _without_hyperparameters(request: Request, name: str) -> Space:
    """Which methods run, and so which hyperparameters --set may name, is not yet known."""
    settings = {k: v for k, v in request.overrides.items() if plain(k) in Settings.model_fields}
    return text_space(name, methods=request.methods, overrides=settings)


def text_task(
    request: Request, corpus: Corpus, path: Path | None, has_gpu: Callable[[], bool]
) -> TextTask:
    """Translations are looked for beside `path`, the training file, if there is one."""
    metric = corpus.kind.metric_named(request.metric) if request.metric else None
    name = request.space or ("gpu" if has_gpu() else "cpu")
    asked = _without_hyperparameters(request, name)
    given, automatic = given_settings(asked.settings)
    if path:
        table = Path(given.translations or path.with_name("translations.csv"))
        if given.translations or (request.frame is None and table.exists()):
            corpus = replace(corpus, translations=read_translations(table, corpus.notes))

    methods = list(asked.methods)
    if corpus.unlabelled:
        methods.append(FINE_TUNE)
    if FINE_TUNE in methods or given.probe:
        methods.append(HEAD)
    space = text_space(name, methods=methods, overrides=request.overrides, presets=corpus.presets)
    wants_tuning = bool(request.methods or corpus.unlabelled) or _tunes_a_network(space)
    machine = Machine(bool(automatic) and has_gpu(), has_bf16("cpu"), cpu_count())
    settings = settled(space.settings, corpus, machine, wants_tuning, find_config)
    if settings.fine_tunes == 0:
        if corpus.unlabelled or HEAD not in methods:
            raise StudyError("fine_tunes=0 leaves nothing to train but a head: add --method head")
        space = replace(space, methods={HEAD: space.methods[HEAD]})
    return build_task(corpus, space, settings, request.seed, find_checkpoint, metric)


def _tunes_a_network(space: Space) -> bool:
    """Say whether --set names a hyperparameter that no head has."""
    names = {name.rpartition(".")[2] for name in as_changes(space.overrides)}
    of_networks = {name for parameters in space.methods.values() for name in parameters}
    return bool(names & of_networks.difference(space.methods.get(HEAD, ())))


def find_config(name: str) -> dict[str, Any]:
    if name == DEMO:
        return demo_checkpoint().config
    config = load_config(name)
    return {"hidden_size": config.hidden_size, "num_hidden_layers": config.num_hidden_layers}


def find_checkpoint(name: str, layers: int | None, max_length: int) -> Checkpoint:
    return demo_checkpoint() if name == DEMO else load_checkpoint(name, layers, max_length)
