import subprocess
import sys


def test_a_signal_that_lands_in_a_destructor_still_stops_the_command():
    script = """
import signal, time
from trainables.core.interrupts import resumable
class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
with resumable("Trials"):
    Litter()
    for _ in range(1000):
        time.sleep(0.01)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)
