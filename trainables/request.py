"""What a user asks for. The command line and `run_study` both build one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainables.errors import StudyError

MOST_TRIALS = 100_000

# The options about data that each kind of data set takes.
BUILT_IN: dict[str, tuple[str, ...]] = {
    "demo": (),
    "demo-text": (),
    "hazumi1902": ("data",),
    "hazumi1911": ("data",),
    "mint": ("data", "test"),
}
PER_USER_TABLE = ("test", "label", "user", "order", "fold", "text", "ignore", "keep")
TEXT_TABLE = ("test", "label", "text", "language", "keep")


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
    label: str | None = None
    user: str | None = None
    order: str | None = None
    fold: str | None = None
    text: Sequence[str] = ()
    language: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    upload_rows: bool = False

    def __post_init__(self) -> None:
        if self.trials is not None and not 1 <= self.trials <= MOST_TRIALS:
            raise StudyError(f"--trials must be from 1 to {MOST_TRIALS:,}, not {self.trials}")
        if self.gpus_per_trial and not 0.01 <= self.gpus_per_trial <= 1:
            raise StudyError(
                f"--gpus-per-trial must be 0, or from 0.01 to 1, not {self.gpus_per_trial:g}: "
                "a trial runs on one card"
            )
        for name in ("methods", "ablate", "text", "ignore", "keep"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, names(value))
        if self.dataset.lower() in BUILT_IN:
            object.__setattr__(self, "dataset", self.dataset.lower())
        elif not Path(self.dataset).is_file():
            raise StudyError(
                f"--dataset takes {', '.join(BUILT_IN)} or a file; {self.dataset} is neither"
            )
        elif not (self.label and (self.user or self.text)):
            raise StudyError(
                "a table needs --label, with --user (a per-user study) or --text (a text study)"
            )
        usable = BUILT_IN.get(self.dataset, PER_USER_TABLE if self.user else TEXT_TABLE)
        for name in ("data", *PER_USER_TABLE, *TEXT_TABLE):
            if getattr(self, name) and name not in usable:
                kind = "a per-user study" if self.user else "a study without --user"
                kind = self.dataset if self.dataset in BUILT_IN else kind
                raise StudyError(f"--{name} does not apply to {kind}")

    @property
    def name(self) -> str:
        """The data set's. A file never takes a built-in one's name, nor so its published scores."""
        path = Path(self.dataset)
        if self.dataset not in BUILT_IN and path.name.lower() in BUILT_IN:
            return f"{path.name} (file)"
        return path.name if path.stem.lower() in BUILT_IN else path.stem

    @property
    def is_text(self) -> bool:
        """Whether it is the text regression study, not the per-user one."""
        return self.dataset in ("mint", "demo-text") or not (self.dataset in BUILT_IN or self.user)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
