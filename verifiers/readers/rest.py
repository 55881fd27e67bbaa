"""Reads a `rest` source."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from ...core.snapshots import MISSING, Record, field_of
from ...core.templates import render_url
from ..errors import CannotRead
from ..records import Collector
from ..rest import Rest
from . import envelope
from .http import HttpReader, Trail
from .paging import Pager

_USUAL_KEYS = ("records", "data", "results", "items", "rows", "value", "content", "entries")


class RestReader(HttpReader[Rest]):
    async def fetch(self, query: Rest, values: Mapping[str, str]) -> Sequence[Record] | None:
        collector, pager, trail = Collector(query), Pager(query), Trail(query.max_pages)
        first = url = httpx.URL(render_url(query.address, values))
        while url is not None:
            trail.visit(url)
            answer = await self.ask(url, collector.spend)
            if url is first and answer.status in query.absent_status:
                return None
            body = answer.json()
            rows, around = _unwrap(query, body)
            collector.add_page(rows)
            url = pager.after(answer, body, around, rows, len(collector.records))
        return collector.records


def _unwrap(query: Rest, body: Any) -> tuple[list[Any], list[Mapping[str, Any]]]:
    """The records of an answer, and the objects around them."""
    key = _usual_key(query, body) if query.records_key is None else query.records_key
    found = field_of(body, key) if key else body
    around = enclosing(body, key) if key else []
    # A record's own `status` or `error` says nothing about the request.
    bare = [body] if isinstance(body, dict) and not key and not _has_id(query, body) else []
    for holder in around + bare:
        if name := envelope.reported_error(holder):
            raise CannotRead(f"the answer reports a failure, in `{name}`")
    if isinstance(found, list):
        return found, around
    if isinstance(found, dict) and found:
        return [found], around
    if found is None and _counts_none(around):
        return [], around
    if key:
        problem = "has no" if found is MISSING else "has neither a list nor a record at"
        lists = [name for holder in around for name in holder if isinstance(holder[name], list)]
        hint = f"; it has a list at `{lists[0]}`" if lists else ""
        raise CannotRead(f"the answer {problem} `{key}` (`records_key`){hint}")
    raise CannotRead("the answer is neither a list of records nor a record")


def _has_id(query: Rest, body: Mapping[str, Any]) -> bool:
    return field_of(body, query.id_field) is not MISSING


def _usual_key(query: Rest, body: Any) -> str:
    """Where the records are in an object that is plainly a wrapper, and otherwise ""."""
    if not isinstance(body, dict) or _has_id(query, body):
        return ""
    lists = [name for name, value in body.items() if isinstance(value, list)]
    usual = [name for name in lists if name in _USUAL_KEYS or len(body) == 1]
    return usual[0] if len(usual) == 1 and not envelope.reported_error(body) else ""


def enclosing(body: Any, key: str) -> list[Mapping[str, Any]]:
    """Each object on the way to a dotted key, without the entry that leads on."""
    parts = key.split(".")
    around: list[Mapping[str, Any]] = []
    for depth, part in enumerate(parts):
        holder = field_of(body, ".".join(parts[:depth])) if depth else body
        if isinstance(holder, dict):
            around.append({name: value for name, value in holder.items() if name != part})
    return around


def _counts_none(around: list[Mapping[str, Any]]) -> bool:
    """Some servers write an empty list as null. Only their own count tells that from a fault."""
    signs = envelope.Signs()
    envelope.read_body(signs, around)
    return 0 in (signs.total, signs.count)
