"""What every method in a per-user study shares. docs/spaces.md explains each setting."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from trainables.core.space import Value
from trainables.tables.label_settings import LabelSettings
from trainables.tables.reading import key

MOST_FOLDS = 300


class Settings(LabelSettings):
    # `--ablate additions` turns each of these off, by the value beside it.
    additions: ClassVar[dict[str, Value]] = {"target": "label", "history": 0, "personal": 0}

    # Protocol
    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] | Literal["leave-one-out"] = 5
    inner_folds: int = Field(3, ge=2, le=20)  # if it is not set, see `usual_inner_folds`
    support: Literal["balanced", "first", "rolling"] = "first"  # of held-out users
    support_size: int = Field(10, ge=0, le=100)

    # Inputs
    modalities: tuple[str, ...] = ("all",)
    encoder: str = "google-bert/bert-base-multilingual-cased"
    encoder_layer: int | None = Field(None, ge=1)
    emphasis: dict[str, PositiveFloat] | None = None  # each block's variance, by modality
    components: int | None = Field(None, ge=1)

    # Training
    target: Literal["label", "rating"] = "label"

    # Prediction. With auto, the inner folds choose.
    history: NonNegativeFloat | Literal["auto"] = 0.0
    personal: NonNegativeFloat | Literal["auto"] = 0.0

    # Effort. None leaves it to the budget, which follows the hardware.
    top: int = Field(3, ge=1, le=100)
    models: int = Field(6, ge=1, le=256)
    seeds: int | None = Field(None, ge=1, le=64)
    repeats: int | None = Field(None, ge=1, le=20)

    @property
    def inflated(self) -> bool:
        """Balanced support lets a held-out user's labels choose which rows are scored."""
        return self.support == "balanced"

    @property
    def rolling(self) -> bool:
        return self.support == "rolling"

    @field_validator("folds", mode="wrap")
    @classmethod
    def _number_or_name(cls, value: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value.lower().replace("_", "-") if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError(f"give a number from 2 to {MOST_FOLDS}, or leave-one-out") from None

    @field_validator("emphasis", mode="before")
    @classmethod
    def _by_modality(cls, value: Any) -> Any:
        if isinstance(value, str):
            with suppress(yaml.YAMLError):
                value = yaml.safe_load(value)
        if isinstance(value, dict):
            return {key(name): share for name, share in value.items()}
        return value

    @field_validator("modalities", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value
        return sorted(str(n).strip().lower() for n in names) if isinstance(names, list) else names
