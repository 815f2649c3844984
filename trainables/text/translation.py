"""Translate a corpus once, into a table that trials only sample from."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pycountry
import torch
from rich.console import Console
from rich.progress import track

from trainables.core.files import replacing
from trainables.core.hardware import best_device, has_bf16
from trainables.core.names import check_names
from trainables.encoders.pretrained import loading
from trainables.errors import StudyError
from trainables.tables.cells import filled
from trainables.tables.reading import key, read_table
from trainables.tables.spreadsheets import safe_for_spreadsheets, undo_spreadsheet_guard
from trainables.text.cleaning import clean
from trainables.text.corpus import TRANSLATION_COLUMNS, read_translations

T5_PROMPT = "translate {source} to {target}: {text}"
BATCH, LONGEST = 32, 128
SAVE_EVERY = 30  # seconds


class Translator:
    """A translator's model has language tokens, as M2M100 has, or else takes a prompt."""

    def __init__(self, name: str, prompt: str | None) -> None:
        self._device = best_device()
        dtype = torch.bfloat16 if has_bf16(self._device) else torch.float32
        with loading(name) as transformers:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=dtype)
        self._model.to(self._device)
        self._prompt = prompt or (T5_PROMPT if "t5" in self._model.config.model_type else None)
        if not (self._prompt or hasattr(self._tokenizer, "get_lang_id")):
            raise StudyError(
                f"{name} has no M2M100 language tokens: say what to ask it with --prompt"
            )
        if self._prompt and "{text}" not in self._prompt:
            raise StudyError("--prompt needs {text} in it")

    def code(self, language: str) -> str:
        """Return the model's word for a language."""
        if self._prompt:
            return language
        entry = pycountry.languages.get(name=language) or pycountry.languages.get(alpha_2=language)
        code = getattr(entry, "alpha_2", language.lower())
        if code not in self._tokenizer.lang_code_to_id:
            raise StudyError(
                f"the model does not know the language {language}: try its two-letter code"
            )
        return str(code)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        options = {}
        if self._prompt:
            prompt = self._prompt.replace("{source}", source).replace("{target}", target)
            texts = [prompt.replace("{text}", text) for text in texts]
        else:
            self._tokenizer.src_lang = self.code(source)
            options["forced_bos_token_id"] = self._tokenizer.get_lang_id(self.code(target))
        batch = self._tokenizer(
            texts, padding=True, truncation=True, max_length=LONGEST, return_tensors="pt"
        )
        # A model that loops must not hold up the rest.
        longest = 2 * batch["input_ids"].shape[1] + 10
        tokens = self._model.generate(
            **batch.to(self._device), max_length=longest, num_beams=1, do_sample=False, **options
        )
        return list(
            self._tokenizer.batch_decode(tokens[:, 1 + len(options) :], skip_special_tokens=True)
        )


def fill_table(
    data: Path,
    model: str,
    to: Sequence[str],
    sources: Sequence[str] | None = None,
    prompt: str | None = None,
    text: str = "text",
    language: str = "language",
    out: Path | None = None,
) -> str:
    """Add what the table lacks, and say what was done."""
    out = out or data.with_name("translations.csv")
    if out.suffix.lower() != ".csv":
        raise StudyError(f"--out must be a .csv file, not {out}")
    notes: list[str] = []
    table = read_table(data, [text, language], notes)
    wanted = pd.DataFrame(
        {
            "text": table[key(text)].map(clean),
            "source": filled(table[key(language)], data).str.title(),
        }
    ).drop_duplicates("text")
    if sources:
        check_names(map(str.title, sources), set(wanted["source"]), "source language")
        wanted = wanted[wanted["source"].isin(map(str.title, sources))]
    targets = pd.Series(to, name="target_language").str.title().drop_duplicates()
    wanted = wanted.merge(targets, how="cross").query("source != target_language and text != ''")
    parts = []
    if out.exists():
        parts.append(read_table(out, TRANSLATION_COLUMNS, notes).map(undo_spreadsheet_guard))
        wanted = wanted.merge(read_translations(out), how="left").query("translation.isna()")
    for note in notes:
        print(note, file=sys.stderr)
    if wanted.empty:
        return f"{out} already has every translation."

    translator = Translator(model, prompt)
    for name in {*wanted["source"], *wanted["target_language"]}:
        translator.code(name)  # refuse an unknown one before any work
    by_pair = wanted.sort_values("text", key=lambda t: t.str.len()).groupby(
        ["target_language", "source"]
    )
    batches = [rows[at : at + BATCH] for _, rows in by_pair for at in range(0, len(rows), BATCH)]

    def save() -> None:
        if parts:
            with replacing(out) as partial:
                safe_for_spreadsheets(pd.concat(parts)).to_csv(partial, index=False)

    saved = time.monotonic()
    try:
        for rows in track(
            batches, f"Translating {len(wanted):,} texts", console=Console(stderr=True)
        ):
            translated = translator(
                list(rows["text"]), rows["source"].iloc[0], rows["target_language"].iloc[0]
            )
            # Where the model says nothing, the text itself marks the row as done. It is never used.
            translated = [
                new.strip() or old for new, old in zip(translated, rows["text"], strict=True)
            ]
            parts.append(rows.assign(translation=translated)[TRANSLATION_COLUMNS])
            if time.monotonic() - saved > SAVE_EVERY:
                save()
                saved = time.monotonic()
    finally:
        save()
    return f"Added {len(wanted):,} translations to {out}."
