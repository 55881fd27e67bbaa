"""What a person can decide about a halt, and which decisions are safe for which halt."""

from enum import StrEnum

from .states import FINISHED, UNSENT, Event, State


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

# The first reason is not the only finding, so what can be acknowledged is told by the findings.
ACKNOWLEDGEABLE = frozenset({"wrong_record", "collateral", "unexplained", "wrong_values"})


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
