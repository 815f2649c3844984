"""A table, and its Markdown, LaTeX and CSV. Names stay text in each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.cells import Number
from trainables.tables.spreadsheets import safe_for_spreadsheets

ROWS_ON_A_PAGE = 30
LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "[": "{[}",  # after a line break, [ and * would be read as its options
    "*": "{*}",
}


def filled_columns(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Make a table's cells, without any column that is None in every row."""
    return pd.DataFrame(rows).dropna(axis=1, how="all")


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    caption: str
    cells: pd.DataFrame
    shows_its_studys_scores: bool = True  # and no others, so that one mark can cover them all

    @property
    def is_long(self) -> bool:
        return len(self.cells) > ROWS_ON_A_PAGE

    def header(self) -> list[str]:
        return list(map(_on_one_line, self.cells.columns))

    def body(self) -> list[list[tuple[str, str]]]:
        """Return each cell's text in two parts, of which the second may be set smaller."""
        return [list(map(_in_two, row)) for row in self.cells.astype(object).fillna("").to_numpy()]

    def rows(self) -> list[list[str]]:
        """Return the header, and then the body."""
        return [self.header(), *([" ".join(cell).strip() for cell in row] for row in self.body())]

    def numbers(self) -> pd.DataFrame:
        """Give an interval's ends, and any words among numbers, columns of their own."""
        columns: dict[str, Sequence[object]] = {}
        for name, cells in self.cells.items():
            numbers = [cell if isinstance(cell, Number) else None for cell in cells]
            if not any(numbers):
                columns[name] = cells.tolist()
                continue
            columns[name] = [own and own.value for own in numbers]
            if any(own and own.interval for own in numbers):
                ends = [own.interval if own and own.interval else (None, None) for own in numbers]
                columns[f"{name} low"], columns[f"{name} high"] = zip(*ends, strict=True)
            words = [cell.remark if isinstance(cell, Number) else cell for cell in cells.fillna("")]
            if any(words):
                columns[f"{name} note"] = words
        return pd.DataFrame(columns)

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_<>|&$~!(])", r"\\\1", text)

        header, *body = ["| " + " | ".join(map(escape, row)) + " |" for row in self.rows()]
        rule = "|" + "---|" * self.cells.shape[1]
        return "\n".join(
            [f"**{escape(self.title)}.** {escape(self.caption)}", "", header, rule, *body, ""]
        )

    def latex(self) -> str:
        def escape(text: str) -> str:
            return text.translate(str.maketrans(LATEX))

        header, *body = [" & ".join(map(escape, row)) + r" \\" for row in self.rows()]
        caption = rf"\caption{{{escape(self.title)}. {escape(self.caption)}}}"
        columns, top = "l" * self.cells.shape[1], [r"\toprule", header, r"\midrule"]
        if self.is_long:
            lines = [
                r"% Needs \usepackage{booktabs,longtable}",
                r"{\footnotesize\setlength{\tabcolsep}{3pt}",
                rf"\begin{{longtable}}{{{columns}}}",
                *(caption + r" \\", *top, r"\endfirsthead", *top, r"\endhead"),
                *(r"\bottomrule", r"\endfoot", *body),
                r"\end{longtable}}",
            ]
        else:
            lines = [
                r"% Needs \usepackage{booktabs,graphicx}",
                r"\begin{table}\centering",
                caption,
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                *(*top, *body, r"\bottomrule"),
                r"\end{tabular}}",
                r"\end{table}",
            ]
        return "\n".join([*lines, ""])

    def save(self, stem: Path) -> None:
        stem.with_suffix(".md").write_text(self.markdown(), "utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), "utf-8")
        numbers = safe_for_spreadsheets(self.numbers())
        numbers.to_csv(stem.with_suffix(".csv"), index=False, float_format="%.6g")


def _on_one_line(text: object) -> str:
    return " ".join(str(text).split())


def _in_two(cell: object) -> tuple[str, str]:
    return (cell.head, cell.tail) if isinstance(cell, Number) else (_on_one_line(cell), "")
