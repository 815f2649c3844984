"""A table with categories, dates and items, as its people, rows, items and categories grow."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.inputs import Options
from benchmarks.measure import Measured, Row, command, scratch_folder
from examples.make_meals import meals

ROLES = "--user", "person", "--label", "rating", "--order", "time", "--item", "dish"
SHORT = "--trials", "2", "--set", "folds=2"
# people, rows each, items, values of a category; and what is set
CASES = (
    ((250, 24, 1500, 10), "support=first"),
    ((2500, 24, 15_000, 100), "support=first"),
    ((250, 240, 15_000, 1000), "support=first"),
    ((250, 24, 1500, 10), "label=classes"),
    ((25, 240, 1500, 10), "support=rolling"),
    ((25, 2400, 15_000, 100), "support=rolling"),
)


def run(options: Options) -> Iterator[Row]:
    for shape, setting in CASES:
        name = "{:,} people × {:,} rows, {:,} items, {:,} places, {}".format(*shape, setting)
        with scratch_folder() as folder:
            table = meals(*shape)
            table.to_csv(folder / "t.csv", index=False)
            table.groupby("person").head(10).to_csv(folder / "support.csv", index=False)
            study = "trainables.study", "--dataset", "t.csv", "--out", "s", "--set", setting
            yield Row(f"{name}: the study", "s", command(folder, *study, *ROLES, *SHORT)[0])
            predict = "trainables.predict", "s", "t.csv", "--support", "support.csv"
            yield Row(f"{name}: every row, by command", "s", command(folder, *predict)[0])
            for line in command(folder, "benchmarks.ratings")[1].splitlines():
                work, seconds = line.split("\t")
                yield Row(f"{name}: {work}", "s", Measured(float(seconds)))


def _predict_in_python() -> None:
    """The model is loaded already, as a server's is."""
    import mlflow

    model, table = mlflow.pyfunc.load_model(str(Path("s", "model"))), pd.read_csv("t.csv")
    for work, rows in ("every row", table), ("one row", table[:1]):
        start = time.perf_counter()
        model.predict(rows)
        print(f"{work}, through MLflow\t{time.perf_counter() - start}")


if __name__ == "__main__":
    _predict_in_python()
