"""The intimacy paper's test scores, its Tables 2 and 3, and its Figures 2 and 3."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from analysis.cells import Number
from analysis.figures import Plot
from analysis.papers.numbering import numbered
from analysis.parts import Part
from analysis.store import TextStudy
from analysis.tables import Table
from analysis.text.tables import EXPERIMENT_NOTE, experiment_score, losses
from trainables.datasets.mint.published import LANGUAGES, TABLE_2, TABLE_3, TEST_SCORES

DATASETS = ("mint", "demo-text")  # the demo is its miniature, and shows no published score

NUMBERS = {"labels": "Figure 2", "languages": "Figure 3"}


def replicate(parts: Iterable[Part], study: TextStudy) -> Iterator[Part]:
    for part in parts:
        if not isinstance(part, Table | Plot):
            yield part
        elif isinstance(part, Table) and part.name == "results":
            is_official = study.summary.test is not None  # and no part of the training file
            yield _with_published(part, "languages", TEST_SCORES, study) if is_official else part
        elif part.name in NUMBERS:
            yield numbered(part, NUMBERS[part.name])
        elif part.name not in ("losses", "validation"):  # which Tables 2 and 3 stand for
            yield part
    yield _table_2(study)
    yield _table_3(study)


def _with_published(table: Table, column: str, scores: dict[str, str], study: TextStudy) -> Table:
    if study.summary.synthetic:
        return table
    cells = table.cells.copy()
    published = cells[column].map(scores).map(_quoted, na_action="ignore")
    cells.insert(cells.columns.get_loc("r") + 1, "published", published)
    return replace(table, cells=cells)


def _quoted(figure: str) -> Number:
    """Read one such as 0.616 (the winner)."""
    value, _, remark = figure.partition(" ")
    return Number(float(value), remark=remark.strip("()"), text=value)


def _table_2(study: TextStudy) -> Table:
    table = numbered(losses(study, ["mse", "focal-paper", "focal"]), "Table 2")
    table = replace(table, caption=f"focal-paper equals mse. {table.caption}")
    return _with_published(table, "loss", TABLE_2, study)


def _table_3(study: TextStudy) -> Table:
    lacking = set(LANGUAGES) - set(study.summary.translated_into)
    note = f"not reproduced: {len(lacking)} of its 10 languages have no translations"
    rows: list[dict[str, object]] = [
        {"validation": name, "r": experiment_score(study, name), "note": note if lacking else ""}
        for name in TABLE_3
    ]
    rows[0] |= {"r": None, "note": "not reproduced: it validates on translated Arabic"}
    title = "With translations, as the paper's Table 3"
    caption = f"We split before adding translations, and the paper after. {EXPERIMENT_NOTE}"
    table = Table("table-3", title, caption, pd.DataFrame(rows))
    return _with_published(table, "validation", TABLE_3, study)
