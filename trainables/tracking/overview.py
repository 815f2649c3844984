"""What a user meets first in MLflow: the study's description and report, and its chosen trials."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from trainables.core.summary import Summary
from trainables.tracking.client import connect, every_run, using_store
from trainables.tracking.internals import DESCRIPTION, SHARED_VIEW

RECOMMENDED, SHARE = "recommended", "share"  # tags of the trials that vote in the exported model
TRAINING_VIEW = "workflowType=machine_learning"  # the UI starts in its GenAI view
MOST_PARAMETERS = 12  # that get a column


def present(uri: str, run: str, summary: Summary, sentences: Sequence[str], report: Path) -> str:
    """Return the page of the UI to open: the recommended trials or, if there are none, the run."""
    with using_store(uri):
        client = connect(uri)
        study = client.get_run(run)
        experiment, key = study.info.experiment_id, study.data.tags["study"]
        client.set_tag(run, DESCRIPTION, "\n\n".join(map(_as_markdown, sentences))[:5000])
        client.log_artifact(run, str(report))
        for stale in every_run(client, [experiment], study=key, **{RECOMMENDED: "true"}):
            client.delete_tag(stale.info.run_id, RECOMMENDED)
            client.delete_tag(stale.info.run_id, SHARE)
        if not summary.found_something:
            return f"/#/experiments/{experiment}/runs/{run}?{TRAINING_VIEW}"
        for member in summary.model:
            which = {"study": key, "fold": member.fold, "trial": str(member.trial)}
            for trial in every_run(client, [experiment], **which):
                if trial.data.tags["method"] == member.method:
                    client.set_tag(trial.info.run_id, SHARE, f"{member.share:.2f}")
                    client.set_tag(trial.info.run_id, RECOMMENDED, "true")
        client.set_experiment_tag(experiment, SHARED_VIEW + key, _view(key, summary))
    return f"/#/experiments/{experiment}/runs?{TRAINING_VIEW}&viewStateShareKey={key}"


def _view(study: str, summary: Summary) -> str:
    """A link can hold a filter, but only a stored view can say which columns to show."""
    names = list(dict.fromkeys(name for member in summary.model for name in member.config))
    columns = ["metrics.`inner_score`", f"tags.`{SHARE}`"]
    return json.dumps(
        {
            "searchFilter": f"tags.study='{study}' and tags.{RECOMMENDED}='true'",
            "orderByKey": columns[0],
            "orderByAsc": False,
            "selectedColumns": columns + [f"params.`{name}`" for name in names[:MOST_PARAMETERS]],
        }
    )


def _as_markdown(text: str) -> str:
    """A column's name stays text."""
    return re.sub(r"([\\`*_\[\]#|!~])", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;")
