"""MLflow's copy of a study, and an exported model's face to MLflow."""
