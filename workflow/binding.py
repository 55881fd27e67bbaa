"""A binding: the checks of a workflow's saves, written in a file of their own."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ..core.checks import Check
from ..core.errors import Problem, Refused
from ..core.model import Many, Model
from ..core.steps import Identity
from . import openadapt
from .document import FileModel, Origin, Place, read_document, read_text
from .load import parse_workflow
from .model import Workflow
from .rules import broken_places, texts
from .validation import nearest, validated
from .writing import dump, editable, styled

SCHEMA = "readback.binding/v1"

_TODO = re.compile(r"\s*TODO\b")


class BoundSave(Model):
    verify: Many[Check] = ()
    identity: Many[Identity] = ()
    """In place of the save's own identity checks."""


class Binding(FileModel):
    """The checks for the saves of one workflow."""

    schema_: Literal["readback.binding/v1"] = Field(alias="schema")
    workflow: str | None = None
    """The name of the workflow that it is for."""
    saves: dict[str, BoundSave] = {}
    """By the id of each save."""
    not_compared: dict[str, str] = {}
    """For each typed input that no check compares, the reason."""


@dataclass
class _Additions:
    """What a binding of either format adds, as plain data."""

    origin: Origin
    workflow: tuple[Place, str | None]
    not_compared: dict[str, str]
    saves: dict[str, dict[str, Any]] = field(default_factory=dict)
    places: dict[Place, Place] = field(default_factory=dict)
    """From a place under a save's id to the place in the binding that it came from."""


@dataclass(frozen=True)
class Bound:
    """A workflow with a binding's checks in it. It counts only if `problems` is empty."""

    workflow: Workflow
    text: str
    problems: list[Problem]


def bind(workflow_path: Path, binding_path: Path) -> Bound:
    """Raises `Refused` for a file that cannot be read. A broken rule is among the problems."""
    text = read_text(workflow_path)
    original = parse_workflow(text, workflow_path)
    added = _read_binding(binding_path)
    position = {step.id: at for at, step in enumerate(original.steps) if step.save}
    _refuse_strangers(added, original, [name for name in position if name])

    document = editable(text)
    for name, parts in added.saves.items():
        # A copy, since an alias may share the map with another step.
        step = document["steps"][position[name]]
        step["save"] = step["save"].copy() if step["save"].anchor.value else step["save"]
        for key, part in parts.items():
            step["save"][key] = styled(part, block=1 if isinstance(part, dict) else 2)
    if added.not_compared:
        document["not_compared"] = styled({**original.not_compared, **added.not_compared}, block=1)
    bound_text = dump(document)
    workflow = parse_workflow(bound_text, workflow_path)

    def problem(place: Place, cause: str) -> Problem:
        if place[0] == "not_compared" and place[-1] in added.not_compared:
            return added.origin.problem(place, cause)
        if place[0] == "steps" and place[2:3] == ("save",):
            inside = (original.steps[int(place[1])].id or "", *place[3:])
            for size in (3, 2):
                if inside[:size] in added.places:
                    return added.origin.problem(added.places[inside[:size]] + inside[size:], cause)
        return original.origin.problem(place, cause)

    problems = [problem(place, cause) for place, cause in broken_places(workflow)]
    for at, step in enumerate(workflow.steps):
        if step.save and not step.save.verify:
            cause = f"each save needs a check that proves a change, and `{step.id}` has none"
            problems.append(problem(("steps", at), cause))
    if not workflow.saves:
        problems.append(problem(("steps",), "no step is a `save`, so there is nothing to check"))
    return Bound(workflow, bound_text, list(dict.fromkeys(problems)))


def _refuse_strangers(added: _Additions, workflow: Workflow, ids: list[str]) -> None:
    place, name = added.workflow
    found = []
    if name not in (None, workflow.name):
        found.append((place, f"this binding is for `{name}`, not for `{workflow.name}`"))
    for save in added.saves.keys() - ids:
        cause = f"the workflow has no save `{save}`.{nearest(save, ids)}"
        found.append((added.places[(save,)], cause))
    if found:
        raise Refused([added.origin.problem(place, cause) for place, cause in found])


def open_todos(data: dict[str, Any], origin: Origin) -> list[Problem]:
    """The TODOs of a draft, in keys and in values."""
    found = {}
    for place, text in texts(data):
        words = [word for word in (*place, text) if _TODO.match(str(word))]
        if words and place[-1] != "literal":
            cause = f"a draft verifies nothing while a TODO remains. Settle this one: {words[-1]}"
            found[origin.problem(place, cause)] = None
    return list(found)


def _read_binding(path: Path) -> _Additions:
    data, origin = read_document(path)
    if todos := open_todos(data, origin):
        raise Refused(todos)
    if data.get("schema") == openadapt.SCHEMA:
        return _from_openadapt(validated(openadapt.OpenAdaptBinding, data, origin))
    if data.get("schema") != SCHEMA:
        cause = f"a binding begins with `schema: {SCHEMA}` or `schema: {openadapt.SCHEMA}`"
        raise Refused(origin.problem(("schema",), cause))
    binding = validated(Binding, data, origin)
    added = _Additions(origin, (("workflow",), binding.workflow), binding.not_compared)
    for name, parts in data.get("saves", {}).items():
        added.saves[name] = {key: parts[key] for key in ("identity", "verify") if parts.get(key)}
        added.places[(name,)] = ("saves", name)
        added.places |= {(name, key): ("saves", name, key) for key in added.saves[name]}
    return added


def _from_openadapt(binding: openadapt.OpenAdaptBinding) -> _Additions:
    origin = binding.origin
    added = _Additions(origin, (("workflow_name",), binding.workflow_name), binding.not_compared)
    for at, step in enumerate(binding.steps):
        place = ("steps", at)
        try:
            if step.step in added.saves:
                raise ValueError(f"the step `{step.step}` is bound twice")
            found = list(openadapt.checks_of(step.effects))
            if not all(check["where"] for _, check in found):
                raise ValueError("a check must select its record through a run input in `match`")
        except ValueError as error:
            raise Refused(origin.problem(place, str(error))) from None
        checks = [check for _, check in found]
        added.saves[step.step] = (
            {"verify": checks[0] if len(checks) == 1 else checks} if checks else {}
        )
        added.places[(step.step,)] = place
        for number, (effect, _) in enumerate(found):
            added.places[(step.step, "verify", number)] = (*place, "effects", effect)
    return added
