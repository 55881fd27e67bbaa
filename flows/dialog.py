"""What a reviewer reads and answers in Prefect's Resume dialog."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from prefect.input import RunInput
from pydantic import ConfigDict, Field, create_model

from ..core.decisions import Decision
from ..core.profiles import Profile
from ..core.states import UNSENT
from ..ledger.halts import Halt

_OPTIONS = {
    Decision.READ_AGAIN: ("Read again", "looks at the record once more. Nothing is typed."),
    Decision.FIXED_BY_HAND: ("I fixed it by hand, read again", "is verified if the record agrees."),
    Decision.ACKNOWLEDGE: ("Those changes are known, read again", "leaves them out of account."),
    Decision.SAVE_AGAIN: ("Save again", "enters it once more, if it is still not there."),
    Decision.ACCEPT_UNVERIFIED: ("Accept as unverified", "closes it, marked as not proven."),
    Decision.GIVE_UP: ("Give up", "closes it. It will not be entered again."),
    Decision.REOPEN: ("Enter it again with the new values", "makes a second entry."),
}
_BEFORE_THE_CLICK = {
    Decision.READ_AGAIN: ("Try again", "runs the row from its start."),
    Decision.GIVE_UP: ("Give up", "leaves the row out."),
}


def options(halt: Halt) -> dict[Decision, tuple[str, str]]:
    wording = _OPTIONS | (_BEFORE_THE_CLICK if halt.entry.state in UNSENT else {})
    return {decision: wording[decision] for decision in halt.choices}


def field_name(halt: Halt) -> str:
    """Named for the halt, so that a dialog left open cannot answer another."""
    return f"decision_{halt.id}"


class Answer(RunInput):
    model_config = ConfigDict(extra="forbid")


def form(halt: Halt, description: str) -> type[Answer]:
    labels = tuple(label for label, _ in options(halt).values())
    signed = ... if halt.entry.origin.get("profile") == Profile.REGULATED else ""
    fields: dict[str, Any] = {
        field_name(halt): (Literal[labels], Field(title="Decision")),
        "name": (str, Field(signed, title="Your name")),
        "reason": (str, Field(signed, title="Reason")),
    }
    model = create_model("Review", __base__=Answer, **fields)
    model._description = description
    return model


def decision_of(halt: Halt, answer: Answer) -> tuple[Decision, str, str]:
    """The decision, the reviewer's name and the reason."""
    given = answer.model_dump()
    by_label = {label: decision for decision, (label, _) in options(halt).items()}
    return by_label[given[field_name(halt)]], given["name"], given["reason"]


def code(text: object) -> str:
    """A value as inline code, where it can be neither a link, an image nor markup."""
    flat = " ⏎ ".join(str(text).splitlines())[:300] or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    return f"{fence} {flat} {fence}"


def describe(
    halt: Halt, *, show_values: bool, screenshot: bytes | None, complaint: str = ""
) -> str:
    sent = halt.entry.state not in UNSENT
    lines = [f"**{code(complaint)}**"] if complaint else []
    lines.append(f"**Row {halt.entry.origin.get('row') or 1}** of {code(halt.entry.workflow)}")
    lines.append("Something may have been written." if sent else "Nothing was written.")
    lines.append(code(halt.message))
    if show_values:
        lines += _values(halt.detail)
    lines += [f"- **{label}** {what}" for label, what in options(halt).values()]
    if show_values and screenshot:
        lines.append(
            f"![The screen](data:image/jpeg;base64,{base64.b64encode(screenshot).decode()})"
        )
    return "\n\n".join(lines)


def _values(detail: Mapping[str, Any]) -> Iterator[str]:
    for check in detail.get("meant", ()):
        yield "**Meant**"
        for fields in (check["where"], *check["records"], check["sets"]):
            yield from (f"{code(name)} {code(text)}" for name, text in fields.items())
    for finding in detail.get("findings", ())[:5]:
        yield f"**Record** {code(finding['id'])}: {finding['reason']}"
        fields = finding.get("after") or finding.get("before") or {}
        yield from (f"{code(name)} {code(text)}" for name, text in fields.items())
    yield from map(code, detail.get("screen", ()))
