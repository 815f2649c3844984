"""Put the chapters into one self-contained page, with each table and figure also as files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl

from analysis import intimacy, sentiment
from analysis.figures import STYLE, Plot
from analysis.pairing import families
from analysis.store import load_studies
from analysis.tables import Table
from trainables.files import replacing

CHAPTERS = {"sentiment": sentiment.chapter, "intimacy": intimacy.chapter}


def write_report(uri: str, out: Path, runs: Sequence[str] = (), dataset: str | None = None) -> Path:
    found, chapters = families(load_studies(uri, runs, dataset)), []
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        for number, family in enumerate(found):
            study = family.base
            earlier = [f.base for f in found[:number] if f.base.dataset == study.dataset]
            slug = re.sub(r"[^a-z0-9]+", "-", study.title.lower())[:60].strip("-")
            folder = out / "report" / (f"{number + 1}-{slug}" if len(found) > 1 else "")
            folder.mkdir(parents=True, exist_ok=True)
            items = [
                _render(item, folder, out)
                for item in CHAPTERS[study.summary["task"]](family, earlier)
            ]
            chapters.append({"title": study.title, "run": study.run.info.run_id, "parts": items})
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True
    )
    with replacing(out / "report.html") as partial:
        partial.write_text(template.render(chapters=chapters), "utf-8")
    return out / "report.html"


def _render(item: Table | Plot | str, folder: Path, out: Path) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    stem = folder / item.name
    shown = {"title": item.title, "caption": item.caption, "stem": stem.relative_to(out).as_posix()}
    if isinstance(item, Plot):
        return shown | {"image": item.save(stem), "formats": ["pdf", "png"]}
    item.save(stem)
    return shown | {"rows": item.rows(), "formats": ["md", "tex", "csv"]}
