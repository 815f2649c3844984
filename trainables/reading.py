"""Read a user's table, as people really save them. Every cell stays text until it is asked for."""

import csv
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import TextIO

import clevercsv
import numpy as np
import pandas as pd
import pyarrow.parquet
import webencodings

from trainables.errors import StudyError

LARGEST_FILE, MOST_ROWS, MOST_CELLS = 2**30, 1_000_000, 100_000_000
CHUNK_ROWS = 8192
TITLE_ROWS = 20  # the header is looked for this far down
SEPARATORS, SAMPLE = [",", ";", "\t", "|"], 20_000  # characters that the separator is judged by
MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?", "."]


def key(name: object) -> str:
    """Column names match in any letter case, and with spaces or underscores between words."""
    return "_".join(str(name).casefold().split())


def read_table(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    """Columns are named by `key`, and the index counts rows from 1, after the header."""
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        raise StudyError(f"{path} is over the limit of {LARGEST_FILE / 2**30:.0f} GiB")
    chunks = []
    for chunk in read_chunks(path, needed):
        chunks.append(chunk)
        if chunk.index[-1] > MOST_ROWS or chunk.index[-1] * chunk.shape[1] > MOST_CELLS:
            raise StudyError(
                f"{path} is over the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells"
            )
    return pd.concat(chunks)


def read_chunks(path: Path, needed: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Like `read_table`, a piece at a time and with no limit."""
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    try:
        yield from _under_header(_cells(path), needed, path)
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not Unicode text: save it as CSV UTF-8, or as xlsx") from None
    except (ValueError, zipfile.BadZipFile) as error:
        raise StudyError(f"{path} cannot be read as a table: {error}") from None


def frame_chunks(frame: pd.DataFrame, needed: Sequence[str], name: Path) -> Iterator[pd.DataFrame]:
    """A DataFrame, as if it had been read from the file `name`."""
    return _under_header(
        [pd.DataFrame([frame.columns]), frame.astype("str").fillna("")], needed, name
    )


def _under_header(
    chunks: Iterable[pd.DataFrame], needed: Sequence[str], path: Path
) -> Iterator[pd.DataFrame]:
    """The header is the first row that names `needed`. Empty rows and unnamed columns go."""
    header, count = None, 0
    for chunk in chunks:
        chunk = chunk.set_axis(range(chunk.shape[1]), axis=1).reset_index(drop=True)
        chunk = chunk.reindex(columns=range(max(chunk.shape[1], len(header or "-"))))
        cells = chunk.astype("str").fillna("").apply(lambda column: column.str.strip())
        cells = cells[(cells != "").any(axis=1)]
        if header is None:
            at, header = _find_header(path, cells.head(TITLE_ROWS), needed)
            cells = cells.iloc[at + 1 :]
        named = [k for k, name in enumerate(header) if name]
        short = chunk.iloc[:, named[-1]].isna()[cells.index]
        for row in np.flatnonzero(short | (cells.iloc[:, named[-1] + 1 :] != "").any(axis=1))[:1]:
            raise StudyError(
                f"{path}, row {count + row + 1} after the header, has "
                f"{'fewer' if short.iloc[row] else 'more'} cells than the header: check its "
                "separators and quotes"
            )
        table = cells.iloc[:, named].set_axis([header[k] for k in named], axis=1)
        if len(table):
            yield table.set_axis(range(count + 1, (count := count + len(table)) + 1))
    if not count:
        raise StudyError(f"{path} has no rows")


def _cells(path: Path) -> Iterator[pd.DataFrame]:
    """Every row, the header included."""
    if path.suffix.lower() == ".xlsx":
        yield pd.read_excel(path, header=None, dtype=str, keep_default_na=False).fillna("")
    elif path.suffix.lower() == ".parquet":
        file = pyarrow.parquet.ParquetFile(path)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield pd.DataFrame([names])
        for batch in file.iter_batches(CHUNK_ROWS, columns=names):
            rows = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            yield rows.astype("str").fillna("")
    else:
        with _as_text(path) as file:
            sample = "".join(file.readlines(SAMPLE))
            dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
            file.seek(0)
            rows = csv.reader(
                file,
                delimiter=getattr(dialect, "delimiter", "") or ",",
                strict=True,
                skipinitialspace=True,
            )
            # A cell that a short row lacks is None, so that the row can be named.
            try:
                while chunk := list(islice(rows, CHUNK_ROWS)):
                    yield pd.DataFrame(dict(enumerate(zip_longest(*chunk))), dtype="str")
            except csv.Error:
                raise StudyError(
                    f"{path} has a quote left open or misplaced, on or before line {rows.line_num}"
                ) from None


def _as_text(path: Path) -> TextIO:
    """UTF-8, unless a byte order mark says otherwise. A guess could garble text silently."""
    with path.open("rb") as file:
        _, encoding = webencodings.decode(file.read(4), "utf-8")
    return path.open(encoding="utf-16" if "16" in encoding.name else "utf-8-sig")


def _find_header(path: Path, top: pd.DataFrame, needed: Sequence[str]) -> tuple[int, list[str]]:
    rows = [[key(cell) for cell in row] for row in top.to_numpy()]
    if not rows:
        raise StudyError(f"{path} has no rows")
    wanted = set(map(key, needed))
    at = max(range(len(rows)), key=lambda k: len(wanted.intersection(rows[k])))
    header = rows[at]
    if missing := [name for name in needed if key(name) not in header]:
        found = ", ".join([name[:30] for name in header if name][:12])
        more = f" (and {len(missing) - 1} more)" * (len(missing) > 1)
        raise StudyError(f"{path} has no column {missing[0]}{more}. Its header reads: {found}")
    if repeated := [name for name in pd.Index(header)[pd.Index(header).duplicated()] if name]:
        raise StudyError(f"{path} has two columns named {repeated[0]}")
    return at, header


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.casefold().isin(MISSING)


def as_numbers(cells: pd.Series, path: Path) -> pd.Series:
    """NaN where a cell is missing or is no number. A column may use decimal commas."""
    commas = cells[cells.str.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?")]
    if len(commas):
        if (
            commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
            or cells.str.contains(r"\d\.\d").any()
        ):
            raise refusal(
                path,
                commas,
                "its comma may mark decimals or thousands; save plain numbers, as 1234.5",
            )
        cells = cells.str.replace(",", ".")
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def numbers(cells: pd.Series, path: Path, required: bool = False) -> pd.Series:
    """Like `as_numbers`, refusing a cell that is no number and, if `required`, a missing one."""
    values = as_numbers(cells, path)
    gaps = cells[values.isna()]
    if len(wrong := gaps if required else gaps[~is_missing(gaps)]):
        raise refusal(path, wrong, "a number is needed")
    return values


def filled(cells: pd.Series, path: Path) -> pd.Series:
    if len(empty := cells[cells == ""]):
        raise refusal(path, empty, "it cannot be left empty")
    return cells


def refusal(path: Path, cells: pd.Series, cause: str) -> StudyError:
    """About the first of `cells`."""
    value = repr(cells.iloc[0][:40]) if cells.iloc[0] else "empty"
    return StudyError(
        f"{path}, row {cells.index[0]} after the header, column {cells.name} is {value}: {cause}"
    )
