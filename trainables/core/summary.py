"""A study's summary.json, as types. docs/study.md describes its keys."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    model_serializer,
    model_validator,
)

from trainables.core.names import listed
from trainables.core.space import Config
from trainables.core.trials import Budget

FORMAT = 1
ENSEMBLE, MEAN, LAST = "ensemble", "mean", "last"  # under a per-user study's methods
INFLATED = (
    "Every score of this study is inflated: with support=balanced, a held-out user's labels choose "
    "which of their rows are scored. Use support=first for a score that holds on new users."
)


def with_interval(score: float, low: float, high: float, form: str = ".3f") -> str:
    return f"{score:{form}} [{low:{form}}, {high:{form}}]"


def as_assignments(config: Config) -> str:
    values = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in config.items()}
    return ", ".join(f"{name}={value}" for name, value in values.items()) or "no hyperparameter"


def untuned_name(method: str) -> str:
    return f"{method} (untuned)"


def unscored_note(users: Sequence[str], most: int) -> str:
    return (
        f"Trained on but not scored, having too few rows or one label in the query "
        f"({len(users):,}): {listed(users, most)}."
    )


def used_test_texts(count: int) -> str:
    return (
        f"The score used the test's texts: {count:,} of them were among the unlabelled ones, which "
        "may be trained on with a model's labels. Their own labels were not used."
    )


class Record(BaseModel):
    """A field that was never set is left out of the file."""

    model_config = ConfigDict(populate_by_name=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


class Score(Record):
    score: float
    interval: tuple[float, float]  # 95%
    inflated: bool = False

    def __str__(self) -> str:
        return with_interval(self.score, *self.interval)


class Scores(Score):
    """The pooled scores stand beside the study's own, and are stored as NAME and NAME_interval."""

    pooled: dict[str, Score] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_pooled(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "pooled" in fields:
            return fields
        pooled = {
            name: Score(score=fields[name], interval=fields[f"{name}_interval"])
            for name in fields
            if f"{name}_interval" in fields
        }
        return fields | {"pooled": pooled}

    @model_serializer(mode="wrap")
    def _spread_pooled(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = dict(serialise(self))
        for name, pooled in fields.pop("pooled", {}).items():
            fields[name] = pooled["score"]
            fields[f"{name}_interval"] = pooled["interval"]
        return fields


class LanguageGroup(Record):
    """A text study scores all, seen and unseen languages, each pooled and averaged."""

    kind: str
    rows: int
    r: float | None = None  # the score again, where the metric is Pearson's r
    score: float | None = None  # format 1 has r alone
    low: float
    high: float

    def __str__(self) -> str:
        return with_interval(self.score or self.r or 0.0, self.low, self.high)


class MethodResult(Scores):
    trials: int = 0  # in all of the method's searches
    failed: int = 0
    pruned: int = 0
    selected: list[Config] = Field(default_factory=list)
    recommended: Config = Field(default_factory=dict)
    best_inner_score: float | None = None
    published: float | None = None
    untuned: Scores | None = None
    test: Scores | None = None
    new_items: Score | None = None
    coverage: float | None = None  # the share of scored labels within their predictions' intervals
    beats_chance: bool | None = None  # under a pooled metric, whether it beats `mean`
    over_untuned: Score | None = None  # what a text study's search gained, in its metric
    over_mean: Score | None = None  # the gain over `mean`, in the error that suits the label
    groups: dict[str, LanguageGroup] = Field(default_factory=dict)

    @property
    def has_shared_items(self) -> bool:
        """`new_items` is set even where there were too few rows to score."""
        return "new_items" in self.model_fields_set


class ModelMember(Record):
    """A member is a trial that votes in the exported model."""

    method: str
    fold: str
    trial: int
    share: float
    config: Config


class ReportedSettings(Record):
    """A subclass types the settings that a report reads. The others are kept as they come."""

    model_config = ConfigDict(extra="allow")


class PeopleSettings(ReportedSettings):
    inner_folds: int
    support: str
    support_size: int
    threshold: float | None
    positive_label: str | None = None
    modalities: list[str]
    top: int
    models: int


class TextSettings(ReportedSettings):
    encoder: str
    validation: str
    held_out: list[str]
    experiments: str
    trial_share: float
    probe: bool
    second_encoder: str | None = None
    new_languages: float = 0


class Summary(Record):
    format: int
    task: str
    dataset: str
    space: str
    changes: dict[str, str] = Field(alias="set")
    seed: int
    budget: Budget
    metric: str
    rows: int
    synthetic: bool
    labels: str  # a digest of who rated what
    methods: dict[str, MethodResult]
    label_kind: str = "binary"  # format 1 has none
    exported: str | None = None  # the key under `methods` that the model follows
    model: list[ModelMember] = Field(default_factory=list)
    label: str | None = None  # the column that is predicted
    columns: list[str] = Field(default_factory=list)  # that it is predicted from

    @property
    def is_inflated(self) -> bool:
        return False

    @property
    def exported_name(self) -> str:
        """Format 1 has the exported recipe last."""
        return self.exported or list(self.methods)[-1]

    @property
    def found_something(self) -> bool:
        """Format 1 did not say. Its scores are AUCs or, in a text study, correlations."""
        result = self.methods[self.exported_name]
        if result.beats_chance is None:
            return result.interval[0] > (0.5 if self.task == "sentiment" else 0)
        return result.beats_chance

    @property
    def modelled(self) -> list[str]:
        """List the methods but for the baselines that no search was run for."""
        return [name for name, own in self.methods.items() if own.trials or name == ENSEMBLE]

    @property
    def dataset_title(self) -> str:
        return f"{self.dataset} (synthetic data)" if self.synthetic else self.dataset


class PeopleSummary(Summary):
    task: Literal["sentiment"]
    users: int
    scored_users: int
    unscored_users: list[str]
    features: int
    inflated: bool = False
    notes: list[str] = Field(default_factory=list)
    also_trained_on: str | None = Field(alias="sister")  # another corpus
    settings: PeopleSettings

    @property
    def is_inflated(self) -> bool:
        """The setting decides, since the first release stored no `inflated`."""
        return self.settings.support == "balanced"


class ExperimentResult(Record):
    loss: str
    augmented: bool
    scheme: str
    held_out: list[str]
    leaky: bool
    score: float | None  # None if its one trial failed


class TextSummary(Summary):
    task: Literal["intimacy"]
    label_kind: str = "graded"
    test_rows: int
    test: str | None  # the file's name
    folds: int = 1  # that each text is held out in one of; 1 for a test set
    unlabelled: int = 0  # texts that a model may label for itself
    unlabelled_test_texts: int = 0  # test texts among them
    languages: list[str]
    translated_into: list[str]
    bands: list[float]
    not_searched: list[str]
    experiments: dict[str, ExperimentResult]
    settings: TextSettings

    @property
    def metric_label(self) -> str:
        return self.metric.rpartition(" on ")[0]

    @property
    def is_scored_by_r(self) -> bool:
        """Published figures are, so they stand beside no other metric."""
        return self.metric_label == "Pearson r"


def as_changes(overrides: Mapping[str, Any]) -> dict[str, str]:
    """Write what --set changed as a summary holds it."""
    return {name.lower(): str(value) for name, value in overrides.items()}


def read_summary(stored: Mapping[str, Any]) -> PeopleSummary | TextSummary:
    either = Annotated[PeopleSummary | TextSummary, Field(discriminator="task")]
    return TypeAdapter(either).validate_python(stored)
