"""Reads a `rest` source."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import httpx

from ...core.compare import as_text
from ...core.snapshots import MISSING, Record, field_of, leaves
from ...core.templates import render_url
from ..errors import CannotRead
from ..records import Collector
from ..rest import ITEM, Rest
from .http import HttpReader, Trail
from .paging import Pager
from .wrapping import unwrap

_AT_ONCE = 4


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
            listed, around = unwrap(body, query.records_key, query.id_field)
            rows = await self._whole(query, values, listed, collector.spend)
            collector.add_page(_with_shared(query, body, rows))
            url = pager.after(answer, body, around, listed, len(collector.records))
        return collector.records

    async def _whole(
        self,
        query: Rest,
        values: Mapping[str, str],
        listed: list[Any],
        spend: Callable[[int], None],
    ) -> list[Any]:
        """The records themselves, where the list has only their ids or summaries."""
        if not query.each_path:
            return listed
        template = query.below_base(query.each_path)

        async def one(item: Any) -> dict[str, Any]:
            summary = item if isinstance(item, dict) else {query.id_field: item}
            named = {f"{ITEM}.{name}": as_text(value) for name, value in leaves(summary)}
            answer = await self.ask(httpx.URL(render_url(template, {**values, **named})), spend)
            rows, _ = unwrap(answer.json(), query.each_key or "", query.id_field)
            if len(rows) != 1 or not isinstance(rows[0], dict):
                raise CannotRead("`each_path` does not give exactly one record")
            return summary | rows[0]

        rows: list[Any] = []
        for start in range(0, len(listed), _AT_ONCE):
            batch = map(one, listed[start : start + _AT_ONCE])
            for row in await asyncio.gather(*batch, return_exceptions=True):
                if isinstance(row, BaseException):
                    raise row
                rows.append(row)
        return rows


def _with_shared(query: Rest, body: Any, rows: list[Any]) -> list[Any]:
    shared = {name: field_of(body, path) for name, path in query.shared_fields.items()}
    if missing := [name for name, value in shared.items() if value is MISSING]:
        raise CannotRead(f"the answer has no `{query.shared_fields[missing[0]]}` (`shared_fields`)")
    # A record's own field comes first: it may show that the record is someone else's.
    return [shared | row if isinstance(row, dict) else row for row in rows] if shared else rows
