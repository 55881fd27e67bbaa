"""Whether a screen shows the record that was meant. There is no "nearly".

Text from a screen comes as *blocks*: one string for each cell, paragraph or line. A value must
stand whole in a block, so that "Belford, Phil" is not found in "Belford, Phil Jr".
"""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from .compare import Rule, matcher

SEPARATORS = "|—–·•:;()[]"

# What may lie between two listed values that bound each other.
_BETWEEN = re.compile(r" ?[,#]? ?")
_THOUSANDS = re.compile(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_WORD = re.compile(rf"[^ ,#{re.escape(SEPARATORS)}]+")
_BACKWARDS = "\u202e"  # what follows this mark is drawn from right to left
_LONGEST_LOOSE_VALUE = 8  # words
_MOST_READINGS = 10_000


class Span(NamedTuple):
    """Where a value stands, and whether the text itself ends it on each side."""

    block: int
    start: int
    end: int
    closed_left: bool
    closed_right: bool


def normal(text: str) -> str:
    """White space and Unicode form are all that two texts may differ in."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text)).split())


def is_id(value: str) -> bool:
    """An id is one word that holds a digit."""
    return " " not in value and any(map(str.isdecimal, value))


def is_exactly(expected: str, blocks: Sequence[str], rules: Sequence[Rule] = ()) -> bool:
    """Whether all of the text is the expected text."""
    wanted = normal(expected)
    return bool(wanted) and matcher(wanted, rules)(normal(" ".join(blocks)))


def shows(values: Sequence[str], blocks: Sequence[str], rules: Sequence[Rule] = ()) -> bool:
    return locate(values, blocks, rules) is not None


def locate(
    values: Sequence[str], blocks: Sequence[str], rules: Sequence[Rule] = ()
) -> tuple[Span, ...] | None:
    """A place of its own for each value to stand whole, or None if there is no such reading."""
    wanted = _distinct(values)
    if not wanted or not all(wanted):
        return None
    texts = [normal(block) for block in blocks]
    places: list[list[Span]] = []
    for value in wanted:
        places.append(list(_places(value, texts, rules)))
        if not places[-1]:
            return None

    def whole(index: int, span: Span, others: Sequence[Sequence[Span]]) -> bool:
        left, right = span.closed_left, span.closed_right
        for other, spans in enumerate(others):
            if other != index and not (left and right):
                tight = _may_touch(wanted[index], wanted[other])
                left = left or any(_adjoin(s, span, texts, tight) for s in spans)
                right = right or any(_adjoin(span, s, texts, tight) for s in spans)
        return left and right

    possible = [[s for s in spans if whole(i, s, places)] for i, spans in enumerate(places)]
    for reading in islice(product(*possible), _MOST_READINGS):
        chosen = [[span] for span in reading]
        if _apart(reading) and all(whole(i, span, chosen) for i, span in enumerate(reading)):
            return reading
    return None


def _distinct(values: Sequence[str]) -> list[str]:
    """An id that is listed twice is one id, but Lee Lee needs both of her names."""
    kept: list[str] = []
    for value in map(normal, values):
        if value not in kept or not is_id(value):
            kept.append(value)
    return kept


def _places(value: str, texts: Sequence[str], rules: Sequence[Rule]) -> Iterator[Span]:
    for block, text in enumerate(texts):
        if _BACKWARDS in text and _BACKWARDS not in value:
            continue
        found = set(_occurrences(value, text))
        if rules:
            found.update(_loose_occurrences(value, text, rules))
        for start, end in sorted(found):
            an_id = is_id(value) and is_id(text[start:end])
            left, right = _closed(text, start - 1, -1, an_id), _closed(text, end, 1, an_id)
            yield Span(block, start, end, left, right)


def _occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(value)
    while start >= 0:
        yield start, start + len(value)
        start = text.find(value, start + 1)


def _loose_occurrences(value: str, text: str, rules: Sequence[Rule]) -> Iterator[tuple[int, int]]:
    matches = matcher(value, rules)
    words = [word.span() for word in _WORD.finditer(text)]
    for first, (start, _) in enumerate(words):
        for _, end in words[first : first + _LONGEST_LOOSE_VALUE + value.count(" ")]:
            # A value may end in a bracket, as "Lee (Ann)" does.
            for piece in {text[start:end], text[start : end + 1].rstrip(" ,")}:
                if matches(piece) and ("digits" not in rules or _letters(piece) == _letters(value)):
                    yield start, start + len(piece)


def _letters(text: str) -> str:
    """`digits` forgives how a number is punctuated. It must not make A123 into B123."""
    return "".join(filter(str.isalpha, text)).casefold()


def _closed(text: str, at: int, step: int, an_id: bool) -> bool:
    """Whether a value ends here, looking outward from it, in the direction of `step`."""

    def char(position: int) -> str:
        return text[position] if 0 <= position < len(text) else ""

    if an_id and char(at) in (" ", "#", ","):
        return not _THOUSANDS.match(text, at)
    if char(at) == " ":
        at += step
        if char(at) == "-":
            return char(at + step) == " "
    return char(at) in SEPARATORS  # so is "", the edge of the block


def _may_touch(one: str, other: str) -> bool:
    """With no space between them, "12" and "34" would be found in 1234."""
    return (is_id(one) and _is_phrase(other)) or (is_id(other) and _is_phrase(one))


def _is_phrase(value: str) -> bool:
    return " " in value and not any(map(str.isdecimal, value))


def _adjoin(left: Span, right: Span, texts: Sequence[str], may_touch: bool) -> bool:
    if left.block != right.block or left.end > right.start:
        return False
    if left.end == right.start:
        return may_touch
    text = texts[left.block]
    between = _BETWEEN.fullmatch(text, left.end, right.start)
    return between is not None and not _THOUSANDS.match(text, left.end)


def _apart(reading: Sequence[Span]) -> bool:
    return all(a.block != b.block or a.end <= b.start for a, b in pairwise(sorted(reading)))


def same_address(expected: str, actual: str) -> bool:
    """Whether an absolute address is the expected one.

    `*` stands for one segment of the path. Parameters and a fragment that the expected address
    does not mention may be anything.
    """
    want, have = urlsplit(expected), urlsplit(actual)
    if origin(expected) != origin(actual) or not _same_path(want.path, have.path):
        return False
    if not _has_parameters(want.query, have.query):
        return False
    # A single-page application keeps its own path and parameters in the fragment.
    want_route, _, want_query = want.fragment.partition("?")
    have_route, _, have_query = have.fragment.partition("?")
    return not want.fragment or (
        _same_path(want_route, have_route) and _has_parameters(want_query, have_query)
    )


def origin(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    return f"{parts.scheme}://{parts.hostname}:{port}"


def _same_path(expected: str, actual: str) -> bool:
    want, have = expected.rstrip("/").split("/"), actual.rstrip("/").split("/")
    return len(want) == len(have) and all(
        a == "*" or unquote(a) == unquote(b) for a, b in zip(want, have, strict=True)
    )


def _has_parameters(expected: str, actual: str) -> bool:
    want, have = (parse_qs(query, keep_blank_values=True) for query in (expected, actual))
    return all(have.get(name) == values for name, values in want.items())


def display(blocks: Sequence[str], limit: int = 300) -> str:
    """Text for a message. Characters that cannot be seen are spelt out: they may be the cause."""
    text = " | ".join(filter(None, map(normal, blocks)))
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in text)


def nearest(values: Sequence[str], rows: Sequence[Sequence[str]], count: int = 3) -> list[str]:
    """The rows most like the values, to show to a person. Likeness never accepts a row."""

    def likeness(row: Sequence[str]) -> float:
        text = normal(" ".join(row))[:300].casefold()
        return sum(
            difflib.SequenceMatcher(None, text, normal(value).casefold()).find_longest_match().size
            for value in values
        )

    return [display(row) for row in sorted(rows, key=likeness, reverse=True)[:count]]
