"""What a run needs of a screen, whether it is a DOM or pixels on a canvas.

Every step and target that a surface gets is bound. A surface raises only `StepFailed` and its
kinds, and never lets an error of Playwright through, since those quote what was typed.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from ..core.errors import Mismatch
from ..core.steps import Identity, Save, Step, Target


@dataclass(frozen=True)
class Evidence:
    """What one identity check looked for, and what it saw."""

    place: str
    expected: str
    observed: str


@dataclass(frozen=True)
class Permit:
    """The ledger's leave to send one save."""

    key: str
    """The idempotency key."""
    header: str | None
    """The header that carries the key on the first writing request and exact repeats of it."""
    deadline: float
    """The reading of `elapsed()` after which a save request that has not left must be dropped."""
    equal_records: int = 1
    """How many equal records the checks expect, which a page may send one by one."""


@dataclass(frozen=True)
class Sent:
    """What the browser did with a save. It goes into the receipt and never into a verdict."""

    requests: tuple[str, ...] = ()
    """Each writing request as method, path without query, and status or failure."""
    dropped: bool = False
    """A writing request came after the deadline and was not sent."""
    trouble: str | None = None
    """What went wrong in the browser, without record values."""
    withheld: Mismatch | None = None
    """The screen changed after `aim`, so the action was stopped before the page saw it."""
    requests_so_far: Sequence[str] = field(default=(), compare=False)
    """`requests`, and those that the page has sent since, such as a repeat that was held back."""


class Surface(Protocol):
    @property
    def unguarded_writes(self) -> Sequence[str]:
        """Writing requests since `begin_row` that were no save, draft, search or sign-in."""
        ...

    @property
    def sent_a_draft(self) -> bool:
        """Whether a request that fits `drafts` has left since `begin_row`."""
        ...

    async def is_down(self) -> bool:
        """Whether the page is known to be the browser's or the server's error page."""
        ...

    async def begin_row(self, *, fresh: bool = False) -> None:
        """Forget the last row's fields and tabs. `fresh` is for another attempt: it replaces
        the page, and the browser if it has crashed, and lets the page rest before each entry."""

    def signing_in(self) -> AbstractContextManager[None]:
        """Inside, writing requests are expected and fields are not remembered."""
        ...

    async def perform(self, step: Step) -> None:
        """Do an open, click, fill, select, tick, untick, press, upload, wait_for or pick.

        Filled fields are remembered, and read again before an action that leaves their page.
        """

    async def text_of(self, target: Target) -> str:
        """The visible text of an element, or the value of a field."""
        ...

    async def visible(self, target: Target, *, wait: float = 0) -> bool:
        """Whether the target shows, once the page has come to rest or within `wait` seconds."""
        ...

    async def gate(self, checks: Sequence[Identity]) -> Sequence[Evidence]:
        """Wait for a page that is still loading, then pass or raise `IdentityMismatch`."""
        ...

    async def check_fields(self) -> None:
        """Read every remembered field again, and raise `FieldMismatch` if one has changed."""

    async def aim(self, save: Save) -> None:
        """Do all of a save that can fail without writing: find its target, wait until it can
        be acted on, and take a last look at identity and fields. `fire` follows at once."""

    async def fire(self, save: Save, permit: Permit) -> Sent:
        """Act once, and wait for the save's requests to end. This never raises or retries."""
        ...

    async def screenshot(self) -> bytes | None:
        """The screen as a JPEG, with secret fields masked, or None if there is none."""
        ...
