"""Hyperparameter studies on small, subjectively labelled data."""

import os

# These libraries read their switches on import, and Ray's workers inherit them.
for _name, _value in {
    "RAY_USAGE_STATS_ENABLED": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # the default waits four minutes for a dead server
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Else glibc may hand a training step's memory back, and fault it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}.items():
    os.environ.setdefault(_name, _value)
