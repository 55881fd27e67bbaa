"""Reads a `graphql` source."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from ...core.snapshots import MISSING, Record, field_of, leaves
from ...core.templates import render
from ..errors import CannotRead
from ..graphql import GraphQl
from ..records import Collector, parse_json
from . import envelope
from .http import Answer, HttpReader, Trail
from .paging import is_full, require_total
from .wrapping import enclosing

_LISTS = ("edges", "nodes")


class GraphQlReader(HttpReader[GraphQl]):
    async def fetch(self, query: GraphQl, values: Mapping[str, str]) -> Sequence[Record] | None:
        types = query.operation.types
        variables = {
            name: _filled(name, value, types.get(name, ""), values)
            for name, value in query.variables.items()
        }
        collector, trail = Collector(query), Trail(query.max_pages)
        total: int | None = None
        cursor = None
        while True:
            trail.visit(cursor)
            request = {"query": query.graphql_query, "variables": variables}
            body = _checked(await self.ask(httpx.URL(query.base_url), collector.spend, request))
            path = _path(query, body)
            found = field_of(body, path)
            if found is None and query.null_is_absent and cursor is None:
                return None
            rows = _rows(query, path, found)
            collector.add_page(rows)
            signs = envelope.Signs()
            around = enclosing(body, path)
            envelope.read_body(signs, around)
            if signs.cut:
                raise CannotRead(f"the answer says that it is not whole (`{signs.cut}`)")
            if signs.total is not None:
                total = max(total or 0, signs.total)
            if cursor is None and field_of(around[-1], "pageInfo.hasPreviousPage") is True:
                raise CannotRead("the query does not start at the first record")
            if not (signs.more or ((signs.onward or signs.link) and not signs.no_more)):
                break
            cursor = _cursor(signs, found)
            if query.cursor_variable is None or cursor is None:
                raise CannotRead(
                    "the answer has more pages: select `pageInfo { hasNextPage endCursor }`, "
                    "and give the connection `after: $after`"
                )
            variables = {**variables, query.cursor_variable: cursor}
        require_total(total, len(collector.records))
        if signs.short_of(len(collector.records), trail.pages):
            raise CannotRead("the answer says that there are more records than it gives")
        if total is None and not (signs.no_more or signs.no_next):
            _require_short_page(query, path, variables, found)
        return collector.records


def _filled(name: str, value: Any, declared: str, values: Mapping[str, str]) -> Any:
    """A variable's value. Files and inputs hold only text, so the declared type converts it."""
    if isinstance(value, dict):
        return {key: _filled(name, item, "", values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(name, item, declared, values) for item in value]
    if not isinstance(value, str):
        return value
    text = render(value, values)
    declared = declared.strip("[]")
    try:
        if declared == "Boolean":
            return {"true": True, "false": False}[text.strip().lower()]
        return {"Int": int, "Float": float}.get(declared, str)(text)
    except (KeyError, ValueError):
        raise CannotRead(f"the value for ${name} does not fit its type, {declared}") from None


def _checked(answer: Answer) -> Any:
    """The body, unless it has `errors`: data that comes beside them may be any part."""
    try:
        body = parse_json(answer.content) if answer.status in (400, 422) else answer.json()
    except ValueError:
        body = answer.json()
    if not isinstance(body, dict):
        raise CannotRead("the answer is not a GraphQL result")
    if envelope.reported_error(body):
        # An error's text may quote a variable. This much of it quotes only the query.
        unknown = re.match(
            r"Cannot query field ['\"]\w+['\"] on type ['\"]\w+['\"]",
            str(field_of(body, "errors.0.message")),
        )
        raise CannotRead("the answer has `errors`" + (f": {unknown[0]}" if unknown else ""))
    return body if answer.status == 200 else answer.json()


def _path(query: GraphQl, body: Any) -> str:
    """The records' place in the whole answer, down to a connection's list."""
    path = f"data.{query.graphql_records_path}"
    if path.startswith("data.data.") and field_of(body, "data.data") is MISSING:
        path = query.graphql_records_path
    found = field_of(body, path)
    inner = [name for name in _LISTS if isinstance(found, dict) and name in found]
    return f"{path}.{inner[0]}" if inner else path


def _rows(query: GraphQl, path: str, found: Any) -> list[Any]:
    if not isinstance(found, list | dict):
        raise CannotRead(f"the answer has no records at `{query.graphql_records_path}`")
    rows = found if isinstance(found, list) else [found]
    if path.endswith(".edges"):
        rows = [field_of(edge, "node") for edge in rows]
    if any(name.endswith("hasNextPage") and value is True for name, value in leaves(rows)):
        raise CannotRead("a list inside a record has more pages: give it a larger `first`")
    return rows


def _cursor(signs: envelope.Signs, found: Any) -> Any:
    last_edge = field_of(found[-1], "cursor") if isinstance(found, list) and found else None
    offered = (*signs.onward.values(), signs.link, last_edge)
    return next((cursor for cursor in offered if type(cursor) in (str, int)), None)


def _require_short_page(
    query: GraphQl, path: str, variables: Mapping[str, Any], found: Any
) -> None:
    """An answer that says nothing of its end is whole only if it was not cut at a page size."""
    sizes = query.operation.limits
    size = next((sizes[part] for part in reversed(path.split(".")) if part in sizes), None)
    limit = envelope.whole_number(variables.get(size) if isinstance(size, str) else size)
    length = len(found) if isinstance(found, list) else 0
    # A connection that is given no size has one of the server's choosing.
    if is_full(length, limit) or (length and limit is None and path.endswith(_LISTS)):
        raise CannotRead(
            "the answer may be one page of several: select `pageInfo { hasNextPage endCursor }` "
            "or `totalCount`"
        )
