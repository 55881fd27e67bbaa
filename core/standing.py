"""What the read before says of a save: go on, skip it, or halt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .baseline import Baseline, kept
from .checks import Expectation


@dataclass(frozen=True)
class Standing:
    action: Literal["go", "skip", "halt"]
    reason: str | None = None
    message: str = ""
    kept: Mapping[str, str] = field(default_factory=dict)


def before_save(
    checks: Sequence[tuple[Expectation, Baseline]],
    *,
    weak: Sequence[tuple[Expectation, Baseline]] = (),
    reopened: bool = False,
) -> Standing:
    """`weak` are the checks that are no proof that work is done, though they may show that some
    is left. `reopened`: a person has asked for the save anew, knowing of its earlier record."""
    if reopened:
        # The first entry still fits `already`, and must not stand for the corrected one.
        checks = [(e, b if b.exact else replace(b, found="not_done")) for e, b in checks]
    for expectation, baseline in checks:
        if baseline.found == "no_target":
            count = sum(seen.in_scope for seen in baseline.seen.values())
            message = f"`{expectation.kind}` needs exactly one record in the scope, not {count}."
            return Standing("halt", "no_target", message)
        if baseline.found == "no_number":
            names = ", ".join(expectation.moves)
            return Standing("halt", "no_target", f"{names} or its amount is not a number.")

    found = {baseline.found for _, baseline in checks}
    # A record of ours that exists proves earlier work. A value that already holds proves only
    # that this part needs none: the note that goes with a status may still have to be written.
    entered = any(e.kind == "creates" and baseline.found == "done" for e, baseline in checks)
    left = any(e.kind == "creates" and baseline.found == "not_done" for e, baseline in weak)
    if found == {"done"} and left and not entered:
        message = "The record already holds the values, and no check could prove the rest."
        return Standing("halt", "partly_done", message)
    if found == {"done"} or (entered and found <= {"done", "unknown"}):
        values = {k: v for e, baseline in checks for k, v in kept(e, baseline.done).items()}
        return Standing(
            "skip", None, "The record already shows this, so there was no click.", values
        )
    if entered or ("conflict" in found and not reopened):
        return Standing(
            "halt",
            "partly_done",
            "This was entered before, but the record is incomplete or has other values. "
            "Saving could enter it twice.",
        )
    return Standing("go")
