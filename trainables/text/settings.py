"""What every trial of a text study shares. docs/spaces.md explains each setting."""

from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from trainables.core.settings import BaseSettings


class Settings(BaseSettings):
    # The translations count by their digest, and more trials extend a study.
    outside_identity: ClassVar[frozenset[str]] = frozenset({"translations", "trials"})

    # Model
    encoder: str = "FacebookAI/xlm-roberta-base"
    layers: int | None = Field(None, ge=1)  # how many to keep; None keeps all
    frozen: int = Field(0, ge=0)  # lowest layers that do not train; if any, nor do the embeddings
    pooling: Literal["pooler", "mean"] = "pooler"
    dropout: float | None = Field(None, ge=0, lt=1)  # None: the checkpoint's own
    max_length: int = Field(128, ge=4, le=512)
    batch_size: int = Field(16, ge=1, le=256)

    # Protocol
    validation: Literal["languages", "holdout", "5-fold", "10-fold"] = "5-fold"
    held_out: tuple[str, ...] = ()  # for `languages`; by default, two of the data's
    translations: str | None = None  # by default, translations.csv beside the data
    experiments: Literal["none", "leak", "all"] = "none"

    # Effort
    trial_share: float = Field(1, gt=0, le=1)  # of the training texts that a trial uses
    validation_rows: int | None = Field(None, ge=10)
    top: int = Field(1, ge=1, le=20)
    probe: bool = False  # whether a linear probe of the pretrained encoder votes beside the top
    trials: int = Field(32, ge=1)  # the default budget

    @field_validator("held_out", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value
        return [str(name).strip().title() for name in names] if isinstance(names, list) else names
