"""Reads a `fhir` source.

A Bundle is read as plain JSON. Real servers break the specification in small ways, and a
resource that a typed model would reject over some other field is still evidence.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from ...core.snapshots import Record, value_of
from ...core.templates import render
from ..errors import CannotRead
from ..fhir import Fhir
from ..records import Collector
from .envelope import whole_number
from .http import Answer, HttpReader, Trail, refusal
from .paging import USUAL_CAPS, require_total

_PARTIAL = ("incomplete", "too-costly", "timeout", "throttled", "suppressed", "transient")
_DEFAULT_PAGES = USUAL_CAPS | {10, 20, 25, 30}


class FhirReader(HttpReader[Fhir]):
    HEADERS = {"Accept": "application/fhir+json", "Prefer": "handling=strict"}

    async def fetch(self, query: Fhir, values: Mapping[str, str]) -> Sequence[Record]:
        search = _search(query, values)
        collector, trail = Collector(query), Trail(query.max_pages)
        withdrawn: set[Any] = set()
        total: int | None = None
        url, was_led, seen, previous = search, False, 0, None
        while True:
            trail.visit(url)
            bundle = _bundle(await self.ask(url, collector.spend))
            matches = _matches(bundle, query.resource_type)
            link = _next_link(bundle)
            if (counted := whole_number(bundle.get("total"))) is not None:
                total = max(total or 0, counted)
            if total is None and not (link or was_led) and _may_be_cut(search, len(matches)):
                # Some servers never link to a next page, and count only when they are asked.
                if url.params.get("_total") == "accurate":
                    raise CannotRead("the Bundle is a full page, with no next link and no total")
                url = search = search.copy_set_param("_total", "accurate")
                continue
            if matches and matches == previous:
                if not was_led:
                    raise CannotRead(f"the Bundle counts {total} resources and gives {seen}")
                raise CannotRead("the next page repeats the one before, so the pages never end")
            previous, seen = matches, seen + len(matches)
            withdrawn |= {match.get("id", id(match)) for match in matches if _withdrawn(match)}
            collector.add_page(match for match in matches if not _withdrawn(match))
            if link:
                url, was_led = url.join(link), True
            elif matches and not was_led and seen < (total or 0):
                url = search.copy_set_param("_offset", seen)
            else:
                require_total(total, len(collector.records) + len(withdrawn))
                return collector.records


def _search(query: Fhir, values: Mapping[str, str]) -> httpx.URL:
    pairs = [
        (name, render(template, values, lambda value: re.sub(r"([\\,|$])", r"\\\1", value)))
        for name, templates in query.search_params.items()
        for template in templates
    ]
    address = f"{query.base_url.rstrip('/')}/{query.resource_type}"
    return httpx.URL(f"{address}?{urlencode(pairs, quote_via=quote)}" if pairs else address)


def _may_be_cut(search: httpx.URL, length: int) -> bool:
    return length in _DEFAULT_PAGES or length == whole_number(search.params.get("_count"))


def _bundle(answer: Answer) -> Mapping[str, Any]:
    if answer.status == 400:
        raise CannotRead(f"{refusal(400)}: it may not know one of the `search_params`")
    body = answer.json()
    kind = body.get("resourceType") if isinstance(body, dict) else None
    if kind == "OperationOutcome":
        raise CannotRead("the answer is an OperationOutcome and not a Bundle")
    # Some servers call the result of a search a collection.
    if kind != "Bundle" or body.get("type", "searchset") not in ("searchset", "collection"):
        raise CannotRead("the answer is not a Bundle of search results")
    return body


def _matches(bundle: Mapping[str, Any], resource_type: str) -> list[dict[str, Any]]:
    entries = bundle.get("entry") or []
    if not isinstance(entries, list):
        raise CannotRead("the Bundle's `entry` is not a list")
    matches = []
    for entry in entries:
        resource = entry.get("resource") if isinstance(entry, dict) else None
        if not isinstance(resource, dict) or "resourceType" not in resource:
            raise CannotRead("an entry of the Bundle holds no resource")
        if resource["resourceType"] == "OperationOutcome":
            _require_harmless(resource)
        elif resource["resourceType"] == resource_type and (
            value_of(entry, "search.mode") not in ("include", "outcome")
        ):
            matches.append(resource)
    return matches


def _require_harmless(outcome: Mapping[str, Any]) -> None:
    for issue in outcome.get("issue") or ():
        if issue.get("code") in _PARTIAL:
            raise CannotRead(f"the server says that its answer is not whole ({issue['code']})")
        if issue.get("severity") not in ("information", "warning"):
            raise CannotRead("the Bundle holds an OperationOutcome that reports an error")


def _next_link(bundle: Mapping[str, Any]) -> str | None:
    for link in bundle.get("link") or ():
        if link.get("relation") == "next":
            if not link.get("url"):
                raise CannotRead("the Bundle's next link has no address")
            return link["url"]
    return None


def _withdrawn(resource: Mapping[str, Any]) -> bool:
    """A Condition or an AllergyIntolerance says it in `verificationStatus`."""
    codings = value_of(resource, "verificationStatus.coding")
    codes = [coding.get("code") for coding in codings] if isinstance(codings, list) else []
    return "entered-in-error" in (resource.get("status"), resource.get("lifecycleStatus"), *codes)
