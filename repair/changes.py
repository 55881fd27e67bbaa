"""A repair, as changes to the steps of a workflow."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from ..core.identity import normal
from ..core.model import Model
from ..core.steps import TARGET_KINDS, Select, Step, Target, names_used
from ..workflow.document import Place
from ..workflow.model import Workflow
from ..workflow.rules import placed
from .fields import digest

NAMING = (*TARGET_KINDS, "name")
"""The keys of a target that a repair may replace. `in_row` is not among them."""

SIGN_IN = "the sign-in"
"""It stands for a save's id, and begins the key of each of its steps."""

_CLICKS = ("click", "double_click", "right_click", "hover", "press", "download", "wait_for")
_ENTRIES = ("fill", "select", "tick", "untick", "pick", "upload")


def action_of(step: Step) -> tuple[str, Target] | None:
    """The kind of a step's action and its target, if a repair may look for that."""
    holder = step.save or step
    for kind in (*_CLICKS, *_ENTRIES):
        if isinstance(target := getattr(holder, kind, None), Target) and target.by:
            # To wait for some words may be a check that they are there.
            is_a_check = kind == "wait_for" and target.by not in ("button", "link", "label")
            return None if is_a_check or getattr(target, "gone", False) else (kind, target)
    return None


def is_a_secret(step: Step) -> bool:
    return bool(step.fill and step.fill.is_secret)


def named_option(target: Target) -> str | None:
    """The option that a workflow itself names. One that comes from a row is a value."""
    is_fixed = isinstance(target, Select) and not names_used(target.value)
    return normal(target.value) if is_fixed and isinstance(target, Select) else None


def first_form(workflow: Workflow) -> Sequence[Step]:
    """The steps of the sign-in, up to the first that sends a secret."""
    steps = workflow.sign_in
    for at, step in enumerate(steps):
        if step.kind in ("click", "press") and any(map(is_a_secret, steps[:at])):
            return steps[: at + 1]
    return ()


def every_step(workflow: Workflow) -> Iterator[tuple[Place, Step]]:
    """Those that a repair may change, with their places in the file."""
    yield from placed(tuple(first_form(workflow)), ("sign_in",))
    yield from placed(workflow.steps)


def takes_a_value(kind: str) -> bool:
    return kind in _ENTRIES


def naming_of(target: Target) -> dict[str, str]:
    return {key: value for key in NAMING if (value := getattr(target, key)) is not None}


def is_named_by_a_value(target: Target) -> bool:
    return bool(names_used(naming_of(target)))


def keys_of(workflow: Workflow) -> dict[int, str]:
    """For the `id()` of each step and `confirm`, a name that edits to other steps leave alone."""
    seen: Counter[str] = Counter()

    def key(*parts: object) -> str:
        seen[text := json.dumps(parts, sort_keys=True)] += 1
        return digest(f"{text} {seen[text]}")

    def said(target: Target) -> dict[str, Any]:
        return target.model_dump(mode="json", exclude_defaults=True)

    keys = {}
    for place, step in every_step(workflow):
        kind, target = action_of(step) or (step.kind, None)
        part = SIGN_IN if place[0] == "sign_in" else ""
        words = said(target) if target else step.describe()
        keys[id(step)] = part + key(part, bool(step.save), kind, words)
        if step.save and (confirm := step.save.confirm):
            keys[id(confirm)] = key("confirm", said(confirm))
    return keys


class Change(Model):
    """How one step finds its target now."""

    was: str
    """The old target in words."""
    was_option: str | None = None
    naming: dict[str, str]
    openers: tuple[dict[str, str], ...] = ()
    """What to click first, in order to show it."""
    anywhere: bool = False
    """It has left the part of the page that `within` names."""
    option: str | None = None
    """The new wording of an option that the workflow names."""
    drawn: bool = False
    """That option is in a list which shows its options only when it is opened."""
    sends: str = ""
    """The name under which a form sends it."""
    caption: str | None = None
    """What the button may send under that name, in place of its old caption."""

    def target(self, old: Target) -> Target:
        update: dict[str, Any] = dict.fromkeys(NAMING) | self.naming
        update |= {"within": None} if self.anywhere else {}
        return old.model_copy(update=update | ({"value": self.option} if self.option else {}))

    def opening(self, old: Target) -> list[Target]:
        """A menu in a row is that row's own."""
        kept = {"frame": old.frame}
        row = {"in_row": old.in_row, "columns": old.columns, "compare": old.compare}
        return [Target.model_validate(kept | row | naming) for naming in self.openers]

    def step(self, old: Step) -> Step:
        action = action_of(old)
        assert action is not None
        update = {action[0]: self.target(action[1])}
        if old.save:
            return old.model_copy(update={"save": old.save.model_copy(update=update)})
        return old.model_copy(update=update)

    def __str__(self) -> str:
        def words(naming: Mapping[str, str]) -> str:
            which = {"1": "the first ", "2": "the second "}.get(naming.get("nth", ""), "")
            return which + Target.model_validate(naming).describe()

        then, now = self.was, words(self.naming)
        if self.option:
            then, now = (
                f'the option "{self.was_option}" of {then}',
                f'the option "{self.option}" of {now}',
            )
        behind = [f"behind {words(opener)}" for opener in reversed(self.openers)]
        return f"{then} is now {', '.join(behind if now == then and behind else [now, *behind])}"


Status = Literal["waiting", "accepted", "proven", "rejected", "dropped", "written"]


class Repair(Model):
    """All the changes that one save has needed after one release."""

    save: str
    changes: dict[str, Change]
    """By the keys of their steps."""
    status: Status = "waiting"
    doubts: tuple[str, ...] = ()
    """Why it needs a person, even under `repair: auto`."""
    differences: tuple[str, ...] = ()
    """How its request differs from the learnt one. To accept the repair is to allow these."""
    held: bool = True
    """Whether its save can be held and compared."""
    found_at: float = 0
    decided_by: str | None = None
    reason: str = ""
    """What the person who decided has given as one."""
    review_run: str | None = None
    """The Prefect run that was last made to ask about it."""
    is_answered: bool = False
    """A person has decided since that run was made."""
    regulated: bool = False
    receipt: int | None = None
    """The save that proved it."""

    @property
    def id(self) -> str:
        return id_of(self.changes)

    def but(self, **update: Any) -> "Repair":
        return self.model_copy(update=update)

    def in_words(self) -> str:
        return "; ".join(map(str, self.changes.values()))


def id_of(changes: Mapping[str, Change]) -> str:
    said = {key: c.model_dump(mode="json", exclude_defaults=True) for key, c in changes.items()}
    return digest(json.dumps(said, sort_keys=True))[:8]


def changes_in(repairs: Iterable[Repair]) -> dict[str, Change]:
    """A later repair of a step replaces an earlier one."""
    return {key: change for repair in repairs for key, change in repair.changes.items()}
