"""What a read of a source gives: a complete snapshot, or the reason why there is none."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .model import Model

MISSING: Any = object()
_MOST_VALUES = 50_000
_LONG_NAME = 500


class Record(NamedTuple):
    """One record. Its values keep the source's types, since text is not a number."""

    id: str | None
    fields: Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Snapshot:
    """Every record that the source's query gives, with each id once."""

    records: Sequence[Record]
    wide: Sequence[Record] | None = None
    """The answer to the `wide` query, which counts only for records outside the scope."""
    answered: bool = False
    """The source positively said that there is nothing, as opposed to listing nothing."""


@dataclass(frozen=True)
class Unreadable:
    """Why a source gave no complete answer. The cause holds no record value and no secret."""

    cause: str


Reading = Snapshot | Unreadable


class Lens(Model):
    """What the judge must know about a source to read its records."""

    ignore_fields: tuple[str, ...] = ()
    timezone: str | None = None
    aliases: dict[str, tuple[str, ...]] = {}
    """For each name in `field_paths`, the raw fields behind it, which change along with it."""


def field_of(fields: Any, name: str) -> Any:
    """A field by its dotted name, or MISSING. A key that itself holds a dot comes first."""
    if isinstance(fields, dict | Mapping):
        if name in fields:
            return fields[name]
        at = name.find(".")
        while at != -1:
            if name[:at] in fields:
                return field_of(fields[name[:at]], name[at + 1 :])
            at = name.find(".", at + 1)
    elif isinstance(fields, list | tuple):
        head, _, rest = name.partition(".")
        if head.isdecimal() and int(head) < len(fields):
            return field_of(fields[int(head)], rest) if rest else fields[int(head)]
    return MISSING


def value_of(fields: Mapping[str, Any], name: str) -> Any:
    """A field by its dotted name, with None for one that is missing."""
    value = fields.get(name, MISSING)
    if value is MISSING and "." in name:
        value = field_of(fields, name)
    return None if value is MISSING else value


def leaves(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value of a nested record, with its dotted name."""
    for name, value in fields.items() if hasattr(fields, "items") else enumerate(fields):
        if isinstance(value, dict | list | tuple):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def abridged(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """A record whose very large fields are each replaced by a digest, which changes when they do.

    A name for each of ten million values would take a hundred times the memory of the answer.
    """
    room, short = _MOST_VALUES, {}
    for name, value in fields.items():
        if isinstance(value, dict | list | tuple):
            if (size := _size(value, room, len(str(name)))) <= room:
                room -= size
            else:
                text = json.dumps(value, sort_keys=True, default=str)
                digest = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
                short[name] = f"({len(text):,} characters, with the digest {digest})"
    return {**fields, **short} if short else fields


def _size(holder: Any, most: int, name_length: int) -> int:
    """How many parts it has at any depth. Counting stops once they are more than `most`.

    The name of each part repeats its holder's, so a part under a very long name counts for several.
    """
    size = len(holder) * (1 + name_length // _LONG_NAME)
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if size > most:
            break
        if isinstance(value, dict | list | tuple):
            size += _size(value, most - size, name_length + len(str(key)) + 1)
    return size
