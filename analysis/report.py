"""Write report.html, and each table and figure as files, from the studies in MLflow."""

import argparse
from pathlib import Path

from trainables.core.commands import short_errors
from trainables.tracking.uris import resolve_uri


def main() -> None:
    command = argparse.ArgumentParser("python -m analysis.report", description=__doc__)
    add = command.add_argument
    add(
        "--tracking-uri",
        metavar="URI",
        help="default: MLFLOW_TRACKING_URI, else sqlite:///mlflow.db",
    )
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    add("--dataset", help="only this data set's studies")
    add("--run", action="append", default=[], metavar="ID", help="only this study; may be repeated")
    options = command.parse_args()

    from analysis.page import write_report  # not before --help has answered

    with short_errors():
        print(
            write_report(
                resolve_uri(options.tracking_uri), options.out, options.run, options.dataset
            )
        )


if __name__ == "__main__":
    main()
