"""A local study asks for nothing off the machine. It runs where loopback is the only network."""

import ipaddress
import os
import shutil
import subprocess
import sys

import pytest

ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]

# Every Python process of the study loads this, Ray's included.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    with open(os.environ["ASKED"], "a") as log:
        print(host.decode() if isinstance(host, bytes) else host, file=log)

sys.addaudithook(watch)
"""


def can_isolate():
    return shutil.which("unshare") and not subprocess.run([*ISOLATED, "true"]).returncode


def is_this_machine(host):
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host in ("localhost", "None")


@pytest.mark.skipif(not can_isolate(), reason="needs a network namespace, and iproute2")
def test_a_study_its_report_and_its_model_ask_for_no_other_host(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    script = (
        "import socket, mlflow\n"
        "from trainables.run import run_study\n"
        "run_study('demo', methods='kernel-ridge', trials=1, overrides={'folds': 2}, out='s')\n"
        "mlflow.pyfunc.load_model('s/model')\n"
        "socket.getaddrinfo('127.0.0.9', 9)\n"  # to show that the watcher works
    )
    # Without CI or pytest in the environment, since MLflow's telemetry is off under either.
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "TRAINABLES_CACHE")}
    environment |= {"PYTHONPATH": str(tmp_path), "ASKED": str(tmp_path / "asked")}
    command = [*ISOLATED, sys.executable, "-c", f"import trainables\n{script}"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    asked = set((tmp_path / "asked").read_text().split())
    assert "127.0.0.9" in asked
    assert {host for host in asked if not is_this_machine(host)} == set()
