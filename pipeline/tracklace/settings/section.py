"""What every section of the settings has in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from tracklace.errors import InputError


class Section(BaseModel):
    """Frozen and validated; an unknown key is an error. A field's docstring says what the field does."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,  # YAML reads a name such as 2 as a number
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, values: Self | Mapping[str, Any] | None) -> Self:
        """Settings from a nested dict; keys left out keep their defaults. Raises a one-line `InputError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "settings"
            if fault["type"] == "value_error":
                raise InputError(f"{place}: {fault['ctx']['error']}") from None
            given = "" if fault["type"] == "missing" else f", not {fault['input']!r}"
            raise InputError(f"{place}: {fault['msg'].replace('Input ', '')}{given}") from None

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, values: Any) -> Any:
        if values is None:  # a YAML heading with nothing under it
            return {}
        if isinstance(values, Section):
            return values
        valid = ", ".join(cls.model_fields)
        if not isinstance(values, Mapping):
            raise ValueError(f"expected keys with values, not {values!r}; the keys are {valid}")
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting {key!r}; choose from {valid}")
        return values

    @field_validator("classes", mode="before", check_fields=False)
    @classmethod
    def _splits_on_commas(cls, value: Any) -> Any:
        if isinstance(value, str | int):
            return [name.strip() for name in str(value).split(",") if name.strip()]
        return value
