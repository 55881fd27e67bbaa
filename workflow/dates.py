"""Dates as people write them. One that can be read in two ways is never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import cache

_WORDS = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d"}
_WORDS |= {"M": "%-m", "D": "%-d"}
_MONTHS = "january february march april may june july august september october november december"
_MIDNIGHT = re.compile(r"[T ]+(0?0:00(:00(\.0+)?)?(Z|\+00:?00)?|12:00(:00)? ?AM)$", re.IGNORECASE)
_TIME = re.compile(r"[0-9]:[0-9]{2}")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})")
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})()([01][0-9])([0-3][0-9])")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r",?[-/ ](?P<year>[0-9]{4}|[0-9]{2})"
_WITH_NAME = [f"{_WEEKDAY}{_DAY}[-/ ]{_MONTH}{_YEAR}", f"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}{_YEAR}"]


@cache
def date_pattern(form: str) -> str:
    """A format for `strftime`, from one that is so already or from one like `DD/MM/YYYY`."""
    pattern = form
    if "%" not in form:
        pattern = re.sub("|".join(_WORDS), lambda word: _WORDS[word[0]], form.upper())
    used = set(re.findall(r"%-?(.?)", pattern))
    if not (
        used & set("Yy") and used & set("mbB") and "d" in used and used <= set("YymbBdaAHIMSp")
    ):
        raise ValueError(f'"{form}" is no date format: it needs day, month and year, as "%d/%m/%Y"')
    return pattern


def show_date(day: date, form: str) -> str:
    # Not every platform's `strftime` has the unpadded forms, or pads a year.
    own = {"%-d": str(day.day), "%-m": str(day.month), "%Y": f"{day.year:04}"}
    return day.strftime(re.sub("|".join(own), lambda code: own[code[0]], date_pattern(form)))


def read_date(text: str, form: str | None = None) -> date:
    """The day that a text names. The `ValueError` continues a sentence that begins with it."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    day_only = _MIDNIGHT.sub("", text)
    if form:
        for candidate in (text, day_only):
            with suppress(ValueError):
                return datetime.strptime(candidate, date_pattern(form).replace("%-", "%")).date()
    try:
        if match := _YEAR_FIRST.fullmatch(day_only) or (not form and _COMPACT.fullmatch(day_only)):
            return _day(match[1], match[3], match[4])
        for pattern in _WITH_NAME:
            if match := re.fullmatch(pattern, day_only.lower()):
                return _with_month_name(match)
    except ValueError:
        if not form:
            raise
    if form:
        raise ValueError(f'is not a date in the format "{form}"')
    if match := _YEAR_LAST.fullmatch(day_only):
        return _day_or_month_first(*match.groups())
    if re.fullmatch(r"[0-9]{5}", text):
        raise ValueError("is a spreadsheet's count of days. Format the column as a date")
    if _TIME.search(day_only):
        raise ValueError(
            "has a time of day. To drop it, give the whole format, such as "
            '--date-format "%Y-%m-%d %H:%M"'
        )
    raise ValueError('is not a date. Write it as 2026-04-03, or give --date-format "%d/%m/%Y"')


def _day(year: str, month: str | int, day: str) -> date:
    try:
        return date(int(year), int(month), int(day))
    except ValueError:
        raise ValueError("is not a day of the calendar") from None


def _no_century(example: str) -> ValueError:
    return ValueError(
        f'has no century. Write the year in full, or give --date-format "{example}", which '
        "reads 69 to 99 as 19xx and the rest as 20xx"
    )


def _with_month_name(match: re.Match[str]) -> date:
    months = [n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(match["month"])]
    if len(months) != 1:
        raise ValueError("has a month that is not English. Write it as 2026-04-03")
    if len(match["year"]) == 2:
        raise _no_century("%d-%b-%y")
    return _day(match["year"], months[0], match["day"])


def _day_or_month_first(first: str, mark: str, second: str, year: str) -> date:
    if len(year) == 2:
        raise _no_century(mark.join(["%m", "%d", "%y"] if int(second) > 12 else ["%d", "%m", "%y"]))
    if int(first) > 12 or int(first) == int(second):
        return _day(year, second, first)
    if int(second) > 12:
        return _day(year, first, second)
    raise ValueError(
        f'is ambiguous: day or month could come first. Give --date-format "%d{mark}%m{mark}%Y" '
        f'or "%m{mark}%d{mark}%Y", or declare the input\'s `file_format`'
    )
