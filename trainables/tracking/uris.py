"""Where the MLflow store is. Finding out takes no import of MLflow, which is slow."""

import os
from pathlib import Path

SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"  # beside an SQLite store


def resolve_uri(uri: str | None) -> str:
    """Fill in the default, and make an SQLite path absolute."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    database = database_file(uri)
    return f"{SQLITE}{database}" if database else uri


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)).absolute() if uri.startswith(SQLITE) else None
