"""The rows of a CSV, xlsx or Parquet file, as text, before anything is known of its header."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow.parquet

from trainables.errors import StudyError
from trainables.tables.cells import end_to_end, laid_out

CHUNK_ROWS, CHUNK_CELLS = 8192, 8_000_000  # read at a time
SEPARATORS, SAMPLE = [",", ";", "\t", "|"], 20_000  # characters that the separator is judged by
LONGEST_CELL = 2**30
UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
# What Excel's plain CSV is on Windows, by the language of Windows.
CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
CODE_PAGES += ["cp932", "cp949", "gb18030", "big5hkscs"]
PRIOR: dict[str | None, int] = {"cp1252": 3}  # by far the commonest, where a few words leave doubt
BEYOND_ASCII = re.compile(rb"[A-Za-z ]{0,30}[\x80-\xff][\x40-\xff ]*")


@dataclass(frozen=True)
class Grid:
    """A grid has some rows of a file as one long column, which is quicker than many short ones."""

    cells: pd.Series
    at: np.ndarray  # (rows, columns): positions in `cells`, or -1 where a row has ended
    ragged: bool = False  # whether a row may end early without being wrong, as in a sheet
    records: bool = False  # whether an empty row is a record, and no mere gap

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[object]], ragged: bool = False) -> "Grid":
        lengths = np.array([len(row) for row in rows])
        within = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        at = np.where(within, within.cumsum().reshape(within.shape) - 1, -1)
        return cls(pd.Series(list(chain.from_iterable(rows)), dtype="str"), at, ragged)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Grid":
        """A duration becomes its seconds, and whole numbers with gaps stay whole."""
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
        for k, durations in frame.select_dtypes("timedelta").items():
            frame[k] = durations.dt.total_seconds()
        floats = frame.select_dtypes("float")
        is_whole = ((floats % 1 == 0) & (floats.abs() < 2**53) | floats.isna()).all()
        frame = frame.astype(dict.fromkeys(floats.columns[is_whole & floats.isna().any()], "Int64"))
        cells = end_to_end(frame.astype("str")).fillna("")
        return cls(cells, laid_out(np.arange(frame.size), frame), records=True)


def read_grids(path: Path, notes: list[str]) -> Iterator[Grid]:
    """Every row, the header included. Adds to `notes` what the user should know of the reading."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise StudyError(f"{path} is in a format that is not read: save it as xlsx or CSV")
    try:
        if suffix == ".parquet":
            yield from _parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            yield from _in_grids(_sheet_rows(path), ragged=True)
        else:
            yield from _in_grids(_text_rows(path, notes), ragged=False)
    except UnicodeError:
        raise StudyError(
            f"{path} is not text in any one encoding: save it as CSV UTF-8, or as xlsx"
        ) from None
    except (ValueError, clevercsv.Error) as error:
        raise StudyError(f"{path} cannot be read as a table: {error}") from None


def _in_grids(rows: Iterable[Sequence[str]], ragged: bool) -> Iterator[Grid]:
    """A grid is as wide as its widest row, so one far wider than the rest starts another."""
    chunk: list[Sequence[str]] = []
    width = 1
    for row in rows:
        width = max(width, len(row))
        if chunk and (len(chunk) == CHUNK_ROWS or len(chunk) * width > CHUNK_CELLS):
            yield Grid.of_rows(chunk, ragged)
            chunk, width = [], len(row)
        chunk.append(row)
    if chunk:
        yield Grid.of_rows(chunk, ragged)


def _parquet(path: Path) -> Iterator[Grid]:
    file = pyarrow.parquet.ParquetFile(path)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
    yield Grid.of_rows([names])
    rows = min(CHUNK_ROWS, 1 + CHUNK_CELLS // max(len(names), 1))
    for batch in file.iter_batches(rows, columns=names):
        yield Grid.of_frame(batch.to_pandas(ignore_metadata=True, integer_object_nulls=True))


def _sheet_rows(path: Path) -> Iterator[list[str]]:
    """Yield the first sheet's rows singly, so that a stray cell far away costs only its own row."""
    import openpyxl  # a third of a second, which a CSV file should not wait for

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            sheet = book.worksheets[0]
            sheet.reset_dimensions()
            for row in sheet.iter_rows():
                yield ["" if c.value is None or c.data_type == "e" else str(c.value) for c in row]
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, OSError, EOFError, TypeError):
        raise StudyError(
            f"{path} is damaged, has a password, or is no xlsx workbook: save it again as xlsx"
        ) from None


def _text_rows(path: Path, notes: list[str]) -> Iterator[list[str]]:
    encoding = _encoding(path)
    if encoding not in UNICODE:
        notes.append(
            f"{path.name} is read as {encoding}. If its text looks wrong, save it as CSV UTF-8."
        )
    csv.field_size_limit(LONGEST_CELL)
    with path.open(encoding=encoding) as file:
        sample = "".join(line[:SAMPLE].rstrip("\n") + "\n" for line in file.readlines(SAMPLE))
        dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
        separator = getattr(dialect, "delimiter", "") or ","
        file.seek(0)
        rows, line = csv.reader(file, delimiter=separator, strict=True, skipinitialspace=True), 0
        try:
            for row in rows:
                if rows.line_num > line + 1 and _swallows_rows(row, separator):
                    raise StudyError(
                        f"{path}: a quote that opens a cell on line {line + 1} closes only on line "
                        f"{rows.line_num}, which makes those rows one. Remove it, or double it "
                        "and quote the whole cell."
                    )
                line = rows.line_num
                yield row
        except csv.Error:
            raise StudyError(
                f"{path} has a quote left open or misplaced, on or before line {rows.line_num}"
            ) from None


def _encoding(path: Path) -> str:
    """chardet is shown each word beyond ASCII once: digits and repeats lead it astray."""
    with path.open("rb") as file:
        lines = islice((line for line in file if not line.isascii()), SAMPLE)
        words = dict.fromkeys(word for line in lines for word in BEYOND_ASCII.findall(line))
    guesses = chardet.detect_all(
        b"\n".join(words),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=UNICODE + CODE_PAGES,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * PRIOR.get(guess["encoding"], 1))
    return best["encoding"] or "utf-8"


def _swallows_rows(row: Sequence[str], separator: str) -> bool:
    """Say if the lines of a row that spans several are rows themselves, with numbers alike."""

    def shape(line: str) -> list[bool]:
        return [bool(re.fullmatch(r"[-+.,0-9 ]+", cell)) for cell in line.split(separator)]

    first, *others = map(shape, separator.join(row).split("\n"))
    return len(first) == len(row) and any(first) and 2 * others.count(first) > len(others)
