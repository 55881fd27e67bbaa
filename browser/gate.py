"""The identity gate on a page, and the guard that holds it until the moment of the action."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from playwright.async_api import Error, Frame

from ..core import identity
from ..core.errors import FieldMismatch, IdentityMismatch, Mismatch
from ..core.steps import Identity
from .options import SurfaceOptions
from .script import call
from .surface import Evidence
from .tabs import Tabs
from .targets import Finder, Found, Seal, frame_of, relied_on
from .waiting import NotYet, is_changing, is_closed

_TIME_TO_ANSWER = 5


@dataclass
class IdentityProof:
    evidence: list[Evidence] = field(default_factory=list)
    seals: list[Seal] = field(default_factory=list)


async def look_at_identity(
    tabs: Tabs, options: SurfaceOptions, checks: Sequence[Identity]
) -> IdentityProof:
    """One look at every check."""
    passed = IdentityProof()
    for check in checks:
        if check.url is not None:
            await _address(tabs, options.address(check.url), check, passed)
        else:
            await _element(Finder(tabs), check, passed)
    return passed


async def _address(tabs: Tabs, expected: str, check: Identity, passed: IdentityProof) -> None:
    await tabs.note(await call(tabs.page.main_frame, "pulse"))
    frame = await frame_of(tabs.page, check.frame)
    actual = await frame.evaluate("location.href")
    if expected.startswith("/"):
        expected = identity.origin(actual) + expected
    if not identity.same_address(expected, actual):
        raise IdentityMismatch("the address is not the record's", expected, [actual])
    passed.evidence.append(Evidence("address", expected, actual))
    passed.seals.append(Seal(frame, {"url": actual}, expected))


async def _element(finder: Finder, check: Identity, passed: IdentityProof) -> None:
    target = check.new_record or check
    expected = check.is_ or ", ".join(check.shows or ()) or target.describe()
    try:
        found = await finder.all(target, text=True)
    except NotYet:
        found = []
    observed = [identity.display(one.about["blocks"]) for one in found[:5]]
    if not found:
        what = "the form for a new record" if check.new_record else "what shows the identity"
        raise IdentityMismatch(f"{what} is not on the page", expected, observed)
    if len(found) > 1:
        raise IdentityMismatch(f"the identity check fits {len(found)} elements", expected, observed)
    one = found[0]
    blocks = one.about["blocks"]
    if check.shows:
        blocks = relied_on(check.shows, blocks, check)
    elif check.is_ is not None and not identity.is_exactly(check.is_, blocks, check.compare):
        blocks = None
    if blocks is None:
        raise IdentityMismatch("the page does not show the record", expected, observed)
    test = {"id": one.id, "spec": one.spec, "blocks": blocks, "whole": not check.shows}
    passed.evidence += [*one.evidence, Evidence(target.describe(), expected, observed[0])]
    passed.seals += [*one.seals, Seal(one.frame, test, expected)]


async def was_never_reached(found: Found) -> bool:
    """Whether the guard over an element saw it leave the page before any event of the action.

    A page that has gone, or does not answer, cannot say so.
    """
    with suppress(Error, TimeoutError):
        return await asyncio.wait_for(call(found.frame, "neverReached", found.id), _TIME_TO_ANSWER)
    return False


class Guard:
    """Seals, placed in their frames. See `guard.js`."""

    def __init__(self, seals: Sequence[Seal]) -> None:
        self._seals = list(seals)
        self._token = token_hex(4)
        self._frame: Frame | None = None
        self._judging = False

    def _of(self, frame: Frame) -> dict[str, Any]:
        mine = [{**s.test, "number": n} for n, s in enumerate(self._seals) if s.frame is frame]
        return {"token": self._token, "seals": mine}

    def _other_frames(self) -> set[Frame]:
        return {s.frame for s in self._seals if s.frame is not self._frame}

    async def set_over(
        self, frame: Frame, found: Found | None, starts: Sequence[str], **request: Any
    ) -> bool:
        """Watch for the events that `starts` names. False if the element has gone."""
        self._frame = frame
        for other in self._other_frames():
            if not other.is_detached():
                await call(other, "seal", self._of(other))
        watch = {"token": self._token, "starts": starts, "lenient": request.pop("lenient", False)}
        forced = bool(found and found.forced and request.get("clicking"))
        self._judging = forced or bool(self._seals)
        watch |= {"judging": self._judging, "forced": forced}
        request |= {"seals": self._of(frame), "watch": watch}
        return await call(frame, "setGuard", {"id": found and found.id, **request})

    async def look_at_other_frames(self) -> Mismatch | None:
        """The guard cannot see into a frame of another origin, so those are asked just before."""
        for other in self._other_frames():
            gone = {"seal": next(n for n, s in enumerate(self._seals) if s.frame is other)}
            veto = gone if other.is_detached() else await call(other, "intact", self._token)
            if veto is not True:
                return self._mismatch(veto or gone)
        return None

    async def veto(self) -> Mismatch | None:
        """Why the action was stopped, if it was."""
        if not self._judging or self._frame is None:
            return None
        try:
            veto = await call(self._frame, "veto")
        except Error as error:
            if is_changing(error) or is_closed(error):
                return None  # the action went through, and took the page with it
            raise
        return veto and self._mismatch(veto)

    def _mismatch(self, veto: dict[str, Any]) -> Mismatch:
        if not self._seals:
            return FieldMismatch("the target moved at the last moment", "a click on it", [])
        seal = self._seals[veto["seal"] or 0]
        seen = [identity.display(veto["seen"])] if veto.get("seen") else []
        if seal.is_field and veto["seal"] is not None:
            seen = [] if seal.test.get("secret") else seen
            return FieldMismatch("a field changed at the last moment", seal.expected, seen)
        return IdentityMismatch("the page changed at the last moment", seal.expected, seen)
