"""What a user asks for. The command line and `run_study` both build one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainables.core.durations import in_seconds
from trainables.core.names import split_names
from trainables.errors import StudyError

MOST_TRIALS = 100_000


@dataclass(frozen=True)
class Request:
    """Each field is the option of the same name in `python -m trainables.study --help`."""

    dataset: str
    data: str | Path | None = None
    methods: Sequence[str] = ()
    space: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    ablate: Sequence[str] = ()
    trials: int | None = None
    seed: int = 0
    out: str | Path | None = None
    tracking_uri: str | None = None
    address: str | None = None
    gpus_per_trial: float | None = None
    wait: float = 900
    test: str | Path | None = None
    unlabelled: str | Path | None = None
    label: str | None = None
    user: str | None = None
    order: str | None = None
    item: str | None = None
    fold: str | None = None
    text: Sequence[str] = ()
    language: str | None = None
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    keep: Sequence[str] = ()
    metric: str | None = None
    upload_rows: bool = False
    time: str | None = None

    # From Python, a DataFrame may stand in for the file `dataset`, and others for the other two.
    frame: Any = field(default=None, compare=False, repr=False)
    test_frame: Any = field(default=None, compare=False, repr=False)
    unlabelled_frame: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.trials is not None and not 1 <= self.trials <= MOST_TRIALS:
            raise StudyError(f"--trials must be from 1 to {MOST_TRIALS:,}, not {self.trials}")
        if self.time is not None:
            in_seconds(str(self.time))
        if self.gpus_per_trial and not 0.01 <= self.gpus_per_trial <= 1:
            raise StudyError(
                f"--gpus-per-trial must be 0, or from 0.01 to 1, not {self.gpus_per_trial:g}: "
                "a trial runs on one card"
            )
        for name in ("methods", "ablate", "text", "ignore", "category", "keep"):
            value = getattr(self, name)
            if isinstance(value, str):
                object.__setattr__(self, name, split_names(value))
