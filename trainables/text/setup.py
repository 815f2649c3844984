"""From a corpus of texts and a space to a text task that is ready to run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from search_spaces.loader import load_space
from trainables.core.files import table_digest
from trainables.core.names import check_names
from trainables.core.seeds import derive
from trainables.core.space import Space
from trainables.core.trials import Search
from trainables.encoders.checkpoint import Checkpoint
from trainables.encoders.pretrained import encoder_identity
from trainables.errors import StudyError
from trainables.labels.metric import Metric
from trainables.text.augmentation import RATIOS, Rows, equal_bands, join_translations
from trainables.text.backbone import Backbone
from trainables.text.checks import check_enough_texts, check_labels, check_test_sets
from trainables.text.corpus import Corpus
from trainables.text.defaults import frozen_layers
from trainables.text.experiments import experiments
from trainables.text.methods import FINE_TUNE, HEAD, METHODS, WHOLE
from trainables.text.notes import describe
from trainables.text.parameters import experiment_parameters, highest, live_parameters
from trainables.text.protocol import FINAL, Protocol
from trainables.text.settings import Settings
from trainables.text.splits import hold_out, outer_folds
from trainables.text.task import Provenance, TextTask
from trainables.text.unlabelled import usable_texts
from trainables.text.versions import protocol_version

Loader = Callable[[str, int | None, int], Checkpoint]  # as `load_checkpoint`


def text_space(name: str, **options: Any) -> Space:
    """`options` are those of `load_space`."""
    return load_space("intimacy", name, settings=Settings.model_fields, **options)


def build_task(
    corpus: Corpus,
    space: Space,
    settings: Settings,
    seed: int,
    load_checkpoint: Loader,
    metric: Metric | None = None,
) -> TextTask:
    """The checkpoints are loaded last, so that a problem with the data waits for no download."""
    names = [name for name in METHODS if name in space.methods]
    if HEAD not in names:
        settings = settings.model_copy(update={"second_encoder": None})
    bands = corpus.bands or equal_bands(corpus.train["label"])
    languages = sorted(set(corpus.train["language"]))
    held_out = _held_out(settings, languages, corpus.held_out)
    rows, texts = join_translations(corpus, bands, derive(seed, "order"))
    if WHOLE not in names:  # a head embeds every row, so those that no trial could use are dropped
        rows, texts = rows.within_ratios(
            len(corpus.train), highest(space.methods[HEAD], RATIOS), texts
        )
    training, folds = _deal(rows, corpus, settings, seed)

    unlabelled, of_the_test = list[str](), 0
    if corpus.unlabelled:
        most = round(highest(space.methods[FINE_TUNE], ["pseudo"])["pseudo"] * len(training))
        unlabelled, of_the_test = usable_texts(corpus, most, derive(seed, "unlabelled"))

    by_language = held_out if settings.validation == "languages" else ()
    searched = hold_out(rows, training, folds[FINAL], by_language)
    supply = rows.supply(searched.originals, searched.allowed)
    spaces, not_searched = {}, []
    for name in names:
        spaces[name], dead = live_parameters(
            space.methods[name], supply, bool(settings.second_encoder), bool(unlabelled)
        )
        not_searched += [own for own in dead if own not in not_searched]
    pairs = [pair for pair in corpus.language_pairs if set(pair) < set(languages)]
    plans = experiments(settings, held_out, pairs, translated=any(supply.values()))
    reference = text_space("paper").methods[WHOLE]
    for name, plan in plans.items():
        spaces[name] = experiment_parameters(spaces[names[0]], plan, reference)
    protocol = Protocol(
        rows=rows,
        training=training,
        folds=folds,
        held_out=held_out,
        experiments=plans,
        settings=settings,
        kind=corpus.kind,
        metric=metric or corpus.kind.metric,
        seed=seed,
        unlabelled=len(texts) + np.arange(len(unlabelled)),
    )
    _check_validation(protocol, names)

    checkpoints, backbones = _load(settings, texts + unlabelled, names, load_checkpoint)
    return TextTask(
        dataset=corpus.name,
        space=replace(space, methods=spaces),
        seed=seed,
        notes=[
            *describe(corpus, protocol, backbones, names, not_searched, of_the_test),
            *corpus.notes,
        ],
        synthetic=corpus.synthetic,
        protocol=protocol,
        protocol_version=protocol_version(protocol, languages, corpus.language_pairs),
        provenance=Provenance(
            rows=len(corpus.train),
            labels=table_digest(pd.concat([corpus.train, corpus.test])),
            translations=table_digest(corpus.translations),
            encoder=backbones[0].identity,
            test=corpus.test_name,
            not_searched=not_searched,
            second_encoder=backbones[1].identity if settings.second_encoder else None,
            unlabelled=table_digest(pd.DataFrame({"text": unlabelled})) if unlabelled else None,
            metric=None if protocol.metric == corpus.kind.metric else protocol.metric.name,
        ),
        methods={name: METHODS[name](protocol, backbones) for name in names},
        row_numbers=pd.concat([corpus.train, corpus.test]).index.to_numpy(),
        text_column=corpus.columns.text,
        label_column=corpus.columns.label,
        bands=bands,
        unlabelled_test_texts=of_the_test,
        backbones=backbones,
        checkpoints=checkpoints,
    )


def _deal(
    rows: Rows, corpus: Corpus, settings: Settings, seed: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the rows that the exported model may train on, and each fold's test rows."""
    training, test = np.split(rows.originals, [len(corpus.train)])
    check_enough_texts(rows, training, corpus.columns)
    folds = {FINAL: test}
    if corpus.test is None:
        dealt = outer_folds(rows, training, settings.folds, derive(seed, "test"))
        if len(dealt) == 1:
            folds = {FINAL: dealt[0]}
        else:
            folds = {f"fold-{k}": own for k, own in enumerate(dealt, 1)} | folds
    training = hold_out(rows, training, folds[FINAL]).originals
    check_test_sets(rows, training, [own for own in folds.values() if len(own)])
    return training, folds


