import json

import pandas as pd
import pytest
import sentencepiece
import transformers

from trainables.datasets.mint.published import LANGUAGES
from trainables.errors import StudyError
from trainables.text import translation
from trainables.text.corpus import read_translations

TEXTS = pd.DataFrame(
    {
        "text": ["@user hello &amp; bye", "=1+1", "NA", "hola", "hola"],
        "language": [*["English"] * 3, "spanish", "Spanish"],
    }
)


@pytest.fixture(scope="module")
def tiny_m2m100(tmp_path_factory):
    folder = tmp_path_factory.mktemp("m2m100")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS["text"]),
        model_prefix=folder / "sp",
        model_type="char",
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "sp.model"))
    words = ["<s>", "<pad>", "</s>", "<unk>", *map(pieces.id_to_piece, range(3, len(pieces)))]
    (folder / "vocab.json").write_text(json.dumps({word: k for k, word in enumerate(words)}))
    transformers.M2M100Tokenizer(
        str(folder / "vocab.json"), str(folder / "sp.model")
    ).save_pretrained(folder)
    sides = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    sizes = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sides.items()
    }
    transformers.set_seed(0)
    config = transformers.M2M100Config(vocab_size=len(words) + 108, d_model=8, **sizes)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def test_language_tokens_steer_an_m2m100_model(tiny_m2m100):
    translator, seen = translation.Translator(tiny_m2m100, None), {}
    generate, tokenizer = translator._model.generate, translator._tokenizer

    def spy(**options):
        seen.update(source=options["input_ids"][0, 0], out=generate(**options))
        return seen["out"]

    translator._model.generate = spy
    translator(["hola"], "Spanish", "Korean")
    assert (seen["source"], seen["out"][0, 1]) == (
        tokenizer.get_lang_id("es"),
        tokenizer.get_lang_id("ko"),
    )
    assert [translator.code(name) for name in LANGUAGES] == [
        "ar",
        "zh",
        "nl",
        "en",
        "fr",
        "hi",
        "it",
        "ko",
        "pt",
        "es",
    ]
    with pytest.raises(StudyError, match="does not know the language Elvish"):
        translator.code("Elvish")


def test_an_interrupted_table_resumes_and_holds_no_formula(tmp_path, tiny_m2m100, monkeypatch):
    TEXTS.to_csv(tmp_path / "train.csv", index=False)
    translate, calls = translation.Translator.__call__, []

    def interrupted_once(self, texts, source, target):
        calls.append(len(texts))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return translate(self, texts, source, target)

    monkeypatch.setattr(translation.Translator, "__call__", interrupted_once)
    arguments = tmp_path / "train.csv", tiny_m2m100, ["english", "French"]
    with pytest.raises(KeyboardInterrupt):
        translation.fill_table(*arguments)
    assert translation.fill_table(*arguments).startswith("Added 4 translations")
    assert "already has every" in translation.fill_table(*arguments)
    table = read_translations(tmp_path / "translations.csv")
    assert sorted(table["text"]) == ["=1+1", "@user hello & bye", "NA", "hola", "hola"]
    raw = pd.read_csv(tmp_path / "translations.csv", keep_default_na=False)
    assert not raw["text"].str.match("[=@]").any()


def test_t5_small_translates_english_to_french(tmp_path, real_data):
    (tmp_path / "t.csv").write_text("text,language\nThe house is small.,English\n")
    translation.fill_table(tmp_path / "t.csv", "google-t5/t5-small", ["French"])
    assert "maison" in read_translations(tmp_path / "translations.csv")["translation"][0]
