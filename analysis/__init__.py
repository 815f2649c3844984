"""Statistics, tables, figures and the report. Reads MLflow, and trains nothing."""

import trainables  # noqa: F401  (turns MLflow's telemetry off before anything imports it)
