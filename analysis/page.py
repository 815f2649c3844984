"""Put the chapters into one self-contained page, with each table and figure also as files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl

from analysis.figures import STYLE, Plot
from analysis.pairing import Family, families
from analysis.papers import intimacy, metadacnn
from analysis.parts import Answer, Method, Part
from analysis.people import chapter as people
from analysis.store import Study, load_studies
from analysis.text import chapter as text
from trainables.core.files import replacing
from trainables.core.summary import PeopleSummary


def write_report(uri: str, out: Path, runs: Sequence[str] = (), dataset: str | None = None) -> Path:
    every_family, chapters = families(load_studies(uri, runs, dataset)), []
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        for number, family in enumerate(every_family):
            study, folder = family.base, out / "report"
            if len(every_family) > 1:
                slug = re.sub(r"[^a-z0-9]+", "-", study.title.lower())[:60].strip("-")
                folder /= f"{number + 1}-{slug}"
            folder.mkdir(parents=True, exist_ok=True)
            earlier = [other.base for other in every_family[:number]]
            parts = list(_chapter(family, earlier))
            note = next(part.note for part in parts if isinstance(part, Method))
            shown = [_render(part, note, folder, out) for part in parts]
            chapters.append({"title": study.title, "run": study.run.info.run_id, "parts": shown})
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True
    )
    with replacing(out / "report.html") as partial:
        partial.write_text(template.render(chapters=chapters), "utf-8")
    return out / "report.html"


def _chapter(family: Family[Any], earlier: Sequence[Study[Any]]) -> Iterable[Part]:
    """A paper's own tables and figures join the chapters of its data sets alone."""
    study, dataset = family.base, family.base.summary.dataset
    if isinstance(study.summary, PeopleSummary):
        metadacnn.drop_unlike_figures(family)
        parts = people.chapter(family, [s for s in earlier if s.summary.dataset == dataset])
        if dataset in metadacnn.DATASETS:
            parts = metadacnn.replicate(parts, study)
        return people.marked_if_inflated(parts, study)
    parts = text.chapter(study)
    if dataset in intimacy.DATASETS and study.summary.is_scored_by_r:
        return intimacy.replicate(parts, study)
    return parts


def _render(part: Part, note: str, folder: Path, out: Path) -> dict[str, Any]:
    """The page has the method's `note` once. A table's files have it too, since they travel."""
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, Answer | Method):
        return vars(part)
    stem = folder / part.name
    shown = {"title": part.title, "caption": part.caption, "stem": stem.relative_to(out).as_posix()}
    if isinstance(part, Plot):
        return shown | {"image": part.save(stem), "formats": ["pdf", "png"]}
    replace(part, caption=f"{part.caption} {note}").save(stem)
    cells = {"header": part.header(), "body": part.body(), "tall": part.is_long}
    return shown | cells | {"formats": ["md", "tex", "csv"]}
