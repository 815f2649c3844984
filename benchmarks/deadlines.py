"""What `--time` delivers on the public tables with no text: how long it took, and its score."""

import json
from collections.abc import Iterator

import pandas as pd

from benchmarks import public_tables
from benchmarks.inputs import Options
from benchmarks.measure import command, scratch_folder
from benchmarks.scores import read_problem, score, study_options

SECONDS = (90, 180)
WITH_TEXT = ("essays", "offensiveness")


def run(options: Options) -> Iterator[str]:
    for name in public_tables.AVERAGED:
        if name not in WITH_TEXT:
            for seconds in SECONDS:
                yield timed(options, name, seconds)


def timed(options: Options, name: str, seconds: int) -> str:
    problem = read_problem(options.data, name)
    with scratch_folder() as folder:
        problem.table.to_csv(folder / "t.csv", index=False)
        study = "trainables.study", *study_options(problem), f"--time={seconds}s"
        taken, _ = command(folder, *study)
        trials = json.loads((folder / "s" / "summary.json").read_bytes())["budget"]["trials"]
        predictions = pd.read_csv(folder / "s" / "predictions.csv")["prediction"].to_numpy()
    return (
        f"{name}, --time {seconds}s: {taken.value:.0f} s, {trials} trials a search, "
        f"r {score(problem, predictions)['r']:.3f}"
    )
