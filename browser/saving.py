"""The save: everything that can fail comes first, and then the one action."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Frame

from ..core.clock import elapsed
from ..core.errors import BrowserGone, Mismatch, StepFailed
from ..core.steps import Press, Save, Target
from .actions import Actions, Gesture, clicking
from .dispatch import Dispatch
from .gate import Guard, look_at_identity
from .script import call
from .surface import Permit, Sent
from .targets import Found, Seal
from .waiting import NotYet, plain_errors
from .writes import Writes

_MORE_TIME = "if the page needs longer, raise `save_within`"


@dataclass(frozen=True)
class Aim:
    plan: Gesture
    frame: Frame
    seals: tuple[Seal, ...]
    guard: Guard


class Saving:
    """One save on a page."""

    def __init__(self, actions: Actions, writes: Writes, save: Save) -> None:
        self.save = save
        self._actions = actions
        self._tabs = actions.tabs
        self._writes = writes
        self._timeout = actions.options.timeout
        self._aim: Aim | None = None

    async def aim(self) -> None:
        await self._writes.expect_a_save()
        await self._take_aim(self._timeout)

    async def _take_aim(self, timeout: float) -> Aim:
        actions, action = self._actions, self.save.action

        async def look() -> Aim:
            self._tabs.dialogs.check()
            await actions.close_pop_ups()
            # First, because leaving the last field may set the page to work.
            fields = await actions.fields.read(blur=not isinstance(action, Press))
            passed = await look_at_identity(self._tabs, actions.options, self.save.identity)
            plan = await actions.plan(action, wait=False)
            # A save by choice changes its own field, and a key may.
            others = [seal for seal in fields if not plan.found or seal.test["id"] != plan.found.id]
            fields = fields if isinstance(action, Press) else others
            return await self._guard(plan, (*passed.seals, *fields))

        self._aim = await self._tabs.activity.until(look, timeout, accept="at rest")
        return self._aim

    async def _guard(self, plan: Gesture, seals: tuple[Seal, ...], *, lenient: bool = False) -> Aim:
        found = plan.found
        frame = found.frame if found else await self._focused_frame()
        if found:
            asked = {"id": found.id, "clicking": plan.clicking}
            if hindrance := await call(frame, "hindrance", asked):
                raise NotYet(f"the target is {hindrance}")
            seals = (*found.seals, *seals)
        guard = Guard(seals)
        is_there = await guard.set_over(
            frame, found, plan.starts, clicking=plan.clicking, lenient=lenient
        )
        if not is_there:
            raise NotYet("the target keeps being replaced")
        return Aim(plan, frame, seals, guard)

    async def _focused_frame(self) -> Frame:
        """Where a key goes that is pressed on no element."""
        frame = self._tabs.page.main_frame
        while True:
            focused = (await frame.evaluate_handle("document.activeElement")).as_element()
            if not (inner := focused and await focused.content_frame()):
                return frame
            frame = inner

    async def fire(self, permit: Permit) -> Sent:
        if self._aim is None:
            return Sent(trouble="the save was not aimed, so nothing was done")
        if elapsed() > permit.deadline:
            return Sent(dropped=True, trouble="the time for the save had passed before the click")
        aim, dialogs = self._aim, self._tabs.dialogs
        self._aim = None
        dispatch = self._writes.dispatch(permit, aim.frame)
        dialogs.expected = self.save.action.dialog
        dialogs.after_save, dialogs.alerts = True, 0
        trouble = withheld = None
        try:
            async with plain_errors(permit.deadline - elapsed() + 3 * self._timeout):
                await self._act(aim, dispatch)
        except Mismatch as mismatch:
            trouble, withheld = str(mismatch), mismatch
        except StepFailed as failed:
            trouble = str(failed)
        await self._writes.finish()
        if not dispatch.sent and trouble:
            self._writes.nothing_was_sent()
        self._actions.fields.forget()
        notes = (
            trouble,
            dispatch.trouble,
            "the dialog that the save expects did not come" if dialogs.expected else None,
            "the page showed an alert" if dialogs.alerts else None,
        )
        return Sent(
            tuple(dispatch.requests),
            dispatch.dropped,
            "; ".join(filter(None, notes)) or None,
            None if dispatch.sent else withheld,
            dispatch.requests,
        )

    async def _act(self, aim: Aim, dispatch: Dispatch) -> None:
        signs = self._other_signs()
        while not await self._strike(aim, dispatch, first=True):
            aim = await self._take_aim(_time_left(dispatch))
        if self.save.confirm:
            await self._confirm(self.save.confirm, aim, dispatch)
        else:
            await self._await_request(aim, dispatch, signs)

    async def _strike(self, aim: Aim, dispatch: Dispatch, *, first: bool) -> bool:
        """Do the deed. False if its element had been replaced, so that nothing was done."""
        if first and (mismatch := await aim.guard.look_at_other_frames()):
            raise mismatch
        # A click that Playwright is still waiting to make must not land after the deadline.
        return await self._actions.act_once(aim.plan, aim.frame, _time_left(dispatch))

    async def _confirm(self, target: Target, first: Aim, dispatch: Dispatch) -> None:
        async def look() -> Aim:
            self._tabs.dialogs.check()
            if veto := await first.guard.veto():
                vetoes.append(veto)
                return first
            found: list[Found] = await self._actions.finder.all(target, acting=True)
            # The box's button may have the same name as the one that brought it up.
            found = [one for one in found if not first.plan.found or one.id != first.plan.found.id]
            if len(found) != 1:
                raise NotYet("the button that confirms the save is not on the page exactly once")
            # The box may cover or replace the form, but what is still shown must still be right.
            return await self._guard(clicking(found[0], wait=False), first.seals, lenient=True)

        vetoes: list[Mismatch] = []
        while True:
            aim = await self._tabs.activity.until(look, _time_left(dispatch))
            if vetoes:
                raise vetoes[0]
            signs, before = self._other_signs(), dispatch.sent
            if await self._strike(aim, dispatch, first=False):
                return await self._await_request(aim, dispatch, signs, before)

    def _other_signs(self) -> tuple[int, ...]:
        """What changes when a save goes by a link, over a socket or with a window that closes,
        or ends in an alert."""
        tabs = self._tabs
        return tabs.navigations, tabs.socket_frames, tabs.closed, tabs.dialogs.alerts

    async def _await_request(
        self, aim: Aim, dispatch: Dispatch, signs: tuple[int, ...], before: int = 0
    ) -> None:
        """A page may send its save a moment after the click, and must not be left until then."""
        while dispatch.sent == before:
            await dispatch.change(0.05)
            self._tabs.dialogs.check()
            if dispatch.sent > before:
                return
            if not self._tabs.alive:
                raise BrowserGone("the page or the browser closed")
            # While a page is being replaced it does not answer.
            with suppress(TimeoutError):
                if veto := await asyncio.wait_for(aim.guard.veto(), 1):
                    raise veto
            if dispatch.dropped:
                raise StepFailed(f"the save's request came too late and was not sent; {_MORE_TIME}")
            if dispatch.elsewhere or self._other_signs() != signs:
                return await self._actions.rest()
            if dispatch.sent == before and elapsed() > dispatch.permit.deadline:
                raise self._silence(dispatch)

    def _silence(self, dispatch: Dispatch) -> StepFailed:
        if dispatch.sent:
            return StepFailed("the page sent no writing request after the confirmation")
        # A pattern can be too wide, so it never proves that the save was not sent.
        if dispatch.requests:
            return StepFailed("the only requests that could write were ones that fit `searches`")
        some = "writing " if self._writes.requests_since_click else ""
        return StepFailed(f"no {some}request left the browser after the click; {_MORE_TIME}")


def _time_left(dispatch: Dispatch) -> float:
    left = dispatch.permit.deadline - elapsed()
    if left <= 0:
        raise StepFailed("the time for the save had passed before the click")
    return left
