"""A table of text, and its Markdown, LaTeX and CSV. Names stay text in each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trainables.tables.spreadsheets import safe_for_spreadsheets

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

    def rows(self) -> list[list[str]]:
        """Return the header, and then the body."""
        body = self.cells.astype(object).fillna("").to_numpy()
        return [
            [" ".join(str(cell).split()) for cell in row] for row in (self.cells.columns, *body)
        ]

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
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,graphicx}",
                r"\begin{table}\centering",
                rf"\caption{{{escape(self.title)}. {escape(self.caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}}",
                r"\end{table}",
                "",
            ]
        )

    def save(self, stem: Path) -> None:
        stem.with_suffix(".md").write_text(self.markdown(), "utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), "utf-8")
        safe_for_spreadsheets(self.cells).to_csv(stem.with_suffix(".csv"), index=False)
