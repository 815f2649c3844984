"""Tell whether a study's texts are English, which has better encoders than other languages."""

import py3langid

from trainables.text.corpus import Corpus

SAMPLE = 1000  # texts
LEAST_SHARE = 0.94  # by length, since a short English text is often taken for another language


def is_english(corpus: Corpus) -> bool:
    """Any second language that the user names, or translates into, makes it multilingual."""
    named = set(corpus.train["language"])
    if corpus.test is not None:
        named |= set(corpus.test["language"])
    if len(named) > 1 or set(corpus.translations["target_language"]) - {"English"}:
        return False
    texts = sorted(text.encode() for text in corpus.train["text"])
    sample = texts[:: -(-len(texts) // SAMPLE)]
    english = [text for text in sample if py3langid.classify(text)[0] == "en"]
    return sum(map(len, english)) >= LEAST_SHARE * sum(map(len, sample))
