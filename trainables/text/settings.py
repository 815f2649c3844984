"""What every trial of a text study shares. docs/spaces.md explains each setting."""

from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from trainables.tables.label_settings import LabelSettings

MOST_FOLDS = 20


class Settings(LabelSettings):
    # The translations count by their digest, and more trials extend a study.
    outside_identity: ClassVar[frozenset[str]] = frozenset({"translations", "trials", "fine_tunes"})

    # Model
    encoder: str = "FacebookAI/xlm-roberta-base"
    second_encoder: str | None = None  # for `head` and `fine-tune`
    layers: int | None = Field(None, ge=1)  # how many to keep; None keeps all
    frozen: int = Field(0, ge=0)  # lowest layers that do not train; if any, nor do the embeddings
    pooling: Literal["pooler", "mean"] = "pooler"  # of `xlm-r`
    dropout: float | None = Field(None, ge=0, lt=1)  # None: the checkpoint's own
    max_length: int = Field(128, ge=4, le=512)
    batch_size: int = Field(16, ge=1, le=256)

    # Protocol
    folds: int = Field(1, ge=1, le=MOST_FOLDS)  # with no test file. At 1, a fifth is set aside
    validation: Literal["languages", "holdout", "5-fold", "10-fold"] = "5-fold"
    held_out: tuple[str, ...] = ()  # for `languages`; by default, two of the data's
    new_languages: float = Field(0, ge=0, le=1)  # the share of future texts that are in one
    translations: str | None = None  # by default, translations.csv beside the data
    experiments: Literal["none", "leak", "all"] = "none"

    # Effort
    trial_share: float = Field(1, gt=0, le=1)  # of the training texts that `xlm-r`'s trials use
    validation_rows: int | None = Field(None, ge=10)  # that they are scored on
    top: int = Field(1, ge=1, le=20)
    probe: bool = False  # whether `head` joins the methods
    trials: int = Field(32, ge=1)  # the default budget
    fine_tunes: int | None = Field(None, ge=0)  # the most trials of `fine-tune`, or of `xlm-r`

    @field_validator("held_out", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value
        return [str(name).strip().title() for name in names] if isinstance(names, list) else names
