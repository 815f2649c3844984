import pandas as pd
import pytest
from small_texts import TRANSLATIONS, corpus

from trainables.encoders.pretrained import MINILM, MPNET, ROBERTA_LARGE, XLMR_LARGE
from trainables.text.defaults import Machine, settled
from trainables.text.setup import text_space

SIZES = {XLMR_LARGE: (24, 1024), MPNET: (12, 768), MINILM: (12, 384), "mine": (6, 256)}
SIZES[ROBERTA_LARGE] = SIZES[XLMR_LARGE]
ENGLISH = "We waited for an hour, but the soup was worth it, and I would gladly come back."
GERMAN = "Wir haben eine Stunde gewartet, aber die Suppe war gut, und ich komme gern wieder."
LAPTOP, OLD_LAPTOP = Machine(False, True, 2), Machine(False, False, 2)


def settings(count, machine=LAPTOP, space="cpu", wants_tuning=False, texts=None, **overrides):
    values = text_space(space, overrides=overrides).settings
    return settled(values, texts or corpus_of([GERMAN] * count), machine, wants_tuning, config)


def config(name):
    return dict(zip(("num_hidden_layers", "hidden_size"), SIZES[name], strict=True))


def corpus_of(texts, language="Unspecified", translations=TRANSLATIONS[:0]):
    return corpus(translations, None, pd.DataFrame({"text": texts, "language": language}))


@pytest.mark.parametrize(
    ("count", "machine", "expected"),
    [
        (500, LAPTOP, (MPNET, None, 5, 0)),
        (2000, LAPTOP, (XLMR_LARGE, MPNET, 5, 0)),
        (9000, LAPTOP, (XLMR_LARGE, MPNET, 1, 4)),
        (9000, OLD_LAPTOP, (XLMR_LARGE, MPNET, 1, 1)),
        (20_000, OLD_LAPTOP, (MPNET, None, 1, 0)),
        (200_000, LAPTOP, (MINILM, None, 1, 1)),
    ],
)
def test_the_default_follows_the_machine_and_the_table(count, machine, expected):
    own = settings(count, machine)
    assert (own.encoder, own.second_encoder, own.folds, own.fine_tunes) == expected


def test_a_gpu_gets_the_largest_encoders_whole():
    own = settings(200_000, Machine(True, False, 2), "gpu")
    assert (own.encoder, own.layers, own.frozen) == (XLMR_LARGE, None, 0)


def test_what_the_user_gives_stands_and_downloads_no_other_encoder():
    own = settings(500, encoder="mine", folds=1, wants_tuning=True)
    assert (own.second_encoder, own.layers, own.frozen) == (None, 6, 2)
    assert (own.folds, own.fine_tunes) == (1, 1)


@pytest.mark.parametrize(
    ("texts", "overrides", "expected"),
    [
        (corpus_of([ENGLISH] * 1900 + ["ok", ":)"] * 100), {}, ROBERTA_LARGE),
        (corpus_of(([ENGLISH] * 9 + [GERMAN]) * 200), {}, XLMR_LARGE),
        (corpus_of([ENGLISH] * 2000, ["English"] * 1999 + ["Dutch"]), {}, XLMR_LARGE),
        (corpus_of([ENGLISH] * 2000, translations=TRANSLATIONS), {}, XLMR_LARGE),
        (corpus_of([ENGLISH] * 2000), {"new_languages": 0.2}, XLMR_LARGE),
    ],
)
def test_english_texts_alone_get_an_english_encoder(texts, overrides, expected):
    own = settings(0, texts=texts, **overrides)
    assert (own.encoder, own.second_encoder) == (expected, MPNET)
