"""What a person can decide about a halt, and which decisions are safe for which halt."""

from enum import StrEnum

from .checks import Expectation
from .states import FINISHED, UNSENT, Event, State
from .verdicts import Finding


class Decision(StrEnum):
    READ_AGAIN = "read-again"
    FIXED_BY_HAND = "fixed-by-hand"
    ACKNOWLEDGE = "acknowledge"
    SAVE_AGAIN = "save-again"
    ACCEPT_UNVERIFIED = "accept-unverified"
    GIVE_UP = "give-up"
    REOPEN = "reopen"

    @property
    def event(self) -> Event:
        return _EVENTS.get(self, Event.READ_AGAIN)


_EVENTS = {
    Decision.SAVE_AGAIN: Event.APPROVE,
    Decision.ACCEPT_UNVERIFIED: Event.ACCEPT,
    Decision.GIVE_UP: Event.GIVE_UP,
    Decision.REOPEN: Event.REOPEN,
}


def may_be_foreign(expectation: Expectation, finding: Finding) -> bool:
    """Whether a change could be someone else's doing, and so be acknowledged."""
    if finding.before is None and finding.after and expectation.written_by:
        return not expectation.fitting(expectation.written_by)(finding.after.fields)
    own_target = finding.reason == "wrong_values" and finding.before is not None
    return finding.reason != "duplicate" and not own_target


def safe_decisions(
    state: State, *, refuted: bool = False, nothing_landed: bool = False, foreign: bool = False
) -> tuple[Decision, ...]:
    """The decisions to offer.

    `refuted`: a complete read named a fault that a person could mend. `nothing_landed`: every
    check found the save absent. `foreign`: it named changes that may be someone else's.
    """
    if state in UNSENT:
        return Decision.READ_AGAIN, Decision.GIVE_UP
    if state in FINISHED:  # the row came again with other values
        return Decision.GIVE_UP, Decision.REOPEN
    offered = {
        Decision.READ_AGAIN: True,
        Decision.FIXED_BY_HAND: refuted,
        Decision.ACKNOWLEDGE: foreign,
        Decision.SAVE_AGAIN: nothing_landed,
        Decision.ACCEPT_UNVERIFIED: True,
        Decision.GIVE_UP: True,
    }
    return tuple(decision for decision, safe in offered.items() if safe)
