"""Pairs of the person who was meant and a row that was seen.

A pair's label says whether the row was made from that very person. No text is compared to get it.
"""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from random import Random
from typing import Any

from ruamel.yaml import YAML

from . import people
from .people import Person

SEED = 9
DATA = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Pair:
    kind: str
    same: bool
    values: tuple[str, ...]
    """What the workflow asks for."""
    blocks: tuple[str, ...] = ()
    """The text that was seen, unless there is `html`."""
    html: str = ""
    """A list with one link named Open, to be read by a browser."""
    columns: tuple[str, ...] = ()


def _label(meant: Person, seen: Person) -> bool:
    return meant.who is seen.who


def _row(random: Random, one: Person, *, id_is_asked: bool) -> tuple[str, ...]:
    """The ways in which applications show a person.

    With only a space between id and name, the gate needs a workflow that lists both.
    """
    mrn, name, born = one.mrn, one.name, one.born
    shared = random.choice(["Active", "Ward 3", "Follow-up due", "1", "Dr. Imani"])
    return random.choice(
        [
            (mrn, name, born, shared, "Open"),
            (name, f"MRN {mrn}", f"Born {born}", shared),
            (f"{name} — MRN {mrn} · DOB {born}",),
            (f"{name} ({mrn})", born, shared),
            (f"Patient: {name} | #{mrn} | {born} | {shared}",),
            (f"{mrn} - {name} - {born}",),
            (f"{mrn} {name} [{born}]" if id_is_asked else f"{name} [{born}] {mrn}",),
        ]
    )


def _by_id(random: Random, one: Person) -> tuple[str, ...]:
    return random.choice([(one.mrn,), (one.mrn, one.name), (one.mrn, one.name, one.born)])


def _by_name(_: Random, one: Person) -> tuple[str, ...]:
    return one.name, one.born


def _text_pairs(random: Random) -> Iterator[Pair]:
    def pairs(
        kind: str,
        count: int,
        kin: people.Kin,
        ask: Callable[[Random, Person], tuple[str, ...]],
        vary: Callable[[str], str] = str,
    ) -> Iterator[Pair]:
        for _ in range(count):
            meant = people.person(random)
            seen = kin(random, meant)
            asked = ask(random, meant)
            row = _row(random, seen, id_is_asked=meant.mrn in asked)
            yield Pair(kind, _label(meant, seen), asked, tuple(map(vary, row)))

    for kind, kin in people.OTHER_ID.items():
        yield from pairs(kind, 900, kin, _by_id)
    for kind, kin in people.OTHER_NAME.items():
        yield from pairs(kind, 900, kin, _by_name)
    yield from pairs("one name, another birth date", 900, people.born_another_day, _by_name)

    def either(random: Random, one: Person) -> tuple[str, ...]:
        return random.choice([_by_id, _by_name])(random, one)

    harmless: dict[str, Callable[[str], str]] = {
        "same: as written": str,
        "same: spacing": lambda text: f" {text} ".replace(" ", random.choice(["  ", " \t"])),
        "same: no-break spaces": lambda text: text.replace(" ", random.choice("\u00a0\u202f")),
        "same: NFD": lambda text: unicodedata.normalize("NFD", text),
    }
    for kind, vary in harmless.items():
        yield from pairs(kind, 1500, lambda _, one: one, either, vary)


def _short_values(random: Random) -> Iterator[Pair]:
    """Ids so short that they are part of many a date, amount and longer id."""
    for n in range(1800):
        prefix, number = random.choice(["", "P"]), random.randint(1, 99)
        meant = people.person(random).another(mrn=f"{prefix}{number}")
        longer = random.choice([number * 10, number + 100, number * 101])
        seen = meant if n % 2 else meant.another(mrn=f"{prefix}{longer}")
        shared = (f"{number}.50", f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}", f"R{number}")
        row = (f"No. {seen.mrn}", seen.name, *shared)
        kind = "same: short id" if n % 2 else "short id, shared row text"
        yield Pair(kind, _label(meant, seen), (meant.mrn, meant.name), row)


