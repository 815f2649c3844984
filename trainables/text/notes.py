"""What a text study understood of the data, for the user to read before it trains."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.filesize import decimal

from trainables.core.names import counted
from trainables.core.summary import used_test_texts
from trainables.text.backbone import Backbone
from trainables.text.corpus import ONE_LANGUAGE, Corpus
from trainables.text.methods import FINE_TUNE, HEAD
from trainables.text.protocol import FINAL, Protocol


def describe(
    corpus: Corpus,
    protocol: Protocol,
    backbones: Sequence[Backbone],
    methods: Sequence[str],
    not_searched: Sequence[str],
    unlabelled_test_texts: int,
) -> Iterator[str]:
    rows, own = protocol.rows, np.arange(len(corpus.train))
    title = f"{corpus.name} (synthetic data)" if corpus.synthetic else corpus.name
    sizes = corpus.train["language"].value_counts().head(12).drop(ONE_LANGUAGE, errors="ignore")
    languages = ", ".join(f"{name} {count:,}" for name, count in sizes.items())
    line = f"{title}: {len(own):,} texts, {corpus.kind.describe(rows.label[own])}."
    yield f"{line} {languages}." if languages else line
    yield _on_the_test(corpus, protocol)
    if copies := len(own) - rows.count_distinct(own):
        repeat = counted(copies, "text (nearly) repeats", "texts (nearly) repeat")
        yield f"{repeat} another. No split parts them."
    if item := corpus.columns.item:
        yield f"The texts of each {item} ({corpus.train['item'].nunique():,}) stay together too."
    if translations := rows.is_translation.sum():
        targets = ", ".join(rows.languages(rows.is_translation))
        yield f"{translations:,} translations, into {targets}."
    else:
        yield "No translations, so nothing is augmented: see python -m trainables.translate."
    if (translations and not_searched) or "gamma" in not_searched:
        yield f"Left out of the search, because they would do nothing: {', '.join(not_searched)}."
    if corpus.unlabelled:
        yield f"Up to {len(protocol.unlabelled):,} unlabelled texts get the best head's labels."
    if unlabelled_test_texts:
        yield used_test_texts(unlabelled_test_texts)
    yield from _on_the_methods(protocol, backbones, methods)


def _on_the_test(corpus: Corpus, protocol: Protocol) -> str:
    count = len(protocol.folds[FINAL])
    if not count:
        by = f"the column {corpus.columns.fold}" if corpus.columns.fold else "--seed"
        return f"Every text is held out once, in {len(protocol.scored_folds)} folds dealt by {by}."
    if corpus.test is None:
        return f"With no --test file, {count:,} texts (20%) are set aside as the test set."
    line = f"Test set: {count:,} texts ({corpus.test_name})."
    if repeats := len(corpus.train) - len(protocol.training):
        or_item = f" or share its {corpus.columns.item}" if corpus.columns.item else ""
        line += f" {repeats:,} training rows (nearly) repeat one{or_item}, and are left out."
    return line


def _on_the_methods(
    protocol: Protocol, backbones: Sequence[Backbone], methods: Sequence[str]
) -> Iterator[str]:
    settings = protocol.settings
    names = " and ".join(filter(None, (settings.encoder, settings.second_encoder)))
    hint = f" To train the upper layers too, add --method {FINE_TUNE}."
    yield f"Methods: {', '.join(methods)}, on {names}.{hint if list(methods) == [HEAD] else ''}"
    if HEAD in methods:
        size = sum(own.cache_bytes() for own in backbones)
        yield f"The texts are first embedded, once, into a cache of {decimal(size)}."
        yield "The model will hold the training texts' embeddings, since a head needs them."
