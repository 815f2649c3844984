"""What `--dataset` can name. This imports nothing slow, so that a slip is refused at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.mint.published import TEST_SCORES
from trainables.errors import StudyError

DATA_OPTIONS = (
    "data",
    "test",
    "unlabelled",
    "label",
    "user",
    "order",
    "item",
    "category",
    "metric",
    "fold",
    "text",
    "ignore",
    "keep",
    "language",
)


@dataclass(frozen=True)
class DataSet:
    module: str  # under trainables.datasets, with a function prepare(request, name, has_gpu)
    options: tuple[str, ...] = ()  # those of DATA_OPTIONS that it takes
    published_groups: Mapping[str, str] = field(default_factory=dict)  # for the terminal
    name: str = ""  # `find_dataset` fills it in


BUILT_IN = {
    "demo": DataSet("demo_ratings", ("metric",)),
    "demo-text": DataSet("demo_texts", ("metric",)),
    "hazumi1902": DataSet("hazumi.study", ("data", "metric")),
    "hazumi1911": DataSet("hazumi.study", ("data", "metric")),
    "mint": DataSet("mint.study", ("data", "test", "unlabelled", "metric"), TEST_SCORES),
}
OWN_RATINGS = DataSet(
    "own_ratings", tuple(o for o in DATA_OPTIONS if o not in ("data", "language", "unlabelled"))
)
OWN_TEXTS = DataSet(
    "own_texts",
    ("test", "unlabelled", "label", "text", "language", "item", "fold", "keep", "metric"),
)


def find_dataset(request: Request) -> DataSet:
    """Refuse an unknown data set, and any option that does not apply to it."""
    name = request.dataset.lower()
    if name in BUILT_IN:
        dataset, kind = replace(BUILT_IN[name], name=name), name
    elif request.frame is None and not Path(request.dataset).is_file():
        raise StudyError(
            f"--dataset takes {', '.join(BUILT_IN)} or a file; {request.dataset} is neither"
        )
    elif request.label and request.user:
        dataset, kind = replace(OWN_RATINGS, name=_file_name(request)), "a per-user study"
    elif request.label and request.text:
        dataset, kind = replace(OWN_TEXTS, name=_file_name(request)), "a study without --user"
    else:
        raise StudyError(
            "a table needs --label, with --user (a per-user study) or --text (a text study)"
        )
    for option in DATA_OPTIONS:
        if getattr(request, option) and option not in dataset.options:
            raise StudyError(f"--{option} does not apply to {kind}")
    return dataset


def _file_name(request: Request) -> str:
    """A file never takes a built-in data set's name, nor so its published scores."""
    path = Path(request.dataset)
    if path.name.lower() in BUILT_IN:
        return f"{path.name} (file)"
    return path.name if path.stem.lower() in BUILT_IN else path.stem
