"""The other things that users run, each from start to exit, on a small and a large input."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import Options, embedded
from benchmarks.measure import Row, command, scratch_folder
from trainables.core.names import counted
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.datasets.demo_texts import demo_texts

WORDS = "we you they often never like miss need see the my a good old new friend house song day"
TRANSLATOR = "google-t5/t5-small"


def run(options: Options) -> Iterator[Row]:
    with scratch_folder() as folder:
        yield _timed(folder, "trainables.study --help", "trainables.study", "--help")
        many = demo_texts()[0].sample(100_000, replace=True, random_state=0)
        yield from _demo(folder, "demo", demo_dialogues(100, 1000).corpus.inputs)
        yield from _demo(folder, "demo-text", many)
        yield from _pretrained(folder)


def _timed(folder: Path, work: str, *arguments: object) -> Row:
    return Row(work, "s", command(folder, *arguments)[0])


def _demo(folder: Path, dataset: str, inputs: pd.DataFrame) -> Iterator[Row]:
    study = "trainables.study", "--dataset", dataset, "--out", dataset
    yield _timed(folder, f"--dataset {dataset}", *study)
    yield _timed(folder, "The same again, with nothing left to train", *study)
    yield _timed(folder, "Its report", "analysis.report", "--dataset", dataset)
    for rows in (1, len(inputs)):
        inputs[:rows].to_csv(folder / "new.csv", index=False)
        work = f"Its model's predictions, {counted(rows, 'row', 'rows')}"
        yield _timed(folder, work, "trainables.predict", dataset, "new.csv")


def _pretrained(folder: Path) -> Iterator[Row]:
    """These download their models, the first time that they run."""
    rng = np.random.default_rng(0)
    for count, words in ((2000, 10), (200, 120)):
        texts = [" ".join(rng.choice(WORDS.split(), words)) for _ in range(count)]
        table = pd.DataFrame({"text": texts, "language": "English"})
        table.to_csv(folder / "texts.csv", index=False)
        yield _timed(folder, f"Embedding {count:,} texts of {words} words", "benchmarks.commands")
        yield _timed(folder, "The same, from the cache", "benchmarks.commands")
        table[: count // 5].to_csv(folder / "texts.csv", index=False)
        translate = "--data", "texts.csv", "--model", TRANSLATOR, "--to", "French"
        work = f"Translating {count // 5:,} texts of {words} words with {TRANSLATOR}"
        yield _timed(folder, work, "trainables.translate", *translate, "--out", f"{words}.csv")


if __name__ == "__main__":
    embedded(pd.read_csv("texts.csv")["text"].tolist())
