"""Score new rows with a model that a study exported. It starts no Ray."""

import argparse
import os
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from trainables.core.commands import short_errors
from trainables.core.names import split_names
from trainables.errors import StudyError


def main() -> None:
    command = argparse.ArgumentParser("python -m trainables.predict", description=__doc__)
    add = command.add_argument
    add("model", type=Path, help="a study's folder, or the folder model in it")
    add("input", type=Path, help="a CSV, TSV, xlsx or Parquet file with the model's input columns")
    add(
        "--support", type=Path, metavar="FILE", help="a few labelled rows of each user, to adapt to"
    )
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help="CSV of row (from 0) and prediction (default: print)",
    )
    add(
        "--method",
        type=split_names,
        action="extend",
        default=[],
        metavar="MODULE:CLASS,...",
        help="your own methods in the model, which it may then import",
    )
    options = command.parse_args()

    from trainables.core.files import replacing  # not before --help has answered
    from trainables.models import load_model
    from trainables.tables.reading import read_chunks
    from trainables.tables.spreadsheets import safe_for_spreadsheets

    warnings.formatwarning = lambda message, *where, **line: f"{message}\n"
    with short_errors(), ExitStack() as stack:
        sources = [path.resolve() for path in (options.input, options.support) if path]
        if options.out and options.out.resolve() in sources:
            raise StudyError(f"--out {options.out} would overwrite an input")
        out: TextIO
        if options.out:
            out = stack.enter_context(
                stack.enter_context(replacing(options.out)).open("w", encoding="utf-8", newline="")
            )
        else:
            out = stack.enter_context(_private_output())
        model, row = load_model(options.model, options.method), 0
        notes: list[str] = []
        chunks = read_chunks(options.input, model.columns, notes)
        for predictions in model.predict(chunks, options.input, options.support):
            table = safe_for_spreadsheets(predictions).set_axis(range(row, row + len(predictions)))
            table.to_csv(out, header=not row, index_label="row", float_format="%.9g")
            row += len(predictions)
        for note in notes:
            print(note, file=sys.stderr)


def _private_output() -> TextIO:
    """Keep standard output to ourselves. What a method prints, even from C, goes to the errors."""
    ours = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="")
    os.dup2(2, 1)
    return ours


if __name__ == "__main__":
    main()
