"""One click, key or input: waited for, guarded, and made once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from playwright.async_api import ElementHandle, Error, Frame

from ..core.errors import StepFailed
from ..core.steps import Click, Dialog, Fill, Select, Target
from .direct import Direct
from .fields import Fields
from .gate import Guard, was_never_reached
from .options import SurfaceOptions
from .script import call, take
from .tabs import Tabs
from .targets import Finder, Found, chooses_a_row
from .waiting import NotYet, failure, is_closed

POINTER = ("pointerdown", "mousedown", "click")
KEYS = ("keydown",)
INPUT = ("keydown", "beforeinput", "input", "change")

_LOOK_FOR_POP_UPS_EVERY = 0.25

Act = Callable[[Any, float], Awaitable[object]]
"""What to do with an element, and the milliseconds it may take."""


@dataclass(frozen=True)
class Gesture:
    """A click, key or input that is ready: its element is found, and all that is left is to act."""

    found: Found | None
    starts: Sequence[str]
    """The events with which the gesture reaches the page."""
    act: Act
    leaves: str | None = None
    """What the field will hold afterwards."""
    typing: bool = False
    directly: Callable[[Direct, float], Awaitable[bool]] | None = None
    """A quicker way than `act`, which is tried first. It is given the seconds that it may take."""

    @property
    def clicking(self) -> bool:
        return self.starts == POINTER


def clicking(found: Found, wait: bool = True, **how: Any) -> Gesture:
    """With `wait`, the gesture includes waiting for a page that it opens."""

    def act(element: ElementHandle, limit: float) -> Awaitable[None]:
        return element.click(timeout=limit, no_wait_after=not wait, force=found.forced, **how)

    def directly(direct: Direct, limit: float) -> Awaitable[bool]:
        return direct.click(found, limit, wait=wait)

    return Gesture(found, POINTER, act, directly=None if how else directly)


class Performer:
    """Makes gestures on the tab that is in front, and closes the pop-ups that get in their way."""

    def __init__(self, tabs: Tabs, options: SurfaceOptions, direct: Direct | None) -> None:
        self.tabs = tabs
        self.direct = direct
        self.options = options
        self.finder = Finder(tabs)
        self.fields = Fields(self.finder)
        self.remembering = True
        self.patient = False
        """Wait for the page to be at rest before each entry: a reply may yet empty the form."""

    async def rest(self) -> None:
        async def look() -> None:
            await self.tabs.note(await call(self.tabs.page.main_frame, "pulse"))

        await self.tabs.activity.until(look, self.options.timeout, accept="at rest")

    async def settle(self, frame: Frame) -> None:
        """Wait for a list or a calendar to have opened or closed."""
        await call(frame, "animationsEnded")

    async def check_fields(self, towards: Found | None = None) -> None:
        """`towards` is what will be clicked next, and must not stay covered by a field's pop-up."""
        if self.fields:
            await self.tabs.activity.until(
                lambda: self.fields.read(blur=False, towards=towards), self.options.timeout
            )

    async def close_pop_ups(self, but: Target | None = None) -> bool:
        closed = False
        for rule in self.options.whenever:
            if rule.visible == but:
                continue
            with suppress(NotYet):
                if await self.finder.all(rule.visible, any_row=True):
                    found = await self.finder.one(rule.click, acting=True)
                    if button := await take(found.frame, id=found.id, aside=True):
                        # It may go away by itself while we reach for it.
                        with suppress(Error):
                            await button.click(timeout=2000)
                        closed = True
        return closed

    @asynccontextmanager
    async def _closing_pop_ups_meanwhile(self) -> AsyncIterator[None]:
        """A pop-up may come while Playwright waits to click, and it would then wait in vain."""

        async def mind() -> None:
            while self.options.whenever:
                await asyncio.sleep(_LOOK_FOR_POP_UPS_EVERY)
                with suppress(Error, StepFailed):
                    await self.close_pop_ups()

        minding = asyncio.create_task(mind())
        try:
            yield
        finally:
            minding.cancel()

    async def carry_out(
        self,
        target: Target,
        planner: Callable[[], Awaitable[Gesture]],
        *,
        checking: bool = False,
        choosing: bool = False,
    ) -> Gesture:
        """Wait for a gesture, and make it once. With `checking`, fields are read first.

        It is tried again only if the page shows that nothing reached it.
        """
        timeout, until = self.options.timeout, self.tabs.activity.until
        # A list that is still loading may yet show a second row that fits.
        in_a_list = choosing or chooses_a_row(target)
        may_be_emptied = self.patient and isinstance(target, Fill | Select)
        accept = "at rest" if in_a_list or may_be_emptied else "loaded"
        dialog = target.dialog if isinstance(target, Click) else None

        async def look() -> Gesture:
            self.tabs.dialogs.check()
            await self.close_pop_ups()
            return await planner()

        async def attempt() -> Gesture | StepFailed:
            try:
                plan = await until(look, timeout, accept=accept)
                if checking:
                    await self.check_fields(plan.found if plan.clicking else None)
            except StepFailed as error:
                return error  # it has been waited for already
            await self.make(plan, dialog, secret=isinstance(target, Fill) and target.is_secret)
            return plan

        outcome = await until(attempt, timeout)
        if isinstance(outcome, StepFailed):
            raise outcome
        self.tabs.dialogs.check()
        if dialog:
            await until(self._dialog_came, timeout)
        return outcome

    async def make(
        self, plan: Gesture, dialog: Dialog | None = None, *, secret: bool = False
    ) -> None:
        """Make a gesture now. `NotYet` says that nothing was done."""
        found = plan.found
        frame = found.frame if found else self.tabs.page.main_frame
        if found and found.forced:
            asked = {"id": found.id, "clicking": plan.clicking}
            if hindrance := await call(frame, "hindrance", asked):
                raise NotYet(f"the target is {hindrance}")
        guard = Guard(found.seals if found else ())
        is_there = await guard.set_over(
            frame, found, plan.starts, clicking=plan.clicking, typing=plan.typing, secret=secret
        )
        if not is_there:
            raise NotYet("the target keeps being replaced")
        self.tabs.dialogs.expected = dialog
        if not await self.act_once(plan, frame, self.options.timeout):
            raise NotYet("the target keeps being replaced")
        if veto := await guard.veto():
            raise veto

    async def act_once(self, plan: Gesture, frame: Frame, limit: float) -> bool:
        """Make the gesture. False only on the page's own word that its element was replaced
        before any event came. An error's text is no evidence of that."""
        element, deadline = None, monotonic() + limit
        try:
            if self.direct and plan.directly and await plan.directly(self.direct, limit):
                return True
            if plan.found and not (element := await take(frame, id=plan.found.id, underGuard=True)):
                return False
            async with self._closing_pop_ups_meanwhile():
                await plan.act(element, max(deadline - monotonic(), 0.001) * 1000)
        except Error as error:
            if plan.found and await was_never_reached(plan.found):
                return False
            # A button that closes its own tab has done its work.
            if not (is_closed(error) and frame.page.is_closed() and self.tabs.alive):
                raise failure(error) from None
        finally:
            # A single-page application never navigates, and would keep every element for good.
            if element:
                with suppress(Error):
                    await element.dispose()
        return True

    async def _dialog_came(self) -> None:
        self.tabs.dialogs.check()
        if self.tabs.dialogs.expected:
            raise NotYet("the dialog that the step expects did not come")

    def remember(self, target: Target, found: Found, value: str, **how: Any) -> None:
        if self.remembering:
            self.fields.remember(target, found, value, **how)
