"""A save's identity checks and checks in words, for `lint` and `bind-record-checks` to print."""

from collections.abc import Mapping

from ..core.checks import Check, EachLine
from ..core.steps import Identity
from ..verifiers import Source


def describe_identity(identity: Identity) -> str:
    if identity.new_record:
        return f"a new record, by {identity.new_record.describe()}"
    if identity.url:
        return f"the address is {identity.url}"
    test = f"shows {', '.join(identity.shows)}" if identity.shows else f"is {identity.is_}"
    return f"{identity.describe()} {test}"


def describe_check(check: Check) -> str:
    where = ", ".join(f"{field} = {value}" for field, value in check.where.items())
    if check.deletes:
        return f"deletes the record where {where}"
    if check.updates:
        return f"updates {', '.join(check.updates)} where {where}"
    records = [
        f"({', '.join(record.record)}) for each of {record.for_each}"
        if isinstance(record, EachLine)
        else f"({', '.join(record)})"
        for record in check.creates or ()
    ]
    return f"creates {' and '.join(records)} where {where}"


def strength_of(check: Check, sources: Mapping[str, Source]) -> str | None:
    return str(sources[check.source].strength) if check.source in sources else None


def compared_fields(check: Check) -> list[tuple[str, str]]:
    """Each field that a check would miss a wrong value in, with its template."""
    records = [c.record if isinstance(c, EachLine) else c for c in check.creates or ()]
    changes = {k: v if isinstance(v, str) else v.amount for k, v in (check.updates or {}).items()}
    return [pair for group in (check.where, *records, changes) for pair in group.items()]