def _check_validation(protocol: Protocol, names: list[str]) -> None:
    for name in names:
        method = METHODS[name](protocol, [])
        for fold in protocol.folds:
            for scored in method.validation_sets(Search(name, fold)):
                check_labels(protocol.rows.label[scored], "a validation set")


def _load(
    settings: Settings, texts: list[str], methods: list[str], load_checkpoint: Loader
) -> tuple[list[Checkpoint], list[Backbone]]:
    checkpoints, backbones = [], []
    for k, name in enumerate(filter(None, (settings.encoder, settings.second_encoder))):
        checkpoint = load_checkpoint(name, None if k else settings.layers, settings.max_length)
        if not isinstance(checkpoint.tokenizer, Tokenizer):
            raise StudyError(f"{name} has no tokenizer.json, which an exported text model needs")
        depth = checkpoint.config["num_hidden_layers"]
        frozen, tuned = frozen_layers(depth), FINE_TUNE in methods
        if k == 0:
            frozen, tuned = settings.frozen, methods != [HEAD]
        if tuned and frozen >= depth:
            raise StudyError(f"frozen={frozen} leaves none of {depth} layers to train")
        if settings.dropout is not None:
            rates = [n for n, v in checkpoint.config.items() if "dropout" in n and type(v) is float]
            config = checkpoint.config | dict.fromkeys(rates, float(settings.dropout))
            checkpoint = replace(checkpoint, config=config)
        checkpoints.append(checkpoint)
        backbones.append(Backbone.of(encoder_identity(name), checkpoint, texts, frozen, tuned))
    return checkpoints, backbones


def _held_out(settings: Settings, languages: list[str], usual: tuple[str, ...]) -> tuple[str, ...]:
    """Return the languages that the user named, or the data set's `usual` ones, or the last two."""
    check_names(settings.held_out, languages, "language")
    if not (usual and set(usual) < set(languages)):
        usual = tuple(languages[-2:])
    held_out = settings.held_out or usual
    if set(held_out) < set(languages):
        return held_out
    if settings.validation == "languages":
        raise StudyError(f"holding out {' and '.join(held_out)} leaves no language to train on")
    return ()
