"""Our default text study beside a TF-IDF ridge and a stock fine-tune, on two public tables."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import Options
from benchmarks.measure import command, scratch_folder
from benchmarks.peers.texts import stock_fine_tune, tfidf_ridge
from trainables.errors import StudyError
from trainables.labels.intervals import pooled_gain, pooled_score
from trainables.labels.metrics import POOLED_R

TABLES = ("emobank", "empathy")
PEERS = {"TF-IDF ridge": tfidf_ridge, "stock fine-tune": stock_fine_tune}


def run(options: Options) -> Iterator[str]:
    for name in TABLES:
        table = read(options.data, name)
        held_out, seconds = run_ours(table)
        label, ours = held_out["label"].to_numpy(), held_out["prediction"].to_numpy()
        texts = label, np.arange(len(label))
        yield f"{name}, ours: r {pooled_score(POOLED_R, ours, *texts)}, {seconds:.0f} s"
        for peer, predict in PEERS.items():
            start, theirs = time.perf_counter(), pd.Series(np.nan, held_out.index)
            for rows in held_out.groupby("fold").groups.values():
                training = table.drop(rows)
                theirs[rows] = predict(training["text"], training["label"], table["text"][rows])
            seconds = time.perf_counter() - start
            score = pooled_score(POOLED_R, theirs.to_numpy(), *texts)
            gain = pooled_gain(POOLED_R, ours, theirs.to_numpy(), *texts)
            yield f"{name}, {peer}: r {score}, {seconds:.0f} s. Our gain: {gain}"


def read(data: Path | None, name: str) -> pd.DataFrame:
    if data is None or not (data / "texts" / f"{name}.csv").is_file():
        raise StudyError(f"this needs --data DIR, with DIR/texts/{name}.csv")
    return pd.read_csv(data / "texts" / f"{name}.csv", keep_default_na=False)


def run_ours(table: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Return the held-out rows, under the table's index and with their folds, and the seconds.

    A table with a column `split` is scored on its test rows. Any other is left to the default.
    """
    options = ["--dataset", "t.csv", "--text", "text", "--label", "label", "--out", "s"]
    training = scored = table
    with scratch_folder() as folder:
        if "split" in table:
            training, scored = table.query("split != 'test'"), table.query("split == 'test'")
            scored.to_csv(folder / "test.csv", index=False)
            options += ["--test", "test.csv"]
        training.to_csv(folder / "t.csv", index=False)
        taken, _ = command(folder, "trainables.study", *options)
        rows = pd.read_csv(folder / "s" / "predictions.csv")
    rows["fold"] = rows.get("fold", "test")
    return rows.set_axis(scored.index[rows["row"]]), taken.value
