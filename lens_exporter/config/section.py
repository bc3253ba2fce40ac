"""What every section of the config has in common."""

import re
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Glob = Annotated[str, Field(min_length=1)]


def refuse_thousands_dot(value: object) -> None:
    """In much of the world, 1.500 is fifteen hundred."""
    if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text := str(value).strip()):
        raise ValueError(f"{text!r} is ambiguous; write {text.replace('.', '')}, or fewer decimals")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)
    never_blank: ClassVar[tuple[str, ...]] = ()  # keys for which no value is an error, and not the default

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, values: object) -> object:
        """A key whose entries are all commented out reads as null, and gets its default."""
        optional = cls.model_fields.keys() - cls.never_blank
        if isinstance(values, dict):
            return {key: value for key, value in values.items() if value is not None or key not in optional}
        return values
