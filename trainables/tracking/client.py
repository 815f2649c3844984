"""Open an MLflow store without changing it, and keep its errors short and free of passwords."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

from mlflow import MlflowClient
from mlflow.entities import Run

from trainables.errors import StudyError
from trainables.tracking.internals import is_of_another_version
from trainables.tracking.passwords import without_password

FORMAT = 1  # of a study's runs, tags and artifacts
PAGE = 5000


def connect(uri: str) -> MlflowClient:
    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    if is_of_another_version(uri):
        raise StudyError(
            f"{without_password(uri, uri)} was made by another version of MLflow, and is left "
            f"untouched: MLflow {version('mlflow')} would change it so that an older one could no "
            "longer open it. Name another store, as with --tracking-uri sqlite:///studies.db. Or "
            "back this one up, and run mlflow db upgrade on it."
        )
    return MlflowClient(uri, registry_uri=uri)


def cause(error: Exception, uri: str) -> str:
    """Say what went wrong with the store at `uri`, in one line that is safe to show."""
    message = without_password(" ".join(str(error).split()), uri)
    return f"{type(error).__name__}: {message[:500]}"


@contextmanager
def using_store(uri: str) -> Iterator[None]:
    """Turn the store's errors, which may quote its password, into short ones that do not."""
    try:
        yield
    except StudyError:
        raise
    except Exception as error:
        shown = without_password(uri, uri)
        raise StudyError(f"cannot use MLflow at {shown}. {cause(error, uri)}") from None


def every_run(client: MlflowClient, experiments: Sequence[str], **tags: str) -> Iterator[Run]:
    """Read every page of them. Only our own ids and words go in a filter, never a user's names."""
    query, token = " and ".join(f"tags.{k} = '{v}'" for k, v in tags.items()), None
    while True:
        page = client.search_runs(list(experiments), query, max_results=PAGE, page_token=token)
        yield from page
        token = page.token
        if not token:
            return
