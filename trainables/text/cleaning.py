"""Training and prediction clean a text alike."""

import html
import re


def clean(text: str) -> str:
    """Decode entities, also a translator's &39;, and collapse white space."""
    text = re.sub(r"&(\d+);", r"&#\1;", text)
    # Only whole entities: html.unescape alone would also rewrite the &copy in a link.
    return " ".join(re.sub(r"&#?\w+;", lambda match: html.unescape(match[0]), text).split())
