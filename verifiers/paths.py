"""`field_paths`: short names for values deep in a record.

An update changes the short name and the raw field behind it, and the judge must not take the
second for a side effect. Where the raw field has a fixed dotted name, the judge is told that name.
Where it is found by a search, as in "the telecom whose system is phone", the value moves to its
short name instead. Excusing the whole list would hide the loss of the address beside the phone.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ..core.snapshots import value_of

Place = tuple[str | int, ...]
Found = tuple[Any, Place]
"""A value and where it was found. The place is empty for one that was computed."""


class FieldPath(NamedTuple):
    find: Callable[[Mapping[str, Any]], Sequence[Found]]
    behind: tuple[str, ...]
    """The dotted name of the raw field, if it has a fixed one."""


_PLAIN = re.compile(r"\$((?:\.[\w@-]+|\[\d+\])*)")


def dotted(path: str) -> str | None:
    """A path as a dotted name, or None if it is a JSONPath that no dotted name can say."""
    if not path.startswith(("$.", "$[")) and path != "$":
        return path
    return re.sub(r"\[(\d+)\]", r".\1", path[1:]).lstrip(".") if _PLAIN.fullmatch(path) else None


@cache
def json_path(text: str) -> FieldPath:
    """A dotted name, or a JSONPath if it starts with `$`."""
    if (name := dotted(text)) is not None:
        return FieldPath(lambda record: [(value_of(record, name), ())], (name,))
    import jsonpath

    try:
        path = jsonpath.compile(text)
    except jsonpath.JSONPathError:
        raise ValueError(f"`{text}` in `field_paths` is not a valid JSONPath") from None
    return FieldPath(lambda record: [(m.obj, m.parts) for m in path.finditer(record)], ())


def with_short_names(record: Mapping[str, Any], paths: Mapping[str, FieldPath]) -> dict[str, Any]:
    """A copy of a record with a field for each path: None, one value, or a list of several."""
    raw: Any = record
    named: dict[str, Any] = {}
    for name, path in paths.items():
        found = path.find(record)
        named[name] = found[0][0] if len(found) == 1 else [value for value, _ in found] or None
        for _, place in found:
            if place and ".".join(map(str, place)) not in path.behind:
                raw = _without(raw, place)
    return {**raw, **named}


def _without(holder: Any, place: Place) -> Any:
    step, rest = place[0], place[1:]
    if isinstance(holder, Mapping) and step in holder:
        others = {key: value for key, value in holder.items() if key != step}
        return {**holder, step: _without(holder[step], rest)} if rest else others
    if isinstance(holder, list) and isinstance(step, int) and 0 <= step < len(holder):
        # A gap, so that the neighbours keep their numbers.
        return [*holder[:step], _without(holder[step], rest) if rest else None, *holder[step + 1 :]]
    return holder
