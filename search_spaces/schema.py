"""What a space file may hold. docs/spaces.md describes the format."""

import math
from dataclasses import replace
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from trainables.core.names import check_names
from trainables.core.space import Parameter, Value
from trainables.errors import StudyError

FORMAT = 1
FORMS = ("value", "range", "choices", "along")
EXPECTED = {  # by pydantic's type of error
    "dict_type": "a list of `name: value` lines",
    "model_type": "a list of `name: value` lines",
    "list_type": "a list, such as [1, 2]",
    "too_short": "a list, such as [1, 2]",
}


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _suggest_for_a_misspelt_key(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            check_names(fields, list(cls.model_fields), "key")
        return fields

    @classmethod
    def parse(cls, content: object, where: str) -> Self:
        """Check `content`, and raise its first problem in one line that begins with `where`."""
        try:
            return cls.model_validate(content)
        except StudyError as error:
            raise StudyError(f"{where}: {error}") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(map(str, first["loc"])) or "it"
            if first["type"] in EXPECTED:
                raise StudyError(f"{where}: {place} must be {EXPECTED[first['type']]}") from None
            raise StudyError(f"{where}: {place}: {first['msg']}") from None


class Limits(Checked):
    """Limits say which values make sense for one hyperparameter of a built-in method."""

    least: float = -math.inf
    above: float = -math.inf
    most: float = math.inf
    integer: bool = False
    choices: list[str] = Field(default_factory=list)
    curve: bool = False  # whether it is a count of steps, which is read off the learning curve

    def check(self, value: Any) -> None:
        if self.choices:
            check_names([str(value)], self.choices, "value")
            return
        types = (int,) if self.integer else (int, float)
        if type(value) not in types or not math.isfinite(value):
            wanted = "a whole number" if self.integer else "a number"
            raise StudyError(f"it must be {wanted}, not {value!r}")
        if value < self.least:
            raise StudyError(f"it must be at least {self.least:g}, not {value}")
        if value <= self.above:
            raise StudyError(f"it must be above {self.above:g}, not {value}")
        if value > self.most:
            raise StudyError(f"it must be at most {self.most:g}, not {value}")


class Entry(Checked):
    """An entry is one hyperparameter in a file. A bare value stands for {value: ...}."""

    value: Any = None
    range: list[Any] | None = Field(None, min_length=1)
    choices: list[Any] | None = Field(None, min_length=1)
    along: list[Any] | None = Field(None, min_length=1)
    log: bool = False
    integer: bool = False
    published: Any = None
    portfolio: list[Any] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_value(cls, content: Any) -> Any:
        return content if isinstance(content, dict) else {"value": content}

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if len(self.model_fields_set.intersection(FORMS)) != 1:
            raise StudyError(f"it needs exactly one of {', '.join(FORMS)}")
        return self

    def parameter(self, limits: Limits | None) -> Parameter:
        """Check each value against the `limits`, which a user's own method does not have."""
        values = self.range or self.choices or self.along or [self.value]
        first = self._first_values()
        if self.range and not limits:
            limits = Limits()
        if limits and self.integer:
            limits = limits.model_copy(update={"integer": True})
        for value in (*values, *first, *self.portfolio):
            if limits:
                limits.check(value)
            elif not isinstance(value, Value):
                raise StudyError(f"it must be a number, a word, true or false, not {value!r}")

        is_steps = bool(limits and limits.curve)
        if (self.along and not is_steps) or (is_steps and (self.range or self.choices)):
            raise StudyError("`along` is for steps, which take it or a single value")
        if self.portfolio and not (self.range or self.choices):
            raise StudyError("`portfolio` is for a range or choices")
        if is_steps:
            return Parameter(checkpoints=_rising(values), published=_rising(first) or None)
        parameter = Parameter(published=self.published, portfolio=tuple(self.portfolio))
        if self.range and limits:
            ends = self._checked_range(self.range)
            return replace(parameter, range=ends, log=self.log, integer=limits.integer)
        if self.choices:
            return replace(parameter, choices=tuple(self.choices))
        return replace(parameter, value=self.value)

    def _first_values(self) -> list[Any]:
        if self.published is None:
            return []
        if self.along and isinstance(self.published, list):
            return self.published
        return [self.published]

    def _checked_range(self, ends: list[Any]) -> tuple[float, float]:
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise StudyError(f"a range is [low, high] with low below high, not {ends}")
        if self.log and ends[0] <= 0:
            raise StudyError(f"a log range must start above 0, not at {ends[0]}")
        return ends[0], ends[1]


class SpaceFile(Checked):
    format: int = FORMAT
    extends: str | None = "tuned"  # None in the space that all the others start from
    untuned: bool | None = None  # whether methods with a file of their own keep trial 0's values
    default_methods: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    methods: dict[str, dict[str, Any] | None] = Field(default_factory=dict)  # of entries

    @field_validator("format")
    @classmethod
    def _is_known(cls, number: int) -> int:
        if number != FORMAT:
            raise StudyError(f"format {number} needs a newer release")
        return number

    @field_validator("default_methods", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names or []

    @field_validator("settings", "methods", mode="before")
    @classmethod
    def _may_be_empty(cls, content: Any) -> Any:
        return content or {}


class MethodFile(Checked):
    """A method that the paper lacks has its space in a file of its own, under methods/."""

    limits: dict[str, Limits] = Field(default_factory=dict)
    hyperparameters: dict[str, Any] = Field(default_factory=dict)  # entries


def _rising(steps: list[int]) -> tuple[int, ...]:
    return tuple(sorted(set(steps)))
