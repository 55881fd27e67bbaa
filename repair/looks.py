"""What would find a target again, and how alike a control is. A page's own words may be record
values, so all that is kept of them are digests."""

import math
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from ..browser.survey import Control, Survey
from ..core.identity import normal
from ..core.model import Model
from .captions import was_the_only_way, words_of
from .fields import RowInputs, digest

_WEIGHTS = {
    "sends": 4.0,  # the name, with the value of a button or a box
    "href": 3.0,
    "id": 2.0,
    "data-testid": 2.0,
    "onclick": 1.5,
    "name": 0.5,
    "placeholder": 1.0,
    "form": 0.7,
    "submits": 0.7,
    "tag": 0.5,
    "heading": 0.3,
    "before": 0.4,
    "after": 0.4,
}
_STRONG = ("sends", "href", "id", "data-testid")

# A notice's button sends no request to hold, so only its words can keep a search off it.
_CONSENT = re.compile(
    r"\b(agree|accept|consent|acknowledg|terms\b|i understand|i have read|privacy|cookie|allow\b"
    r"|zustimm|akzept|einwillig|einverstanden|acept|accett|aceit|akkoord)",
    re.IGNORECASE,
)


class Looks(Model):
    sort: str
    marks: dict[str, str]
    words: frozenset[str]
    classes: frozenset[str]
    place: tuple[int, int]
    others: frozenset[str]
    """The controls that stood around it, and so are something else."""
    in_a_notice: bool = False
    is_a_password: bool = False
    is_the_only_way: bool = False
    """It sends a plain caption, under a name that no other button has."""
    option: str | None = None
    """The value of the option that the step chose, where the workflow names it."""
    other_options: frozenset[str] = frozenset()
    at: float = 0

    @classmethod
    def of(
        cls, control: Control, page: Survey, inputs: RowInputs, at: float, option: str | None
    ) -> "Looks":
        chosen = [v for label, v in control.options if option in (normal(label), normal(v))]
        return cls(
            sort=control.sort,
            marks=_marks(control, page, inputs),
            words=_words(control.name),
            classes=frozenset(map(digest, control.classes)),
            place=(control.place[0], control.place[1]),
            others=frozenset(_known_as(c, inputs) for c in page.controls if c is not control),
            in_a_notice=bool(page.notices),
            is_a_password=_is_a_password(control),
            is_the_only_way=was_the_only_way(control, page),
            option=digest(chosen[0]) if chosen else None,
            other_options=frozenset(digest(o[0]) for o in control.options if chosen),
            at=at,
        )

    def of_its_box(self) -> "Looks":
        """Of a save's button: those of its `confirm`, which shows too briefly to be learnt."""
        nothing = frozenset[str]()
        known = {"marks": {}, "words": nothing, "others": nothing, "in_a_notice": True}
        return self.model_copy(update=known | {"sort": "action", "is_the_only_way": False})

    def has_seen(self, control: Control, inputs: RowInputs) -> bool:
        return _known_as(control, inputs) in self.others

    def likeness(self, control: Control, page: Survey, inputs: RowInputs, name: str) -> float:
        """0 for a control that cannot be the target. `name` is the workflow's for it."""
        if control.sort != self.sort or _is_a_password(control) != self.is_a_password:
            return 0
        marks = _marks(control, page, inputs)
        same = {mark for mark, value in marks.items() if self.marks.get(mark) == value}
        words = _shared(self.words, _words(control.name))
        if self.has_seen(control, inputs) and words < 1 and same.isdisjoint(_STRONG):
            return 0
        spelling = SequenceMatcher(None, name.casefold(), control.name.casefold()).ratio()
        distance = math.dist(self.place, control.place) if control.shown else math.inf
        return (
            0.1
            + sum(_WEIGHTS[mark] for mark in same)
            + 1.5 * max(words, spelling) ** 2
            + 0.7 * _shared(self.classes, frozenset(map(digest, control.classes)))
            + 0.5 / (1 + distance / 150)
        )


def asks_for_consent(control: Control, old_name: str) -> bool:
    said = f"{control.name} {'' if control.opens else control.around}"
    return bool(_CONSENT.search(said)) and not _CONSENT.search(old_name)


def what_is_new(page: Survey, known: Iterable[Looks], inputs: RowInputs) -> list[str]:
    """What a person must see to: no search fills a field or answers a notice."""
    known = list(known)
    lines = [f"a notice: {n.words}" for n in page.notices if not any(k.in_a_notice for k in known)]
    for control in page.controls:
        if not control.shown or any(looks.has_seen(control, inputs) for looks in known):
            continue
        sends = _marks(control, page, inputs).get("sends")
        words = _words(control.name)
        if any(k.words == words or (sends and k.marks.get("sends") == sends) for k in known):
            continue
        if control.required:
            lines.append(f'a required field: "{control.name}"')
        elif not page.notices and control.sort != "field" and asks_for_consent(control, ""):
            lines.append(f"a notice: {control.around or control.name}")
    return list(dict.fromkeys(lines))


def _is_a_password(control: Control) -> bool:
    return control.marks["type"].lower() == "password"


def _general(text: str, inputs: RowInputs) -> str:
    return digest(re.sub(r"\d+", "#", inputs.without(text)))


def _known_as(control: Control, inputs: RowInputs) -> str:
    return _general(f"{control.sort} {control.name}", inputs)


def _marks(control: Control, page: Survey, inputs: RowInputs) -> dict[str, str]:
    marks, controls = dict(control.marks), page.controls
    at = next(at for at, other in enumerate(controls) if other is control)
    marks |= {
        "tag": f"{control.tag} {marks['type']} {marks['role']}",
        "href": "" if marks["href"] == "#" else marks["href"],
        "form": control.form,
        "submits": "yes" if control.submits else "",
        "heading": control.heading,
        "before": controls[at - 1].name if at else "",
        "after": controls[at + 1].name if at + 1 < len(controls) else "",
    }
    found = {mark: _general(marks[mark], inputs) for mark in _WEIGHTS if marks.get(mark)}
    if marks["name"]:  # here a number tells one field from another
        found["sends"] = digest(f"{marks['name']}={marks.get('value', '')}")
    return found


def _words(name: str) -> frozenset[str]:
    return frozenset(map(digest, words_of(name)))


def _shared(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 0
