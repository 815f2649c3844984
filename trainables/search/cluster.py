"""Start a private Ray on this machine, or join a cluster."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
from joblib import cpu_count

from trainables.errors import StudyError

NETWORKED = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
LONGEST_TMPDIR = 26  # Ray's sockets lie 77 bytes below it, and macOS allows their paths 103


def is_private() -> bool:
    """Say whether `connected` started a Ray of our own."""
    return os.environ.get(NETWORKED) == "0"


def _is_ours_to_start(address: str | None) -> bool:
    is_running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return not is_running and (address or os.environ.get("RAY_ADDRESS") or "local") == "local"


def may_have_a_gpu(address: str | None) -> bool:
    """Say whether Ray could offer one. For a Ray of our own, ask as it would, without starting."""
    if not _is_ours_to_start(address) or "RAY_OVERRIDE_RESOURCES" in os.environ:
        return True
    os.environ[NETWORKED] = "0"  # which Ray reads on import
    from ray._private.accelerators import get_accelerator_manager_for_resource

    manager = get_accelerator_manager_for_resource("GPU")
    return bool(manager and manager.get_current_node_num_accelerators())


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """With no address, here or in RAY_ADDRESS, Ray listens on loopback only and ends with us."""
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield  # the caller's own Ray
        return
    if address != "local":
        with _joined(address):
            yield
        return
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > LONGEST_TMPDIR:
        parent = "/tmp"
    cores = cpu_count()  # Ray's own count ignores `taskset`
    with (
        tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True) as own,
        _joined(address, num_cpus=cores, _temp_dir=own),
    ):
        yield


@contextmanager
def _joined(address: str, **options: Any) -> Iterator[None]:
    # Ray binds every interface unless it believes itself to be on a laptop.
    os.environ[NETWORKED] = "0" if address == "local" else "1"
    import ray
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = address != "local"  # read on import, which may be past
    warnings.filterwarnings("ignore", module=r"ray\.")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    on_sigterm, before = signal.getsignal(signal.SIGTERM), set(psutil.Process().children(True))
    try:
        with _discreet():
            ray.init(
                address,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
                **options,
            )
    except (ConnectionError, ValueError) as error:
        raise StudyError(f"cannot reach Ray at {address}: {error}") from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit without a word
    ours = [str(process.pid) for process in set(psutil.Process().children(True)) - before]
    reaper = [sys.executable, "-P", str(Path(__file__).with_name("reaper.py")), *ours]
    with subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True):
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _discreet() -> Iterator[None]:
    """Turn off two things that `ray.init` has no switch for.

    With no dashboard, it still starts the dashboard's process, whose only work is then to ask three
    cloud metadata addresses where it is. And it records the command line, which may hold the
    password of a tracking URI.
    """
    with (
        mock.patch("ray._private.services.start_api_server", return_value=(None, None)),
        mock.patch("ray._private.utils.get_entrypoint_name", return_value="trainables"),
    ):
        yield
