"""What the terminal shows when a study ends."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from trainables.core.summary import (
    MethodResult,
    Summary,
    TextSummary,
    as_assignments,
)

UNTUNED, PUBLISHED = "untuned", "published"


def print_results(
    console: Console, summary: Summary, answer: Sequence[str], published_groups: Mapping[str, str]
) -> None:
    """`published_groups` has what others have scored on a text study's official test set."""
    if isinstance(summary, TextSummary) and not (summary.test and summary.is_scored_by_r):
        published_groups = {}
    for sentence in answer:
        console.print(f"\n{sentence}", soft_wrap=not console.is_terminal)
    metric = f"inflated {summary.metric}" if summary.is_inflated else summary.metric
    console.print(f"\n{summary.dataset_title}: {metric}, with 95% intervals")
    console.print(_score_table(summary), soft_wrap=False)
    if any(result.untuned for result in summary.methods.values()):
        console.print(f"{UNTUNED}: trial 0 alone, which has each method's starting values")
    _print_new_items(console, summary)
    console.print()
    _print_groups(console, summary.methods[summary.exported_name], published_groups)
    for name, result in summary.methods.items():
        if result.recommended and summary.found_something:
            console.print(f"{name}: recommended {as_assignments(result.recommended)}")
        _print_failures(console, name, result)
    console.print()


def _score_table(summary: Summary) -> Table:
    rows = [_cells(name, result) for name, result in summary.methods.items()]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for column in columns:
        marked = summary.is_inflated and column not in ("method", PUBLISHED)
        table.add_column(f"{column}\n(inflated)" if marked else column, overflow="fold")
    for row in rows:
        table.add_row(*(row[column] for column in columns))
    return table


def _cells(name: str, result: MethodResult) -> dict[str, str]:
    return {
        "method": name,
        "held-out": str(result),
        UNTUNED: str(result.untuned or ""),
        PUBLISHED: _three_places(result.published),
        "best inner": _three_places(result.best_inner_score),
        "--test": str(result.test or ""),
    }


def _print_new_items(console: Console, summary: Summary) -> None:
    if not any(result.has_shared_items for result in summary.methods.values()):
        return
    mark = " (inflated)" if summary.is_inflated else ""
    console.print("\nThose scores are on items that other users rated. On new items:")
    for name in summary.modelled:
        console.print(f"  {name}: {summary.methods[name].new_items or 'too few to score'}{mark}")


def _print_groups(console: Console, result: MethodResult, published: Mapping[str, str]) -> None:
    if len(result.groups) == 1 and not published:
        return  # the table above has it
    for name, group in result.groups.items():
        line = f"{name:>17}: {group}"
        if name in published:
            line += f"   published: {published[name]}"
        console.print(line)


def _print_failures(console: Console, name: str, result: MethodResult) -> None:
    if result.failed:
        console.print(
            f"{name}: {result.failed} of {result.trials} trials failed. See their tag `reason`."
        )


def _three_places(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
