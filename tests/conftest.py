import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

import trainables  # noqa: F401  (sets the libraries' switches before any is imported)

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINABLES_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TRAINABLES_DATA"):
        pytest.skip("set TRAINABLES_DATA to the folder that holds the corpora")
    return Path(os.environ["TRAINABLES_DATA"])


@pytest.fixture(scope="session")
def command():
    """Run `python -m ...` in a folder, as a user would."""

    def run(folder, *arguments, ok=True):
        done = subprocess.run(
            [sys.executable, "-m", *map(str, arguments)], cwd=folder, capture_output=True, text=True
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run
