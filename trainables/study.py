"""Tune and compare models, with a held-out score for each. Run it again to resume."""

import argparse
import gc
import time
from typing import Any

from trainables.core.commands import short_errors
from trainables.core.interrupts import resumable
from trainables.core.names import split_names
from trainables.core.request import Request
from trainables.datasets.catalogue import BUILT_IN, find_dataset


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def parser() -> argparse.ArgumentParser:
    command = argparse.ArgumentParser(
        "python -m trainables.study", description=__doc__, argument_default=argparse.SUPPRESS
    )
    add = command.add_argument
    listed: dict[str, Any] = {"type": split_names, "action": "extend"}
    add("--dataset", required=True, help=f"{', '.join(BUILT_IN)} or a file")
    add("--data", metavar="PATH", help="the corpus's zip or folder, or a folder that holds it")
    add("--method", dest="methods", metavar="A,B", **listed, help="or all (default: the space's)")
    add("--space", help="paper, tuned, extended or a YAML file (default: by data set)")
    add(
        "--set",
        dest="overrides",
        metavar="NAME=VALUE",
        type=assignment,
        action="append",
        help="fix a hyperparameter (METHOD.NAME in one method) or a setting; may be repeated",
    )
    add(
        "--ablate",
        metavar="A,B",
        **listed,
        help="also run variants: modalities, support, support-size, adaptation, additions or all",
    )
    add("--metric", metavar="NAME", help="to search for and report (default: by the label's kind)")
    add("--trials", type=int, metavar="N", help="in each search; a larger N extends a study")
    add(
        "--time",
        metavar="90s|10m|2h",
        help="for the whole command, which fits in what trials it can",
    )
    add("--seed", type=int, metavar="N", help="of the folds and everything else (default: 0)")
    add("--out", metavar="DIR", help="the study's folder (default: under studies/)")
    add(
        "--tracking-uri",
        metavar="URI",
        help="default: MLFLOW_TRACKING_URI, else sqlite:///mlflow.db",
    )
    add("--address", help="of a Ray cluster (default: RAY_ADDRESS, else a private local Ray)")
    add("--gpus-per-trial", type=float, metavar="FRACTION", help="default: by memory; 0 for CPUs")
    add(
        "--wait",
        type=float,
        metavar="SECONDS",
        help="with no worker, before giving up (default: 900)",
    )
    add(
        "--upload-rows",
        action="store_true",
        help="send the model to an MLflow server even if it holds training rows",
    )
    add("--test", metavar="FILE", help="a labelled table to score once, after everything is chosen")
    add("--unlabelled", metavar="FILE", help="in a text study, more texts, for a model to label")
    add = command.add_argument_group(
        "columns of your own CSV, TSV, xlsx or Parquet file"
    ).add_argument
    add("--label", metavar="COL", help="what to predict")
    add("--user", metavar="COL", help="who gave the label; without it, the study is of text alone")
    add("--text", metavar="COL,...", **listed, help="text to embed, or to fine-tune on")
    add("--order", metavar="COL", help="a number, a date or a time (default: a seeded shuffle)")
    add("--item", metavar="COL", help="the thing rated, when several rows are about the same one")
    add("--fold", metavar="COL", help="each user's or text's outer fold (default: drawn by --seed)")
    add("--ignore", metavar="COL,...", **listed, help="columns that are no features")
    add("--category", metavar="COL,...", **listed, help="columns whose numbers are only names")
    add("--keep", metavar="COL,...", **listed, help="columns to use as they are, past any check")
    add("--language", metavar="COL", help="in a text study, each text's language")
    return command


def main() -> None:
    started = time.monotonic()
    options = vars(parser().parse_args())
    options["overrides"] = dict(options.get("overrides", ()))
    with resumable("Finished trials"), short_errors():
        find_dataset(Request(**options))  # refuse a slip before the seconds that importing takes
        from trainables.run import run_study

        run_study(**options, started=started)
    gc.freeze()  # or Python spends seconds on leaving, to collect what the libraries imported


if __name__ == "__main__":
    main()
