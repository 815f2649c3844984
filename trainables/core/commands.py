"""How a command ends when its user can fix the cause."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from trainables.errors import StudyError


@contextmanager
def short_errors() -> Iterator[None]:
    """End the command with one line, in place of a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may have no γ
    try:
        yield
    except (StudyError, OSError) as error:
        sys.exit(f"error: {error}")
