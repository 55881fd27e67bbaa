"""`field_paths`: short names for values deep in a record."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from ..core.snapshots import value_of


class FieldPath(NamedTuple):
    pick: Callable[[Mapping[str, Any]], Any]
    """Gives the value: None for no match, and a list for several."""
    behind: tuple[str, ...]
    """The dotted names of the raw fields in which the value lies."""


_PLAIN = re.compile(r"\$((?:\.[\w@-]+|\[\d+\])*)")


def dotted(path: str) -> str | None:
    """A path as a dotted name, or None if it is a JSONPath that no dotted name can say."""
    if not path.startswith(("$.", "$[")) and path != "$":
        return path
    return _dots(path[1:]) if _PLAIN.fullmatch(path) else None


def _dots(path: str) -> str:
    return re.sub(r"\[(\d+)\]", r".\1", path).lstrip(".")


def one_or_many(found: list[Any]) -> Any:
    return found[0] if len(found) == 1 else found or None


@cache
def json_path(text: str) -> FieldPath:
    """A dotted name, or a JSONPath if it starts with `$`."""
    if (name := dotted(text)) is not None:
        return FieldPath(lambda record: value_of(record, name), (name,))
    import jsonpath

    try:
        path = jsonpath.compile(text)
    except jsonpath.JSONPathError:
        raise ValueError(f"`{text}` in `field_paths` is not a valid JSONPath") from None
    start = _PLAIN.match(text)
    behind = (_dots(start[1]),) if start and start[1] else ()
    return FieldPath(lambda record: one_or_many(list(path.findall(record))), behind)
