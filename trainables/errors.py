"""Problems that a user can fix, and how commands show them."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class StudyError(Exception):
    """Bad input or a missing resource. The message is the whole story: no traceback is shown."""


class StudyWarning(UserWarning):
    """Something about the input that the user may or may not have meant."""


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
    sys.unraisablehook = _interrupt_again
    try:
        yield
    except KeyboardInterrupt:
        print(f"\nInterrupted. {kept} are kept: the same command resumes.", file=sys.stderr)
        sys.exit(130)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interruption that lands in a destructor or a weak reference's callback."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)
