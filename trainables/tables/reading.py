"""Read a user's table, as people really save them. Every cell stays text until it is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.errors import StudyError
from trainables.tables.formats import Grid, read_grids

LARGEST_FILE, MOST_ROWS, MOST_CELLS = 2**30, 1_000_000, 100_000_000
TITLE_ROWS = 20  # the header is looked for this far down


def key(name: object) -> str:
    """Column names match in any letter case, and with spaces or underscores between words."""
    return "_".join(str(name).casefold().split())


def read_table(
    path: Path,
    needed: Sequence[str],
    notes: list[str] | None = None,
    frame: pd.DataFrame | None = None,
    headers: dict[str, str] | None = None,
) -> pd.DataFrame:
    """Columns are named by `key`, and the index counts rows from 1, as `read_chunks` does.

    What the user should know of the reading, such as a guessed encoding, is added to `notes`, and
    how each column was spelt to `headers`. A `frame` is read in place of the file.
    """
    if frame is not None:
        _refuse_too_large(path, *frame.shape)
        return _without_empty_records(frame_as_table(frame, needed, path, headers), path)
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        raise StudyError(f"{path} is over the limit of {LARGEST_FILE / 2**30:.0f} GiB")
    chunks = []
    for chunk in read_chunks(path, needed, notes, headers):
        chunks.append(chunk)
        _refuse_too_large(path, chunk.index[-1], chunk.shape[1])
    return _without_empty_records(pd.concat(chunks), path)


def _refuse_too_large(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise StudyError(f"{path} is over the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells")


def _without_empty_records(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    doubtful = table[table.iloc[:, 0] == ""]
    if len(doubtful):
        table = table.drop(doubtful.index[(doubtful == "").all(axis=1)])
    if table.empty:
        raise StudyError(f"{path} has no rows")
    return table


def read_chunks(
    path: Path,
    needed: Sequence[str],
    notes: list[str] | None = None,
    headers: dict[str, str] | None = None,
) -> Iterator[pd.DataFrame]:
    """Read as `read_table` does, but a piece at a time and with no limit.

    A Parquet row of nulls is a row, and so is "" in a CSV of one column.
    """
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    notes = [] if notes is None else notes
    yield from _under_header(read_grids(path, notes), needed, path, notes, headers)


def frame_as_table(
    frame: pd.DataFrame, needed: Sequence[str], name: Path, headers: dict[str, str] | None = None
) -> pd.DataFrame:
    """Take a DataFrame as if it were read from the file `name`. Its empty rows are rows too."""
    unlisted = set(map(key, needed)) - set(map(key, frame.columns))
    if levels := [level for level in frame.index.names if key(level) in unlisted]:
        frame = frame.reset_index(levels)
    if not len(frame):
        raise StudyError(f"{name} has no rows")
    _, header = _find_header(name, [frame.columns], needed, headers)
    try:
        grid = Grid.of_frame(frame)
    except UnicodeError:
        raise StudyError(f"{name} has a column of bytes that are no text: leave it out") from None
    return _table(grid.cells.str.strip().array, grid.at, header, 0)


def _under_header(
    grids: Iterable[Grid],
    needed: Sequence[str],
    path: Path,
    notes: list[str],
    headers: dict[str, str] | None,
) -> Iterator[pd.DataFrame]:
    """The header is the first row that names `needed`. Empty rows and unnamed columns go."""
    header, count = None, 0
    filled_rows = []  # for each row under the header, whether it holds anything
    for grid in grids:
        cells = grid.cells.str.strip().array
        written = np.append(cells != "", False)
        filled = written[grid.at].any(1)
        at = grid.at
        if header is None:
            top = np.flatnonzero(filled)[:TITLE_ROWS]
            if not len(top):
                continue
            rows = [cells.take(row, allow_fill=True, fill_value="") for row in at[top]]
            row, header = _find_header(path, rows, needed, headers)
            at, filled = at[top[row] + 1 :], filled[top[row] + 1 :]
        if grid.records or (len(header) == 1 and not grid.ragged):
            filled = at[:, 0] >= 0
        at = at[filled]
        filled_rows.append(filled)
        last = max(k for k, name in enumerate(header) if name)
        at = np.pad(at, [(0, 0), (0, max(last + 1 - at.shape[1], 0))], constant_values=-1)
        short = (at[:, last] < 0) & (not grid.ragged)
        misshapen = np.flatnonzero(short | written[at[:, last + 1 :]].any(1))
        if len(misshapen):
            fix = "clear its stray cells" if grid.ragged else "check its separators and quotes"
            raise StudyError(
                f"{path}, row {count + misshapen[0] + 1} after the header, has "
                f"{'fewer' if short[misshapen[0]] else 'more'} cells than the header: {fix}"
            )
        if len(at):
            yield _table(cells, at, header, count)
            count += len(at)
    if not count:
        raise StudyError(f"{path} has no rows")
    if gaps := len(np.trim_zeros(np.concatenate(filled_rows), "b")) - count:
        notes.append(f"Empty rows of {path.name} are skipped, and not counted ({gaps:,}).")


def _table(
    cells: pd.api.extensions.ExtensionArray, at: np.ndarray, header: Sequence[str], before: int
) -> pd.DataFrame:
    columns = {
        name: cells.take(at[:, k], allow_fill=True, fill_value="")
        for k, name in enumerate(header)
        if name
    }
    return pd.DataFrame(columns, pd.RangeIndex(before + 1, before + len(at) + 1))


def _find_header(
    path: Path, top: Sequence[Iterable[str]], needed: Sequence[str], headers: dict[str, str] | None
) -> tuple[int, list[str]]:
    rows = [[key(cell) for cell in row] for row in top]
    if not rows:
        raise StudyError(f"{path} has no rows")
    wanted = set(map(key, needed))
    at = max(range(len(rows)), key=lambda k: len(wanted.intersection(rows[k])))
    header = rows[at]
    if missing := [name for name in needed if key(name) not in header]:
        present = ", ".join([name[:30] for name in header if name][:12])
        more = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
        raise StudyError(f"{path} has no column {missing[0]}{more}. Its header reads: {present}")
    if repeated := [name for name in pd.Index(header)[pd.Index(header).duplicated()] if name]:
        raise StudyError(f"{path} has two columns named {repeated[0]}")
    if headers is not None:
        headers.update(zip(header, map(str, top[at]), strict=True))
    return at, header
