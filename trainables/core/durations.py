"""Lengths of time, as a user types and reads them."""

import re

from trainables.errors import StudyError

UNITS = {"h": 3600, "m": 60, "s": 1}
PART = r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def in_seconds(text: str) -> float:
    """Read a time such as 90s, 10m, 2h or 1h30m. A bare number could mean any of those."""
    typed = text.strip().lower()
    if re.fullmatch(f"(?:{PART})+", typed):
        parts = re.findall(PART, typed)
        if seconds := sum(float(count) * UNITS[unit[0]] for count, unit in parts):
            return seconds
    raise StudyError(f"--time takes a length of time such as 90s, 10m or 2h, not {text!r}")


def in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:,.0f} min"
