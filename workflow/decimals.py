"""Amounts as people write them. One that can be read in two ways is never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|INR|SEK|NOK|DKK|PLN|MXN|BRL)"
_AMOUNT = re.compile(
    rf"(?P<a>[-+(]?) ?(?:{_CURRENCY} ?)?(?P<b>[-(]?)(?P<digits>[0-9.,' ]*[0-9])"
    rf"(?: ?{_CURRENCY})?(?P<c>[-)]?)"
)
_PLAIN_SIGNS = str.maketrans({"−": "-", "’": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_WIDE = re.compile("[\uff01-\uff5e]")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[Ee][+-]?[0-9]{1,2}")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}


def _narrow(wide: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", wide[0])


def _written_with(mark: str, other: str) -> re.Pattern[str]:
    # Groups of three, or the Indian two and three.
    groups = rf"[1-9][0-9]{{0,2}}(?P<s>[{other}' ])(?:[0-9]{{2,3}}(?P=s))*[0-9]{{3}}"
    return re.compile(rf"(?P<whole>[0-9]*|{groups})(?:[{mark}](?P<part>[0-9]+))?")


_BY_MARK = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def _readings(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark that it can be read with."""
    amount = _AMOUNT.fullmatch(_WIDE.sub(_narrow, text).translate(_PLAIN_SIGNS))
    if not amount or (sign := _SIGNS.get(amount["a"] + amount["b"] + amount["c"])) is None:
        return {}
    readings = {}
    for mark, pattern in _BY_MARK.items():
        if match := pattern.fullmatch(amount["digits"].strip()):
            whole = re.sub(r"\D", "", match["whole"]) or "0"
            readings[mark] = Decimal(f"{sign}{whole}.{match['part'] or ''}")
    return readings


def marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some value of a column proves."""
    readings = (_readings(text) for text in set(texts))
    return {mark for reading in readings if len(reading) == 1 for mark in reading}


def read_decimal(text: str, mark: str | None = None, *, point_is_usual: bool = True) -> Decimal:
    """The number that a text names. The `ValueError` continues a sentence that begins with it."""
    if _SCIENTIFIC.fullmatch(text):
        if "." not in f"{Decimal(text):f}"[:-2]:
            raise ValueError("has been rounded by its scientific form. Export it in full")
        return Decimal(text)
    readings = _readings(text)
    if not readings:
        raise ValueError("is not a number")
    if mark:
        if mark not in readings:
            raise ValueError(f'is not a number with "{mark}" as its decimal mark')
        return readings[mark]
    if len(set(readings.values())) == 1 or (point_is_usual and "," not in text):
        return next(iter(readings.values()))
    small, large = sorted(readings.values(), key=abs)
    raise ValueError(
        f'is ambiguous: it could be {small} or {large}. Give --decimal-mark "." or ",", or '
        "declare the input's `file_format`"
    )


@dataclass(frozen=True)
class NumberFormat:
    """A format such as `0.00`, `#.##0,00`, `$#,##0.00` or `%.2f`."""

    places: int
    mark: str = "."
    thousands: str = ""
    before: str = ""
    after: str = ""

    @classmethod
    def parse(cls, form: str) -> Self:
        if match := re.fullmatch(r"(?:%|\{:)?(,?)\.([0-9])f\}?", form):
            return cls(int(match[2]), thousands=match[1])
        match = re.fullmatch(r"([^#0-9%]*)(?:#([.,' ])##)?0(?:([.,])(0+))?([^#0-9%]*)", form)
        if not match or (match[2] and match[2] == match[3]):
            raise ValueError(f'"{form}" is no number format. Examples: "0.00", "#.##0,00"')
        mark = match[3] or ("," if match[2] == "." else ".")
        return cls(len(match[4] or ""), mark, match[2] or "", match[1], match[5])

    def show(self, number: Decimal) -> str:
        digits = f"{number.copy_abs():,.{self.places}f}"
        if Decimal(digits.replace(",", "")) != number.copy_abs():
            raise ValueError(
                f"has more than the {self.places} decimal places of its `screen_format`, and "
                "is never rounded"
            )
        digits = digits.translate(str.maketrans({",": self.thousands, ".": self.mark}))
        return f"{'-' if number < 0 else ''}{self.before}{digits}{self.after}"
