"""Finding the field of a record in which a value that was entered has landed."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..core.compare import MapRule, Rule, same, tidy

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_PHONE = re.compile(r"[0-9+() ./-]{7,}")


class Landing(NamedTuple):
    field: str
    rule: Rule | None = None
    """How the stored form differs from the value."""


def landings(
    text: str, record: Mapping[str, str], options: Mapping[str, str] | None = None
) -> list[Landing]:
    """The fields that hold the value as it is, or else those that hold it in another form."""
    if not tidy(text):
        return []
    if exact := [Landing(field) for field, stored in record.items() if same(text, stored)]:
        return exact
    found = {}
    for field, stored in record.items():
        for rule in _plausible_rules(text, stored, options or {}):
            if same(text, stored, [rule]):
                found.setdefault(field, Landing(field, rule))
    return list(found.values())


def _plausible_rules(text: str, stored: str, options: Mapping[str, str]) -> Iterator[Rule]:
    """`digits` would find "Room 12" in every field that holds a 12, so each rule has its place."""
    if _DAY.fullmatch(text):
        yield "date"
    elif _PHONE.fullmatch(text) and _PHONE.fullmatch(stored) and text.count(".") != 1:
        yield "digits"
    if "." in text + stored:
        yield "decimal"
    yield "ignore_case"
    if re.search("[<&]", stored):
        yield "html_text"
    if text in options:
        yield MapRule(map={label: code for label, code in options.items() if label and code})


def containing(text: str, record: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The fields in which the value stands with a little fixed text, as in `Patient/p12`."""
    pattern = re.compile(rf"([^0-9]{{0,40}})(?<![^\W_]){re.escape(text)}(?![^\W_])([^0-9]{{0,40}})")
    matches = {field: pattern.fullmatch(stored) for field, stored in record.items()}
    return {f: (m[1], m[2]) for f, m in matches.items() if m and len(text) >= 3}


def resembling(text: str, record: Mapping[str, str]) -> list[str]:
    """The fields that hold the value cut short, or amid other text."""
    pairs = ((field, tidy(stored)) for field, stored in record.items())
    return [f for f, s in pairs if min(len(s), len(text)) >= 6 and (s in text or text in s)]
