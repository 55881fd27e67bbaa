"""What the browser did and showed after a click. It is noted for people, and decides nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..browser.surface import Sent, Surface
from ..core.errors import StepFailed
from ..core.steps import Target
from ..ledger.entries import Note
from .verify import Verification

_NOTICES = Target(css="[role=alert], [role=status]")
"""Where pages announce how a save went."""


@dataclass(frozen=True)
class Rejection:
    """How to tell that the application has said no."""

    shown_at: Target
    session_has_ended: Callable[[], Awaitable[bool]] | None = None
    """What is said to someone who is no longer signed in is no answer about the row."""


async def after_click(
    verification: Verification, surface: Surface, sent: Sent, rejected_if: Rejection | None
) -> None:
    """Put the click into the receipt, while the record is read."""
    noting = asyncio.ensure_future(_note(verification, surface, sent, rejected_if))
    try:
        troubled = bool(sent.dropped or sent.trouble or sent.withheld)
        await verification.after_click(rejection=noting, troubled=troubled)
    finally:
        noting.cancel()


async def _note(
    verification: Verification, surface: Surface, sent: Sent, rejected_if: Rejection | None
) -> str | None:
    """Gives what the application said, if it said no."""
    now = verification.desk.worker.ledger.now()
    rejection = rejected_if and await words_of(surface, rejected_if.shown_at)
    # Paths can hold ids, so the requests go with the values.
    paths = {"requests": sent.requests, "unguarded_writes": list(surface.unguarded_writes)}
    facts = {name: len(items) for name, items in paths.items()}
    facts |= {"dropped": sent.dropped, "trouble": sent.trouble, "withheld": bool(sent.withheld)}
    said = rejection or await words_of(surface, _NOTICES)
    verification.screenshot = await surface.screenshot()
    note = Note("click", facts, {**paths, "said": said}, verification.screenshot, now)
    verification.notes.insert(0, note)
    verification.screen = [text for text in (said, *sent.requests, sent.trouble) if text]
    if sent.withheld:
        verification.withheld = sent.withheld
        verification.screen += sent.withheld.detail.splitlines()
    # With no check, nothing else would keep the save from being called done.
    checked = bool(verification.read_back.parts)
    has_ended = checked and rejected_if and rejected_if.session_has_ended
    return None if rejection is not None and has_ended and await has_ended() else rejection


async def words_of(surface: Surface, target: Target) -> str | None:
    """What the application says at this place, or None if it says nothing there."""
    try:
        if not await surface.visible(target):
            return None
    except StepFailed:
        return None
    try:
        return await surface.text_of(
            target if target.nth else target.model_copy(update={"nth": "first"})
        )
    except StepFailed:
        return ""
