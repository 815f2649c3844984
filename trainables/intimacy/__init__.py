"""Text regression with XLM-R. Imports neither Ray, Optuna nor MLflow."""
