"""End the given processes when standard input closes, which it does however the driver dies.

Two of Ray's agents would otherwise spend a minute trying to report that their node is gone.
"""

import sys
from contextlib import suppress

import psutil

if __name__ == "__main__":
    processes = []
    for pid in sys.argv[1:]:
        with suppress(psutil.NoSuchProcess):
            processes.append(psutil.Process(int(pid)))  # which will not mistake a reused id
    sys.stdin.read()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
