"""Problems that a user can fix, and how commands show them."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class StudyError(Exception):
    """Bad input or a missing resource. The message is the whole story: no traceback is shown."""


@contextmanager
def short_errors() -> Iterator[None]:
    """End a command with one line, in place of a traceback, when the user can fix the cause."""
    try:
        yield
    except (StudyError, OSError) as error:
        sys.exit(f"error: {error}")


@contextmanager
def resumable(kept: str) -> Iterator[None]:
    """End a command that gets Ctrl-C or SIGTERM by saying what is `kept`."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print(f"\nInterrupted. {kept} are kept: the same command resumes.", file=sys.stderr)
        sys.exit(130)
