"""Where MINT's files are."""

from pathlib import Path

from trainables.errors import StudyError


def find_mint(data: Path | None) -> Path:
    """Find the training file: `data` itself, or train.csv in it or in its folder mint."""
    if data is None:
        raise StudyError(
            "MINT cannot be downloaded for you. Get train.csv from "
            "https://sites.google.com/umich.edu/semeval-2023-tweet-intimacy and name it in --data."
        )
    for path in (data, data / "mint" / "train.csv", data / "train.csv"):
        if path.is_file():
            return path
    raise StudyError(f"{data} is no file, and holds neither train.csv nor mint/train.csv")
