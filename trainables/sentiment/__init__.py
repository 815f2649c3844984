"""Per-user classification of self-reported sentiment. Imports neither Ray, Optuna nor MLflow."""
