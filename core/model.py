"""The base of every model that people write by hand."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

T = TypeVar("T")


class Model(BaseModel):
    """Immutable, and strict about keys: a misspelt one must never be passed over."""

    # `defer_build` keeps the commands that touch few models quick to start.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        defer_build=True,
        hide_input_in_errors=True,
    )


def as_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Many = Annotated[tuple[T, ...], BeforeValidator(as_many)]
"""A list that may be written as its only item."""
