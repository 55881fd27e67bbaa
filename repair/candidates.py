"""The controls of a page that could be a lost target, best first."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from ..browser.survey import Control, Survey, Surveyor
from ..core.identity import normal
from ..core.steps import Target, bound, names_used
from ..core.templates import Values, css_escape, literal
from .captions import plain_caption
from .changes import Change, is_named_by_a_value, named_option, naming_of, takes_a_value
from .fields import RowInputs, digest
from .looks import Looks, asks_for_consent
from .pictures import MarkedPicture

_MOST_CONTROLS = 4
_MOST_OPENERS = 4
_MOST_OPTIONS = 6
_DEEPEST = 2
_OF_AN_OPENER = 1.2
"""How good a guess it is to look behind a tab or a menu of which nothing else is known."""
_OF_A_NEW_CONTROL = 0.3
_PLAIN = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


@dataclass(frozen=True)
class Candidate:
    score: float
    change: Change
    is_a_place: bool = False
    """It is only somewhere to look, behind the change's openers."""
    seen: Mapping[str, int] = field(default_factory=dict)
    """For a place, how many of each control were shown before it was opened."""
    element: str = ""
    picture: MarkedPicture | None = None
    """For one that cannot be seen before its trial's click."""


@dataclass(frozen=True, repr=False)
class Lost:
    """A target that is gone, as the workflow has it."""

    kind: str
    target: Target
    looks: Looks
    values: Values

    def change(self, **how: Any) -> Change:
        return Change(was=self.target.describe(), was_option=named_option(self.target), **how)

    @property
    def name(self) -> str:
        return self.target.name or next(iter(naming_of(self.target).values()))


async def candidates(
    surveyor: Surveyor, page: Survey, lost: Lost, place: Candidate | None = None
) -> list[Candidate]:
    """With `place`, those among what its openers have just shown."""
    if page.notices and not lost.looks.in_a_notice and place is None:
        return []
    inputs, openers = RowInputs.of(lost.values), place.change.openers if place else ()
    more = Counter(map(_face, page.controls)) - Counter(place.seen if place else ())
    fresh = [c for c in page.controls if more[_face(c)] and not asks_for_consent(c, lost.name)]
    # In a list, a name that only one row has is that record's own.
    repeats = Counter(control.name for control in fresh if lost.target.in_row)
    scores = {
        control.id: score + (repeats[control.name] > 1)
        for control in fresh
        if (score := lost.looks.likeness(control, page, inputs, lost.name))
    }
    found: list[Candidate] = []
    same = lost.change(naming=naming_of(lost.target), openers=openers)
    if place and await _fits(surveyor, lost, same.target(lost.target), None):
        found.append(Candidate(100, same))
    shown = [c for c in fresh if c.shown and c.id in scores and not c.opens]
    if is_named_by_a_value(lost.target) or found:
        shown = []
    for control in _best(shown, scores, _MOST_CONTROLS, lost):
        if change := await _change_to(surveyor, lost, control, inputs):
            is_plain = lost.looks.is_the_only_way
            caption = plain_caption(control, page, lost.looks.words) if is_plain else None
            change = change.model_copy(update={"openers": openers, "caption": caption})
            found.append(Candidate(scores[control.id], change, element=control.id))
    if len(openers) < _DEEPEST and not (found and found[0].change == same):
        found += await _places(surveyor, page, fresh, scores, lost, same)
    return sorted(found, key=lambda candidate: -candidate.score)


def confirming(page: Survey, shown_before: Collection[str]) -> Survey:
    """The part of a page that a save's first click has brought up."""
    in_a_box = {id for notice in page.notices for id in notice.holds}
    new = [c for c in page.controls if c.id not in shown_before]
    return Survey([c for c in new if c.id in in_a_box or not in_a_box], page.notices)


def rewordings(lost: Lost, known: Change | None, offered: Sequence[str]) -> list[Candidate]:
    """The options of a drawn list. It shows no values, so only the request can tell them apart."""
    change = known or lost.change(naming=naming_of(lost.target))
    wanted, inputs = (named_option(lost.target) or "").casefold(), RowInputs.of(lost.values)
    found = [
        Candidate(
            SequenceMatcher(None, wanted, text.casefold()).ratio(),
            change.model_copy(update={"option": literal(text), "drawn": True}),
        )
        for text in sorted(offered)
        if text and inputs.without(text) == text
    ]
    return sorted(found, key=lambda candidate: -candidate.score)[:_MOST_OPTIONS]


def _face(control: Control) -> str:
    return repr((control.sort, control.name, control.marks["name"], control.shown))


