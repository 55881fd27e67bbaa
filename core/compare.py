"""When a value in a record is the value that was meant: by meaning, and no further."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from html.parser import HTMLParser
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Discriminator, Tag

from .model import Model


class MapRule(Model):
    """The record holds a code where the screen takes a word."""

    map: dict[str, str]


Rule = Annotated[
    Annotated[
        Literal["digits", "ignore_case", "white_space", "html_text", "date", "datetime", "decimal"],
        Tag("<name>"),
    ]
    | Annotated[MapRule, Tag("<map>")],
    Discriminator(lambda rule: "<name>" if isinstance(rule, str) else "<map>"),
]
"""A declared way in which a field may differ from its input and still be the same."""

# No leading zeros: `001234` is an id, and only looks like a number.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_DECLARED_NUMBER = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+(?=\.))?(\.[0-9]+)?")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def tidy(text: str) -> str:
    """Drop what no application preserves: Unicode form, line ends and outer white space."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).strip()


def as_text(value: Any) -> str:
    """A record's value as a person would write it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        return format(number, "f") if abs(number.adjusted()) < 100 else str(number)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, list | tuple):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_text(item)}" for key, item in value.items()) + "}"
    return str(value)


def as_number(value: Any) -> Decimal | None:
    """The value of a field that is declared to be a number, or None if it holds none."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float | Decimal):
        number = Decimal(str(value))
        return number if number.is_finite() else None
    text = tidy(as_text(value))
    if text.strip("+-") and _DECLARED_NUMBER.fullmatch(text):
        return Decimal(text.replace(",", ""))
    return None


def matcher(
    expected: str, rules: Sequence[Rule] = (), timezone: str | None = None
) -> Callable[[Any], bool]:
    """A test for one field. It is built once, because it may see a hundred thousand records."""
    wanted = tidy(expected)
    for rule in rules:
        if isinstance(rule, MapRule):
            wanted = {tidy(k): tidy(v) for k, v in rule.map.items()}.get(wanted, wanted)
    zone = ZoneInfo(timezone) if timezone else None
    loose = _loose_matcher(wanted, [rule for rule in rules if isinstance(rule, str)], zone)

    def matches(value: Any) -> bool:
        if isinstance(value, str):
            if value == wanted or tidy(value) == wanted:
                return True
        elif isinstance(value, list | tuple):
            return matches(value[0]) if len(value) == 1 else not value and not wanted
        elif _equals_typed(wanted, value, zone):
            return True
        return loose is not None and loose(value)

    return matches


def same(expected: str, value: Any, rules: Sequence[Rule] = ()) -> bool:
    return matcher(expected, rules)(value)


def _equals_typed(wanted: str, value: Any, zone: tzinfo | None) -> bool:
    if value is None:
        return not wanted
    if isinstance(value, bool):
        return wanted.lower() == as_text(value)
    if isinstance(value, int | float | Decimal):
        return bool(_NUMBER.fullmatch(wanted)) and Decimal(wanted) == as_number(value)
    if isinstance(value, datetime):
        return _instant(wanted, zone) == _instant(value, zone)
    if isinstance(value, time):
        return value.isoformat() in (wanted, f"{wanted}:00")
    return not isinstance(value, dict) and as_text(value) == wanted


def _loose_matcher(
    wanted: str, rules: Sequence[str], zone: tzinfo | None
) -> Callable[[Any], bool] | None:
    if not rules:
        return None

    def fold(value: Any, stored: bool) -> Any:
        if "html_text" in rules:
            # What was typed is text already: a "<b>" in it is not markup.
            value = " ".join((html_text(as_text(value)) if stored else value).split())
        if "date" in rules:
            return _day(value, zone)
        if "datetime" in rules:
            return _instant(value, zone)
        if "decimal" in rules:
            return as_number(value)
        text = tidy(as_text(value))
        if "white_space" in rules:
            text = " ".join(text.split())
        if "digits" in rules:
            # Otherwise "n/a" would equal a blank, and every other word.
            return "".join(filter(str.isdecimal, text)) or None
        return text.casefold() if "ignore_case" in rules else text

    folded = fold(wanted, stored=False)
    return lambda value: folded is not None and fold(value, stored=True) == folded


def _moment(value: Any) -> datetime | None:
    if isinstance(value, datetime):
        return value
    text = tidy(as_text(value))
    try:
        return datetime.fromisoformat(text) if _ISO_DAY.match(text) else None
    except ValueError:
        return None


def _instant(value: Any, zone: tzinfo | None) -> datetime | None:
    moment = _moment(value)
    return moment and (moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC))


def _day(value: Any, zone: tzinfo | None) -> date | None:
    moment = _moment(value)
    return moment and (moment.astimezone(zone) if zone and moment.tzinfo else moment).date()


class _TextOfHtml(HTMLParser):
    BREAKS = re.compile(r"br|hr|p|div|li|t[rdh]|h[1-6]|pre|blockquote")

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self.BREAKS.fullmatch(tag):
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def html_text(markup: str) -> str:
    parser = _TextOfHtml()
    parser.feed(markup)
    parser.close()
    return "".join(parser.parts)
