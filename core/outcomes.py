"""How a row can end, and the exit code of a run."""

from collections.abc import Iterable
from enum import StrEnum


class Outcome(StrEnum):
    """In order of weight: a row or a run takes the first that any of its parts has."""

    HALTED = "HALTED"
    FAILED = "FAILED"
    REJECTED = "REJECTED"
    NOT_RUN = "NOT_RUN"
    COMPLETED_UNVERIFIED = "COMPLETED_UNVERIFIED"
    VERIFIED = "VERIFIED"
    SKIPPED = "SKIPPED"

    @property
    def exit_code(self) -> int:
        if self in (Outcome.VERIFIED, Outcome.SKIPPED):
            return 0
        return {Outcome.HALTED: 3, Outcome.COMPLETED_UNVERIFIED: 4}.get(self, 1)


def heaviest(outcomes: Iterable[Outcome]) -> Outcome:
    present = set(outcomes)
    return next((outcome for outcome in Outcome if outcome in present), Outcome.SKIPPED)
