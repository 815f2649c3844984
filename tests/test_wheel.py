import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "search_spaces", "trainables")


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    for name in PACKAGES:
        shutil.copytree(
            ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        p.relative_to(tmp_path / "source").as_posix() for p in (tmp_path / "source").rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    build = "-m pip wheel --quiet --no-deps --no-build-isolation --no-index ./source"
    subprocess.run([sys.executable, *build.split()], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == wanted
        wheel.extractall(tmp_path / "installed")

    script = (
        "import trainables.run as run, search_spaces, analysis\n"
        "assert all('installed' in module.__file__ for module in (run, search_spaces, analysis))\n"
        "run.run_study('demo', methods='kernel-ridge', trials=1, overrides={'folds': 2}, out='s')"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "s" / "report.html").stat().st_size
