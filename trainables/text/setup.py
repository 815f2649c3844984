"""From a corpus of texts and a space to a text task that is ready to run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.loader import load_space
from trainables.core.files import table_digest
from trainables.core.names import check_names
from trainables.core.pretrained import encoder_identity
from trainables.core.seeds import derive
from trainables.core.space import Space
from trainables.errors import StudyError
from trainables.text.augmentation import equal_bands, join_translations
from trainables.text.backbone import Backbone
from trainables.text.checkpoint import Checkpoint
from trainables.text.checks import check_enough_texts, check_labels, check_test_set
from trainables.text.corpus import Corpus
from trainables.text.experiments import experiments
from trainables.text.feeder import Feeder
from trainables.text.parameters import experiment_parameters, live_parameters
from trainables.text.protocol import METHOD, SEARCH, Protocol
from trainables.text.settings import Settings
from trainables.text.splits import grouped_folds, hold_out
from trainables.text.task import Provenance, TextTask
from trainables.text.tokens import TokenisedTexts, tokenize
from trainables.text.versions import protocol_version

TEST_FOLDS = 5  # with no test file, one of them is the test set


def text_space(name: str, **options: Any) -> Space:
    """`options` are those of `load_space`."""
    return load_space("intimacy", name, settings=Settings.model_fields, **options)


def build_task(
    corpus: Corpus,
    space: Space,
    settings: Settings,
    seed: int,
    load_checkpoint: Callable[[Settings], Checkpoint],
) -> TextTask:
    """The checkpoint is loaded last, so that a problem with the data waits for no download."""
    bands = corpus.bands or equal_bands(corpus.train["label"])
    languages = sorted(set(corpus.train["language"]))
    held_out = _held_out(settings, languages, corpus.held_out)
    rows, texts = join_translations(
        corpus.train, corpus.test, corpus.translations, bands, derive(seed, "order")
    )
    training, test = np.split(rows.originals, [len(corpus.train)])
    check_enough_texts(rows, training)
    if corpus.test is None:
        # Bands come from labels, which must not choose the test set.
        unbanded = replace(rows, band=np.zeros_like(rows.band))
        test = grouped_folds(unbanded, training, TEST_FOLDS, derive(seed, "test"))[0]
    training = hold_out(rows, training, test).originals
    check_test_set(rows, training, test)

    searched = hold_out(
        rows, training, test, held_out if settings.validation == "languages" else ()
    )
    supply = rows.supply(searched.originals, searched.allowed)
    parameters, not_searched = live_parameters(space.methods[METHOD], supply)
    pairs = [pair for pair in corpus.language_pairs if set(pair) < set(languages)]
    plans = experiments(settings, held_out, pairs, translated=any(supply.values()))
    methods, reference = {METHOD: parameters}, text_space("paper").methods[METHOD]
    for name, plan in plans.items():
        methods[name] = experiment_parameters(parameters, plan, reference)
    protocol = Protocol(rows, training, test, held_out, plans, settings, corpus.kind.metric, seed)
    for _, scored in protocol.validation_rows(SEARCH, {}):
        check_labels(rows.label[scored], "a validation set")

    checkpoint = load_checkpoint(settings)
    tokens = TokenisedTexts.of(tokenize(checkpoint.tokenizer, texts), checkpoint.padding_id)
    return TextTask(
        dataset=corpus.name,
        space=replace(space, methods=methods),
        seed=seed,
        notes=[*_describe(corpus, protocol, not_searched), *corpus.notes],
        synthetic=corpus.synthetic,
        protocol=protocol,
        protocol_version=protocol_version(protocol, languages, corpus.language_pairs),
        provenance=Provenance(
            rows=len(corpus.train),
            labels=table_digest(pd.concat([corpus.train, corpus.test])),
            translations=table_digest(corpus.translations),
            encoder=encoder_identity(settings.encoder),
            test=corpus.test_name,
            not_searched=not_searched,
        ),
        row_numbers=pd.concat([corpus.train, corpus.test]).index.to_numpy(),
        text_column=corpus.columns.text,
        label_column=corpus.columns.label,
        bands=bands,
        backbone=Backbone.of(
            checkpoint.config, checkpoint.weights, tokens.vocabulary, settings, rows.label[training]
        ),
        feeder=Feeder(tokens),
        checkpoint=checkpoint,
    )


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


def _describe(corpus: Corpus, protocol: Protocol, not_searched: list[str]) -> Iterator[str]:
    label, rows = corpus.train["label"].to_numpy(), protocol.rows
    title = f"{corpus.name} (synthetic data)" if corpus.synthetic else corpus.name
    sizes = corpus.train["language"].value_counts().head(12)
    languages = ", ".join(f"{name} {count:,}" for name, count in sizes.items())
    yield f"{title}: {len(label):,} texts, {corpus.kind.describe(label)}. {languages}."
    if corpus.test is None:
        count = len(protocol.test)
        yield f"With no --test file, {count:,} texts (20%) are set aside as the test set."
    else:
        line = f"Test set: {len(protocol.test):,} texts ({corpus.test_name})."
        if repeats := len(label) - len(protocol.training):
            line += f" {repeats} training rows (nearly) repeat one, and are left out."
        yield line
    if copies := len(label) - rows.count_distinct(np.arange(len(label))):
        yield f"{copies:,} texts (nearly) repeat another, and stay on its side of every split."
    if translations := rows.is_translation.sum():
        targets = ", ".join(rows.languages(rows.is_translation))
        yield f"{translations:,} translations, into {targets}."
    else:
        yield "No translations, so nothing is augmented: see python -m trainables.translate."
    if not_searched:
        yield f"Left out of the search, because they would do nothing: {', '.join(not_searched)}."
