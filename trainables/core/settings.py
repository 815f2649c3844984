"""Study-level settings are checked once, with errors that a user can act on."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from trainables.errors import StudyError


class BaseSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # These may change while a study goes on, since no stored trial depends on them.
    outside_identity: ClassVar[frozenset[str]] = frozenset()

    @field_validator("*", mode="before")
    @classmethod
    def _none_by_name(cls, value: Any, info: ValidationInfo) -> Any:
        optional = cls.model_fields[str(info.field_name)].default is None
        return None if optional and str(value).lower() in ("none", "null") else value

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            raise StudyError(
                f"setting {first['loc'][0]}={first['input']}: {first['msg']}"
            ) from None

    def that_shape_results(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(self.outside_identity))
