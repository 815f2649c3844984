import numpy as np

from trainables.people.data import embeddings


def test_embeddings_ignore_padding_and_are_cached_by_content_and_layer(tiny_encoder, monkeypatch):
    texts = ["sign1 sign2 en9 en10", "", "sign3", "sign3"]
    together = embeddings.cached_embeddings(texts, tiny_encoder, None)
    embed = embeddings.Embedder(tiny_encoder, None)
    np.testing.assert_allclose(together, np.vstack([embed([text]) for text in texts]), atol=0.03)
    monkeypatch.setattr(embeddings, "Embedder", lambda *_: lambda texts: np.zeros((len(texts), 1)))
    np.testing.assert_array_equal(embeddings.cached_embeddings(texts, tiny_encoder, None), together)
    assert not embeddings.cached_embeddings(texts[1:], tiny_encoder, None).any()
    assert not embeddings.cached_embeddings(texts, tiny_encoder, 1).any()
