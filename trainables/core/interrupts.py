"""How a command ends on Ctrl-C or SIGTERM."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def resumable(kept: str) -> Iterator[None]:
    """End an interrupted command by saying what is `kept`."""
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
