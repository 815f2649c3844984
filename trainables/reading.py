"""Read a user's table, as people really save them. Every cell stays text until it is asked for."""

import csv
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import clevercsv
import numpy as np
import pandas as pd
import pyarrow.parquet
import webencodings

from trainables.cells import end_to_end, laid_out
from trainables.errors import StudyError

LARGEST_FILE, MOST_ROWS, MOST_CELLS = 2**30, 1_000_000, 100_000_000
CHUNK_ROWS, CHUNK_CELLS = 8192, 8_000_000  # read at a time
TITLE_ROWS = 20  # the header is looked for this far down
SEPARATORS, SAMPLE = [",", ";", "\t", "|"], 20_000  # characters that the separator is judged by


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
        yield from _under_header(_grids(path), needed, path)
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not Unicode text: save it as CSV UTF-8, or as xlsx") from None
    except (ValueError, zipfile.BadZipFile, clevercsv.Error) as error:
        raise StudyError(f"{path} cannot be read as a table: {error}") from None


def frame_chunks(frame: pd.DataFrame, needed: Sequence[str], name: Path) -> Iterator[pd.DataFrame]:
    """A DataFrame, as if it had been read from the file `name`."""
    return _under_header([_Grid.of_rows([list(frame)]), _Grid.of_frame(frame)], needed, name)


@dataclass(frozen=True)
class _Grid:
    """Some rows of a file. One long column is far quicker to work on than thousands of short."""

    cells: pd.Series
    at: np.ndarray  # (rows, columns): positions in `cells`, or -1 where a row has ended

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[object]]) -> "_Grid":
        lengths = np.array([len(row) for row in rows])
        within = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        at = np.where(within, within.cumsum().reshape(within.shape) - 1, -1)
        return cls(pd.Series(list(chain.from_iterable(rows)), dtype="str"), at)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "_Grid":
        cells = end_to_end(frame.astype("str")).fillna("")
        return cls(cells, laid_out(np.arange(frame.size), frame))


def _under_header(
    grids: Iterable[_Grid], needed: Sequence[str], path: Path
) -> Iterator[pd.DataFrame]:
    """The header is the first row that names `needed`. Empty rows and unnamed columns go."""
    header, count = None, 0
    for grid in grids:
        cells = grid.cells.str.strip().array
        written = np.append(cells != "", False)
        at = grid.at[written[grid.at].any(1)]
        if header is None:
            top = [cells.take(row, allow_fill=True, fill_value="") for row in at[:TITLE_ROWS]]
            row, header = _find_header(path, top, needed)
            at = at[row + 1 :]
        named = [k for k, name in enumerate(header) if name]
        at = np.pad(at, [(0, 0), (0, max(len(header) - at.shape[1], 0))], constant_values=-1)
        short = at[:, named[-1]] < 0
        for row in np.flatnonzero(short | written[at[:, named[-1] + 1 :]].any(1))[:1]:
            raise StudyError(
                f"{path}, row {count + row + 1} after the header, has "
                f"{'fewer' if short[row] else 'more'} cells than the header: check its "
                "separators and quotes"
            )
        if len(at):
            index = pd.RangeIndex(count + 1, (count := count + len(at)) + 1)
            yield pd.DataFrame({header[k]: cells.take(at[:, k]) for k in named}, index)
    if not count:
        raise StudyError(f"{path} has no rows")


def _grids(path: Path) -> Iterator[_Grid]:
    """Every row, the header included."""
    if path.suffix.lower() == ".xlsx":
        yield _Grid.of_frame(pd.read_excel(path, header=None, dtype=str, keep_default_na=False))
    elif path.suffix.lower() == ".parquet":
        file = pyarrow.parquet.ParquetFile(path)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield _Grid.of_rows([names])
        for batch in file.iter_batches(_rows_at_once(len(names)), columns=names):
            yield _Grid.of_frame(batch.to_pandas(ignore_metadata=True, integer_object_nulls=True))
    else:
        with _as_text(path) as file:
            sample = file.readlines(SAMPLE)
            dialect = clevercsv.Detector().detect("".join(sample), delimiters=SEPARATORS)
            separator = getattr(dialect, "delimiter", "") or ","
            width = 1 + max((line.count(separator) for line in sample), default=0)
            file.seek(0)
            rows = csv.reader(
                file,
                delimiter=separator,
                strict=True,
                skipinitialspace=True,
            )
            try:
                while chunk := list(islice(rows, _rows_at_once(width))):
                    yield _Grid.of_rows(chunk)
            except csv.Error:
                raise StudyError(
                    f"{path} has a quote left open or misplaced, on or before line {rows.line_num}"
                ) from None


def _rows_at_once(width: int) -> int:
    return min(CHUNK_ROWS, TITLE_ROWS + CHUNK_CELLS // max(width, 1))


def _as_text(path: Path) -> TextIO:
    """UTF-8, unless a byte order mark says otherwise. A guess could garble text silently."""
    with path.open("rb") as file:
        _, encoding = webencodings.decode(file.read(4), "utf-8")
    return path.open(encoding="utf-16" if "16" in encoding.name else "utf-8-sig")


def _find_header(
    path: Path, top: Iterable[Iterable[str]], needed: Sequence[str]
) -> tuple[int, list[str]]:
    rows = [[key(cell) for cell in row] for row in top]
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
