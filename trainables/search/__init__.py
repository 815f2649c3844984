"""Ray Tune, Optuna and MLflow. Nothing here knows a model."""