def _best(
    controls: Sequence[Control], scores: dict[str, float], most: int, lost: Lost
) -> list[Control]:
    ranked = sorted(controls, key=lambda control: -scores[control.id])
    if lost.target.in_row:  # every row has the same ones
        ranked = list({control.name: control for control in ranked}.values())
    # "Note 17", "Note 18" and so on are a list's, and must not take all the places.
    met, turn = Counter[str](), {}
    for control in ranked:
        met[sort := re.sub(r"\d+", "#", control.name)] += 1
        turn[control.id] = met[sort]
    return sorted(ranked, key=lambda control: turn[control.id])[:most]


async def _places(
    surveyor: Surveyor,
    page: Survey,
    fresh: Sequence[Control],
    scores: dict[str, float],
    lost: Lost,
    same: Change,
) -> list[Candidate]:
    inputs, promise = RowInputs.of(lost.values), {}
    new = {control.id for control in fresh if not lost.looks.has_seen(control, inputs)}
    seen = Counter(_face(control) for control in page.controls if control.shown)
    for control in fresh:
        leads_away = control.submits or control.marks["href"].partition("#")[0]
        is_a_rows = seen[_face(control)] > 2 and not (lost.target.in_row or control.marks["id"])
        may_open = control.shown and control.sort == "action" and not is_a_rows
        if may_open and (control.opens or not leads_away):
            hidden = [scores.get(c.id, 0) for c in page.controls if control.id in c.behind]
            likely = max([*hidden, _OF_AN_OPENER * control.opens])
            promise[control.id] = likely + _OF_A_NEW_CONTROL * (control.id in new)
    places = []
    # The page's own widgets must not crowd out what the release has brought.
    for are_new in (True, False):
        some = [c for c in fresh if promise.get(c.id) and (c.id in new) == are_new]
        for control in _best(some, promise, _MOST_OPENERS, lost):
            if change := await _behind(surveyor, lost, control, same):
                places.append(Candidate(promise[control.id], change, True, seen))
    return places


async def _behind(surveyor: Surveyor, lost: Lost, opener: Control, same: Change) -> Change | None:
    """A page may have two menus of one name."""
    namings = list(_namings(opener, RowInputs.of(lost.values)))
    if namings and not lost.target.in_row:
        # While an outer opener is closed, the other menu would be taken for the first.
        namings += [namings[0] | {"nth": nth} for nth in (("2",) if same.openers else ("2", "1"))]
    for naming in namings:
        change = same.model_copy(update={"openers": (*same.openers, naming)})
        target = change.opening(lost.target)[-1]
        if await _names_only(surveyor, target, lost.values, None if target.in_row else opener):
            return change
    return None


async def _change_to(
    surveyor: Surveyor, lost: Lost, control: Control, inputs: RowInputs
) -> Change | None:
    """The plainest way for a workflow to name this control, and no other."""
    within = lost.target.within
    # A part of the page that is named by a value is the record's, and is never given up.
    may_leave = within is not None and not names_used(within)
    for anywhere in (False, True) if may_leave else (False,):
        for naming in _namings(control, inputs):
            change = lost.change(naming=naming, anywhere=anywhere, sends=control.marks["name"])
            if await _fits(surveyor, lost, change.target(lost.target), control):
                option = next(iter(options_for(lost, control)), None)
                return change.model_copy(update={"option": option})
    return None


def _namings(control: Control, inputs: RowInputs) -> Iterator[dict[str, str]]:
    ways = list(control.names.items())
    if (name := control.marks["name"]) and not control.marks.get("value"):
        quoted = name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)
        ways.append(("css", f"{control.tag}[name={quoted}]"))
    if id := control.marks["id"]:
        ways.append(("css", f"#{id if _PLAIN.fullmatch(id) else css_escape(id)}"))
    for kind, name in ways:
        if len(name) <= 100 and inputs.without(name) == name:  # it would be this row's alone
            yield {kind: literal(name)}


async def _fits(surveyor: Surveyor, lost: Lost, target: Target, control: Control | None) -> bool:
    control = None if target.in_row or target.nth else control
    return await _names_only(surveyor, target, lost.values, control, takes_a_value(lost.kind))


async def _names_only(
    surveyor: Surveyor, target: Target, values: Values, control: Control | None, field: bool = False
) -> bool:
    """Whether the target finds that control and no other. With None, any one will do."""
    found = await surveyor.find(bound(target, values.on_screen), field=field)
    return len(found) == 1 and (control is None or found[0].id == control.id)


def options_for(lost: Lost, control: Control) -> list[str]:
    """The new wordings that a named option may have, if the list no longer offers it."""
    wanted, looks = named_option(lost.target), lost.looks
    if not (wanted and looks.option) or any(wanted in map(normal, o) for o in control.options):
        return []

    def likeness(option: Sequence[str]) -> tuple[bool, float]:
        return digest(option[1]) == looks.option, SequenceMatcher(None, wanted, option[0]).ratio()

    new = [o for o in control.options if o[1] and digest(o[0]) not in looks.other_options]
    return [literal(label) for label, _ in sorted(new, key=likeness, reverse=True)][:_MOST_CONTROLS]
