"""The files with which MLflow builds an environment for an exported model."""

import platform
import zipfile
from collections.abc import Collection
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import yaml

from trainables.core.files import replacing

# What predicting may import. Ray, Optuna and the report's libraries are not among them.
LIBRARIES = (
    *("chardet", "clevercsv", "cloudpickle", "imbalanced-learn", "mlflow", "numpy", "openpyxl"),
    *("pandas", "platformdirs", "pyarrow", "pydantic", "pyyaml", "rich", "safetensors"),
    *("scikit-learn", "scipy", "sentencepiece", "sqlalchemy", "tokenizers", "torch"),
    *("filelock", "huggingface_hub", "transformers"),
)
PACKAGES = ("trainables", "search_spaces")
RELEASE = "subjective_tuning_predictor-1"
WHEEL = f"{RELEASE}-py3-none-any.whl"
FILES = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}  # as MLmodel lists them


def write_environment(folder: Path, more: Collection[str]) -> None:
    """Pin today's libraries, and `more`. This project is in no index, so it comes as a wheel."""
    versions = {}
    for name in (*LIBRARIES, *more):
        with suppress(metadata.PackageNotFoundError):  # the study did without it
            versions[name] = metadata.version(name).partition("+")[0]
    requirements = [*(f"{name}=={version}" for name, version in versions.items()), f"./{WHEEL}"]
    python, from_file = platform.python_version(), ["-r requirements.txt"]
    conda = {
        "name": "model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": from_file}],
    }
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": from_file}
    for name, text in (
        ("requirements.txt", "\n".join(requirements) + "\n"),
        (FILES["conda"], yaml.safe_dump(conda)),
        (FILES["virtualenv"], yaml.safe_dump(virtualenv)),
    ):
        with replacing(folder / name) as partial:
            partial.write_text(text)
    with replacing(folder / WHEEL) as partial:
        _write_wheel(partial)


def _write_wheel(path: Path) -> None:
    root, about = Path(__file__).parents[2], f"{RELEASE}.dist-info"
    sources = sorted(file for package in PACKAGES for file in (root / package).rglob("*.py"))
    name, version = RELEASE.split("-")
    files = {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in sources}
    files[f"{about}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files[f"{about}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{about}/RECORD"] = "".join(f"{file},,\n" for file in (*files, f"{about}/RECORD"))
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(zipfile.ZipInfo(file), text, zipfile.ZIP_DEFLATED)
