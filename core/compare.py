"""When a value in a record is the value that was meant: by meaning, and no further."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from html import escape
from itertools import repeat
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Discriminator, Field, Tag, model_validator

from .markup import html_text
from .model import Model

_EPOCHS = {"epoch": 1, "epoch_ms": 1000}


class MapRule(Model):
    """The record holds a code where the screen takes a word."""

    map: dict[str, str]


class WrapRule(Model):
    """The application puts text of its own around the value. `*` stands for a part that varies."""

    prefix: str = ""
    suffix: str = ""

    @model_validator(mode="after")
    def _has_fixed_edges(self) -> Self:
        if not (self.prefix + self.suffix).strip():
            raise ValueError("give `map`, `prefix` or `suffix`")
        if self.prefix.rstrip().endswith("*") or self.suffix.lstrip().startswith("*"):
            raise ValueError("a `*` beside the value would hide text that was added to it")
        return self

    def inside(self, text: str) -> str | None:
        """What stands between the prefix and the suffix, or None if either is not there."""
        before, after = _pattern(tidy(self.prefix)), _pattern(tidy(self.suffix)[::-1])
        start = before.match(text := tidy(text))
        end = start and after.match(text[start.end() :][::-1])
        return text[start.end() : len(text) - end.end()] if start and end else None


def _pattern(wrapping: str) -> re.Pattern[str]:
    return re.compile(".{0,200}?".join(map(re.escape, wrapping.split("*"))))


class FormRule(Model):
    """The record writes a day or a number in a way of its own."""

    date_format: str | None = None
    """A strptime pattern such as `%d/%m/%Y`, or `epoch` or `epoch_ms`."""
    decimal_mark: Literal[".", ","] | None = None
    """The other of the two, a space or an apostrophe may stand between thousands."""
    times: Decimal | None = Field(default=None, gt=0)
    """The record holds the number times this: 100 for cents."""

    @model_validator(mode="after")
    def _a_day_or_a_number(self) -> Self:
        if bool(self.date_format) == bool(self.decimal_mark or self.times):
            raise ValueError("give `date_format`, or else `decimal_mark` or `times`")
        form = self.date_format or "epoch"
        if form not in _EPOCHS and not all(re.search(f"%[{c}]", form) for c in ("d", "mbB", "Yy")):
            raise ValueError('`date_format` needs day, month and year, as in "%d/%m/%Y"')
        return self

    def holds(self, wanted: str, value: Any, zone: tzinfo | None) -> bool:
        if self.date_format:
            day = self._day_in(tidy(as_text(value)), self.date_format, zone)
            return day is not None and day.isoformat() == wanted
        number, stored = as_number(wanted), self._number_in(value)
        return number is not None and stored == number * (self.times or 1)

    def _day_in(self, text: str, form: str, zone: tzinfo | None) -> date | None:
        try:
            if form in _EPOCHS:
                return datetime.fromtimestamp(int(text) / _EPOCHS[form], zone or UTC).date()
            return datetime.strptime(text, form).date()
        except (ValueError, OverflowError, OSError, re.error):
            return None

    def _number_in(self, value: Any) -> Decimal | None:
        if not (self.decimal_mark and isinstance(value, str)):
            return as_number(value)
        between = f"[{'.' if self.decimal_mark == ',' else ','}'\u2019\\s]"
        whole, _, part = tidy(value).partition(self.decimal_mark)
        if re.fullmatch(rf"-?[0-9]{{1,3}}({between}[0-9]{{3}})+", whole):
            whole = re.sub(between, "", whole)
        plain = f"{whole}.{part}" if part else whole
        return as_number(plain) if re.fullmatch(r"-?[0-9]+", whole) else None


class Spelt(str):
    """A value that its source knows to have other spellings, such as a FHIR reference."""

    others: frozenset[str]

    @classmethod
    def also(cls, text: str, others: Iterable[str]) -> Self:
        value = cls(text)
        value.others = frozenset(others)
        return value


def _rule_tag(rule: Any) -> str:
    if isinstance(rule, str):
        return "<name>"
    keys = rule.keys() if isinstance(rule, dict) else set()
    if isinstance(rule, FormRule) or keys & FormRule.model_fields.keys():
        return "<form>"
    wraps = isinstance(rule, WrapRule) or (isinstance(rule, dict) and "map" not in rule)
    return "<wrap>" if wraps else "<map>"


Rule = Annotated[
    Annotated[
        Literal["digits", "ignore_case", "white_space", "html_text", "date", "datetime", "decimal"],
        Tag("<name>"),
    ]
    | Annotated[MapRule, Tag("<map>")]
    | Annotated[FormRule, Tag("<form>")]
    | Annotated[WrapRule, Tag("<wrap>")],
    Discriminator(_rule_tag),
]
"""A declared way in which a field may differ from its input and still be the same."""

# No leading zeros: `001234` is an id, and only looks like a number.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_DECLARED_NUMBER = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+(?=\.))?(\.[0-9]+)?")
_MILLISECONDS = re.compile(r"/Date\((-?[0-9]{1,15})([+-][0-9]{4})?\)/")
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
    if form := next((rule for rule in rules if isinstance(rule, FormRule)), None):
        # Such a rule says how to read the field, so its bare text never counts: 12 is not 12 cents.
        return partial(_in_form, form, wanted, rules, zone)
    wraps = [rule for rule in rules if isinstance(rule, WrapRule)]
    may_be_a_date = bool(_ISO_DAY.match(wanted))

    def matches(value: Any) -> bool:
        if isinstance(value, str):
            if value == wanted or tidy(value) == wanted:
                return True
            if type(value) is Spelt and wanted in value.others:
                return True
            if may_be_a_date and _MILLISECONDS.fullmatch(value):
                return _instant(wanted, zone) == _instant(value, zone) or bool(
                    loose and loose(value)
                )
            if wraps and any(map(is_wanted_inside, wraps, repeat(value))):
                return True
        elif isinstance(value, list | tuple):
            return matches(value[0]) if len(value) == 1 else not value and not wanted
        elif _equals_typed(wanted, value, zone):
            return True
        return loose is not None and loose(value)

    def is_wanted_inside(rule: WrapRule, value: str) -> bool:
        is_markup = "html_text" in rules
        inner = rule.inside(html_text(value) if is_markup else value)
        if inner is None:
            return False
        return tidy(inner) == wanted or bool(loose and loose(escape(inner) if is_markup else inner))

    return matches


def _in_form(
    form: FormRule, wanted: str, rules: Sequence[Rule], zone: tzinfo | None, value: Any
) -> bool:
    if not wanted:
        return not tidy(as_text(value))
    inner = (rule.inside(as_text(value)) for rule in rules if isinstance(rule, WrapRule))
    return any(form.holds(wanted, one, zone) for one in (value, *filter(None, inner)))


def matching(
    expected: str, values: list[Any], rules: Sequence[Rule] = (), timezone: str | None = None
) -> list[bool]:
    """What `matcher` says of each value. A column of plain text needs no call for each."""
    wanted = tidy(expected)
    is_plain = not rules and not _ISO_DAY.match(wanted) and set(map(type, values)) == {str}
    if is_plain and (whole := "".join(values)).isascii() and "\r" not in whole:
        return [value.strip() == wanted for value in values]
    return list(map(matcher(expected, rules, timezone), values))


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
        if match := _MILLISECONDS.fullmatch(text):
            return _from_milliseconds(int(match[1]), match[2])
        return datetime.fromisoformat(text) if _ISO_DAY.match(text) else None
    except (ValueError, OverflowError):
        return None


def _from_milliseconds(count: int, offset: str | None) -> datetime:
    """`/Date(1775174400000)/`, as OData 2 and .NET write a time. A bare day is midnight in UTC."""
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=count)
    if offset:
        return moment.astimezone(datetime.strptime(offset, "%z").tzinfo)
    return moment.replace(tzinfo=None) if moment.time() == time() else moment


def _instant(value: Any, zone: tzinfo | None) -> datetime | None:
    moment = _moment(value)
    return moment and (moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC))


def _day(value: Any, zone: tzinfo | None) -> date | None:
    moment = _moment(value)
    return moment and (moment.astimezone(zone) if zone and moment.tzinfo else moment).date()
