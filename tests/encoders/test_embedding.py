import numpy as np
import pytest
import torch
import transformers
from tiny_encoders import JOINED, PADDED, save_encoder
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from trainables.encoders import cache, networks
from trainables.encoders.checkpoint import load_checkpoint
from trainables.encoders.embedding import MAX, MEAN, States, Wanted, embed
from trainables.encoders.tokens import tokenize
from trainables.errors import StudyError
from trainables.people.data.embeddings import Embedder

TEXTS = ["sign1 sign2 en9 en10", "", "sign3", "fr12 " * 90, "sign3", "ko10 sign0 " * 200]


def stock_states(name, texts, longest):
    """Return (layers, tokens, width) for each text, which the model sees by itself."""
    model = transformers.AutoModel.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for text in texts:
        ids = tokenizer(text, truncation=True, max_length=longest, return_tensors="pt").input_ids
        with torch.no_grad():
            out = model(ids, output_hidden_states=True)
        yield torch.cat([*out.hidden_states[:-1], out.last_hidden_state]).numpy()


def test_an_accent_is_one_token_whether_it_is_saved_with_its_letter_or_after_it():
    tokenizer = Tokenizer(WordLevel({"?": 0, "caf\u00e9": 1}, "?"))
    assert [list(ids) for ids in tokenize(tokenizer, ["caf\u00e9", "cafe\u0301"])] == [[1], [1]]


@pytest.mark.parametrize("model_type", JOINED + PADDED)
def test_every_architecture_gives_the_stock_models_states(tmp_path, monkeypatch, model_type):
    monkeypatch.setattr(networks, "has_bf16", lambda device: False)
    name = save_encoder(tmp_path, model_type)
    checkpoint = load_checkpoint(name, None, 300)
    assert networks.is_joined(checkpoint.config) is (model_type in JOINED)
    encoder = networks.new_encoder(checkpoint.config, networks.on_device(checkpoint.weights, "cpu"))
    ours = embed(encoder, tokenize(checkpoint.tokenizer, TEXTS), Wanted((1, 3), True, 2), "cpu")
    stock = list(stock_states(name, TEXTS, 300))
    close = {"atol": 0.01}  # the weights are in half precision
    np.testing.assert_allclose(ours.pooled[:, :, MEAN], [s[[1, 3]].mean(1) for s in stock], **close)
    np.testing.assert_allclose(ours.pooled[:, :, MAX], [s[[1, 3]].max(1) for s in stock], **close)
    np.testing.assert_allclose(ours.tokens, np.concatenate([s[2] for s in stock]), **close)


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-uncased",
        "distilbert/distilbert-base-uncased",
        "sentence-transformers/all-MiniLM-L6-v2",
    ],
)
def test_pretrained_encoders(real_data, name):
    """It downloads them, so it runs with the tests on real data."""
    texts = ["A quiet morning, and the kettle is on.", "No!", "Is the train late again?"]
    stock = np.array([own[4].mean(0) for own in stock_states(name, texts, 128)])
    assert np.abs(Embedder(name, 4)(texts) - stock).mean() < 0.02 * stock.std()


def test_a_model_that_is_no_encoder_is_refused(tmp_path):
    transformers.T5Config().save_pretrained(tmp_path)
    with pytest.raises(StudyError, match="t5 model, which is not a text encoder"):
        load_checkpoint(str(tmp_path), None, 128)


def test_a_tables_texts_are_cached_by_content_and_layer(tiny_encoder, monkeypatch):
    together = Embedder(tiny_encoder, None, cache=True)(TEXTS)
    alone = Embedder(tiny_encoder, None)
    np.testing.assert_allclose(together, np.vstack([alone([text]) for text in TEXTS]), atol=0.03)
    assert alone([]).shape == (0, 32)
    monkeypatch.delattr(Embedder, "_loaded")
    np.testing.assert_array_equal(Embedder(tiny_encoder, None, cache=True)(TEXTS), together)
    for layer, texts in (None, TEXTS[1:]), (1, TEXTS):
        with pytest.raises(AttributeError, match="_loaded"):
            Embedder(tiny_encoder, layer, cache=True)(texts)


def test_only_chunks_that_are_missing_or_torn_are_embedded_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINABLES_CACHE", str(tmp_path))
    texts, asked = [str(k) for k in range(3 * cache.CHUNK)], []

    def embedded(chunk):
        asked.append(chunk.start // cache.CHUNK)
        return States(np.array(texts[chunk], float), np.zeros((0, 1)))

    next(cache.cached("key", texts, embedded))  # and then it is interrupted
    assert cache.is_cached("key", texts).sum() == cache.CHUNK
    (first,) = tmp_path.glob("embeddings/*.pooled.npy")
    list(cache.cached("key", texts, embedded))
    first.write_bytes(first.read_bytes()[:500])
    pooled = np.concatenate([own.pooled for own in cache.cached("key", texts, embedded)])
    assert (asked, pooled.tolist()) == ([0, 1, 2, 0], list(range(len(texts))))
