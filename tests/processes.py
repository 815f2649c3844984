"""Start commands as a user would, and end only what was started."""

import contextlib
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import psutil


def start(folder, *arguments, **environment):
    return psutil.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=folder,
        env=os.environ
        | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, code=0):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == code, output
    return output


def wait_until(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(port, path, body=None, kind="application/json"):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, {"Content-Type": kind})
    return (
        urllib.request.build_opener(urllib.request.ProxyHandler({}))
        .open(request, timeout=60)
        .read()
    )


@contextlib.contextmanager
def serving(folder, port, health, *arguments):
    def answers():
        with contextlib.suppress(OSError):
            return fetch(port, health) is not None

    server = start(
        folder, "mlflow", *arguments, "--port", port, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    )
    try:
        wait_until(answers, server)
        yield
    finally:
        for process in [*server.children(recursive=True), server]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        server.communicate()
