"""A study's exported model, as MLflow logs it."""

from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException


def log_model(client: MlflowClient, experiment: str, run: str, folder: Path, trials: str) -> None:
    """Log the model of this many `trials`, unless MLflow still has it whole."""
    if _is_logged(client, run, folder, trials):
        return
    model = client.create_logged_model(experiment, "model", run, tags={"trials": trials}).model_id
    client.log_model_artifacts(model, str(folder))
    client.finalize_logged_model(model, "READY")
    client.log_outputs(run, [LoggedModelOutput(model, 0)])
    client.set_tag(run, "model", model)


def _is_logged(client: MlflowClient, run: str, folder: Path, trials: str) -> bool:
    logged = client.get_run(run).data.tags.get("model")
    with suppress(MlflowException):  # it was deleted
        if logged and client.get_logged_model(logged).tags.get("trials") == trials:
            files = client.list_logged_model_artifacts(logged)
            sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
            return {file.path: file.file_size for file in files} == sizes
    return False
