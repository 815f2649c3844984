"""A search space, once it has been read and checked."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

Value = float | int | str | bool
Config = dict[str, Value]


@dataclass(frozen=True)
class Parameter:
    """A hyperparameter has exactly one of `value`, `range`, `choices` and `checkpoints`."""

    value: Value | None = None
    range: tuple[float, float] | None = None
    choices: tuple[Value, ...] = ()
    checkpoints: tuple[int, ...] = ()  # steps at which a trial is scored; it keeps the best
    log: bool = False
    integer: bool = False
    published: Value | tuple[int, ...] | None = None  # trial 0's, even outside the range
    portfolio: tuple[Value, ...] = ()  # the values of trials 1, 2, ...

    @property
    def searched(self) -> bool:
        return bool(self.range or self.choices)

    def given_for(self, trial: int) -> Value | tuple[int, ...] | None:
        """Return the value of that trial, unless the search is to propose one."""
        values = (self.published, *self.portfolio)
        return values[trial] if trial < len(values) else None

    def without_first_values(self) -> Self:
        return replace(self, published=None, portfolio=())

    def offers(self, value: Any) -> bool:
        """Say whether a search could have proposed `value`."""
        if self.range:
            return bool(self.range[0] <= value <= self.range[1])
        return value in self.choices


@dataclass(frozen=True)
class Space:
    name: str
    settings: dict[str, Any]  # not yet checked: each task has its own
    methods: dict[str, dict[str, Parameter]]
    overrides: dict[str, Any] = field(default_factory=dict)  # what --set changed, as it was typed

    def is_searched(self, method: str) -> bool:
        return any(parameter.searched for parameter in self.methods[method].values())
