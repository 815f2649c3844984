"""Fill a translation table with a local Hugging Face model. Run it again to resume."""

import argparse
from pathlib import Path

from trainables.core.commands import short_errors
from trainables.core.interrupts import resumable
from trainables.core.names import split_names
from trainables.datasets.mint.files import find_mint
from trainables.datasets.mint.published import LANGUAGES


def main() -> None:
    command = argparse.ArgumentParser("python -m trainables.translate", description=__doc__)
    add = command.add_argument
    add(
        "--data",
        type=Path,
        required=True,
        metavar="PATH",
        help="a table of texts, or MINT's folder",
    )
    add("--model", default="facebook/m2m100_418M", help="default: %(default)s")
    add("--to", type=split_names, metavar="A,B", help="target languages (default: MINT's ten)")
    add(
        "--from",
        dest="sources",
        type=split_names,
        metavar="A,B",
        help="only texts in these languages",
    )
    add(
        "--prompt",
        help="for a model that is told what to do (default for T5: "
        "'translate {source} to {target}: {text}')",
    )
    add("--text", default="text", metavar="COL", help="default: %(default)s")
    add("--language", default="language", metavar="COL", help="default: %(default)s")
    add("--out", type=Path, metavar="FILE", help="default: translations.csv beside the data")
    options = command.parse_args()
    with resumable("Finished translations"), short_errors():
        from trainables.text.translation import fill_table  # not before --help has answered

        options.data, options.to = find_mint(options.data), options.to or LANGUAGES
        print(fill_table(**vars(options)))


if __name__ == "__main__":
    main()
