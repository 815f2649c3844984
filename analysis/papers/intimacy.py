"""The intimacy paper's test scores, its Tables 2 and 3, and its Figures 2 and 3."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from analysis.papers.numbering import numbered
from analysis.parts import Part
from analysis.store import TextStudy
from analysis.tables import Table
from analysis.text.tables import experiment_note, experiment_score, losses
from trainables.datasets.mint.published import LANGUAGES, TABLE_2, TABLE_3, TEST_SCORES

DATASETS = ("mint", "demo-text")  # the demo is its miniature, and shows no published score

NUMBERS = {"labels": "Figure 2", "languages": "Figure 3"}


def replicate(parts: Iterable[Part], study: TextStudy) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, str):
            yield part
        elif isinstance(part, Table) and part.name == "results":
            yield _with_published(part, "languages", TEST_SCORES, study)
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
    cells.insert(cells.columns.get_loc("r") + 1, "published", cells[column].map(scores))
    return replace(table, cells=cells)


def _table_2(study: TextStudy) -> Table:
    table = numbered(losses(study, ["mse", "focal-paper", "focal"]), "Table 2")
    table = replace(table, caption=f"focal-paper equals mse. {table.caption}")
    return _with_published(table, "loss", TABLE_2, study)


def _table_3(study: TextStudy) -> Table:
    lacking = set(LANGUAGES) - set(study.summary.translated_into)
    note = f"not reproduced: {len(lacking)} of its 10 languages have no translations"
    rows: list[dict[str, str | None]] = [
        {"validation": name, "r": experiment_score(study, name), "note": note if lacking else ""}
        for name in TABLE_3
    ]
    rows[0] |= {"r": None, "note": "not reproduced: it validates on translated Arabic"}
    title = "With translations, as the paper's Table 3"
    caption = f"We split before adding translations, and the paper after. {experiment_note(study)}"
    table = Table("table-3", title, caption, pd.DataFrame(rows))
    return _with_published(table, "validation", TABLE_3, study)
