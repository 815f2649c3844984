"""Fill a translation table with a local Hugging Face model. Run it again to resume."""

import argparse
from pathlib import Path

from trainables.errors import resumable, short_errors
from trainables.request import names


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
    add("--to", type=names, metavar="A,B", help="target languages (default: MINT's ten)")
    add("--from", dest="sources", type=names, metavar="A,B", help="only texts in these languages")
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
        from trainables.intimacy.translation import fill_table  # not before --help has answered

        print(fill_table(**vars(options)))


if __name__ == "__main__":
    main()
