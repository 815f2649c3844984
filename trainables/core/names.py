"""Names that a user types, and names that a message lists."""

import difflib
from collections.abc import Collection, Iterable, Sequence

from trainables.errors import StudyError


def split_names(text: str) -> list[str]:
    """Split a list that is written with commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def check_names(names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse the first of `names` that is not `known`, and suggest the nearest that is."""
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}."
            raise StudyError(f"unknown {what} {name!r}. {hint}")


def listed(names: Sequence[object], most: int = 15) -> str:
    """Join the first few names for a message, and count the rest."""
    text = ", ".join(map(str, names[:most]))
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"
