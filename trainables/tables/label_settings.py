"""The settings that say how to read a label, in either kind of study."""

from typing import Any, Literal

from pydantic import field_validator

from trainables.core.settings import BaseSettings
from trainables.tables.labels import Wanted


class LabelSettings(BaseSettings):
    label: Literal["binary", "graded", "classes"] | None = None  # None: as the labels suggest
    threshold: float | None = None  # None: the corpus's own
    positive_label: str | None = None  # among a table's labels; several are parted by commas

    @property
    def wanted_label(self) -> Wanted:
        return Wanted(self.label, self.threshold, self.positive_label)

    @field_validator("positive_label", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return value if value is None else str(value)
