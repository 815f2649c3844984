"""What the terminal shows when a study ends."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from analysis.published import MINT_TEST
from analysis.store import INFLATED
from analysis.tables import with_interval


def print_closing(console: Console, summary: Mapping[str, Any]) -> None:
    methods = summary["methods"]
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    columns = {
        "held-out": lambda found: _score(found),
        "paper's config": lambda found: _score(found.get("untuned")),
        "published": lambda found: f"{found['published']:.3f}" if found.get("published") else "",
        "best inner": lambda found: f"{found['best_inner_score']:.3f}" if found["trials"] else "",
        "--test": lambda found: _score(found.get("test")),
    }
    shown = {name: cell for name, cell in columns.items() if any(map(cell, methods.values()))}
    for name in ("method", *shown):
        marked = summary.get("inflated") and name not in ("method", "published")
        table.add_column(f"{name}\n(inflated)" if marked else name, overflow="fold")
    for name, found in methods.items():
        table.add_row(name, *(cell(found) for cell in shown.values()))
    synthetic = " (synthetic data)" * summary["synthetic"]
    metric = f"inflated {summary['metric']}" if summary.get("inflated") else summary["metric"]
    console.print(f"\n{summary['dataset']}{synthetic}: {metric}, with 95% intervals")
    console.print(table, soft_wrap=False)
    if summary.get("inflated"):
        console.print(INFLATED)
    if "paper's config" in shown:
        console.print(
            "paper's config: trial 0, on these inputs (a first guess, if not in the paper)"
        )
    if any("new_items" in found for found in methods.values()):
        mark = " (inflated)" if summary["inflated"] else ""
        console.print("\nThose scores are on items that other users rated. On new items:")
        for name, found in methods.items():
            console.print(f"  {name}: {_score(found['new_items']) or 'too few to score'}{mark}")
    console.print()
    for name, found in methods.items():
        for group, own in found.get("groups", {}).items():
            published = MINT_TEST.get(group) if summary["dataset"] == "mint" else None
            score = with_interval(own["r"], own["low"], own["high"])
            console.print(f"{group:>17}: {score}" + f"   published: {published}" * bool(published))
        if found["trials"]:
            values = ", ".join(f"{k}={_short(v)}" for k, v in found["recommended"].items())
            console.print(f"{name}: recommended {values}")
        if found["trials"] and summary["task"] == "sentiment":  # a text test set has new languages
            optimism = found["best_inner_score"] - found["score"]
            console.print(f"  The best inner score less the held-out one is {optimism:+.3f}.")
        if found["failed"]:
            console.print(
                f"  {found['failed']} of {found['trials']} trials failed: see their tag `reason`."
            )
    console.print()


def _score(found: Mapping[str, Any] | None) -> str:
    return with_interval(found["score"], *found["interval"]) if found else ""


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