_HIDDEN = (
    "<span hidden>{}</span>",
    '<div style="display:none">{}</div>',
    '<div style="visibility:hidden">{}</div>',
    '<div style="opacity:0">{}</div>',
    '<div style="font-size:0">{}</div>',
    '<div style="height:0;overflow:hidden">{}</div>',
    '<div style="position:absolute;left:-9999px">{}</div>',
    '<div style="position:absolute;width:1px;height:1px;overflow:hidden">{}</div>',
    "<details><summary>More</summary>{}</details>",
    '<input type="hidden" value="{}">',
    '<i title="{}"></i>',
)
_SEARCH_BOXES = (
    '<input value="{}">',
    '<input type="search" value="{}">',
    "<textarea>{}</textarea>",
    "<div contenteditable>{}</div>",
    "<select><option>{}</select>",
)
_HEADINGS = ("MRN", "Name", "Born", "Guardian's MRN", "Guardian")


def _table(one: Person, *more: str, caption: str = "") -> str:
    cells = (*map(escape, (one.mrn, one.name, one.born)), *more)
    head = "".join(f"<th>{escape(heading)}" for heading in _HEADINGS[: len(cells)])
    row = "".join(f"<td>{cell}</td>" for cell in cells)
    link = '<td><a href="#">Open</a>'
    return f"<table><caption>{caption}</caption><tr>{head}<th><tr>{row}{link}</table>"


def _page_pairs(random: Random) -> Iterator[Pair]:
    for _ in range(300):
        meant, stranger = people.person(random), people.person(random)
        namesake = people.OTHER_ID["one name, another id"](random, meant)
        asked = (meant.mrn, meant.name)
        for seen, other in ((namesake, meant), (meant, namesake)):
            same = _label(meant, seen)
            prefix = "same: another " if same else "right "
            hidden = random.choice(_HIDDEN).format(other.mrn)
            yield Pair(f"{prefix}id in a hidden element", same, asked, html=_table(seen, hidden))
            box = random.choice(_SEARCH_BOXES).format(other.mrn)
            html = random.choice([_table(seen, box), _table(seen, caption=box + other.mrn)])
            yield Pair(f"{prefix}id in the search box", same, asked, html=html)
        # With both values in the wrong columns, only the columns' names can tell.
        for seen, guardian in ((stranger, meant), (meant, stranger)):
            same = _label(meant, seen)
            kind = "same: columns named" if same else "wrong column, columns named"
            html = _table(seen, guardian.mrn, escape(guardian.name))
            yield Pair(kind, same, asked, html=html, columns=_HEADINGS[:2])
        child = people.OTHER_NAME["name: twins"](random, meant)
        html = _table(child, meant.mrn)
        yield Pair("wrong column, one value of two", _label(meant, child), asked, html=html)


def generated() -> list[Pair]:
    random = Random(SEED)
    return [*_text_pairs(random), *_short_values(random), *_page_pairs(random)]


def digest(pairs: Sequence[Any]) -> str:
    lines = (json.dumps(asdict(pair), sort_keys=True) for pair in pairs)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def frozen() -> dict[str, dict[str, object]]:
    """The size and digest that each corpus had when it was frozen."""
    return json.loads(DATA.joinpath("manifest.json").read_text("utf-8"))["corpora"]


def adversarial() -> list[Pair]:
    groups = YAML(typ="base").load(DATA.joinpath("adversarial.yaml").read_text("utf-8"))["groups"]
    in_a_row = '<table><tr><td>{}</td><td><a href="#">Open</a></table>'
    return [
        Pair(
            group["kind"],
            label == "same",
            tuple(group["values"]),
            html=html if ">Open</a>" in html else in_a_row.format(html),
        )
        for group in groups
        for label in ("other", "same")
        for html in group.get(label, ())
    ]
