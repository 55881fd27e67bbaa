"""The surface for an ordinary web page."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Self

from playwright.async_api import Error, Page, ViewportSize

from ..core.errors import BrowserGone, Refused, StepFailed
from ..core.steps import Download, Identity, Save, Step, Target, WaitFor
from .blocking import call_blocking
from .gate import IdentityProof, look_at_identity
from .hold import Hold
from .host import BrowserHost
from .options import SurfaceOptions
from .saving import Saving
from .script import call, page_script
from .session import PageSession
from .surface import Evidence, Permit, Sent
from .survey import Surveyor
from .targets import Found, located
from .waiting import NotYet, plain_errors

__all__ = ["DomSurface", "SurfaceOptions", "located"]


_ROWS_A_TAB = 100
"""Chromium and Playwright keep something of each request for as long as its tab is open."""

_TIME_FOR_A_FILE_OR_A_CALL = 180

_IS_AN_ERROR_PAGE = """location.protocol === "chrome-error:"
    || performance.getEntriesByType("navigation")[0]?.responseStatus >= 500"""


class DomSurface:
    """See `Surface`. It has a browser session of its own, which starts when first needed."""

    def __init__(
        self,
        host: BrowserHost | None,
        options: SurfaceOptions,
        viewport: ViewportSize | None = None,
    ) -> None:
        self._host = host
        self._options = options
        self._viewport = viewport or ViewportSize(width=1280, height=900)
        self._session: PageSession | None = None
        self._saving: Saving | None = None
        self._signing_in = False

    @classmethod
    async def attach(cls, page: Page, options: SurfaceOptions | None = None) -> Self:
        """A surface on the caller's own page. `aclose` lets go of it, and leaves it open."""
        surface = cls(None, options or SurfaceOptions())
        surface._session = PageSession(page, surface._options)
        async with surface._working() as session:
            await session.writes.release()
        return surface

    @property
    def page(self) -> Page:
        """The tab that steps act on."""
        if self._session is None:
            raise BrowserGone("no page is open yet")
        return self._session.tabs.page

    @property
    def unguarded_writes(self) -> Sequence[str]:
        return tuple(self._session.writes.unguarded) if self._session else ()

    @property
    def sent_a_draft(self) -> bool:
        return self._session is not None and self._session.writes.sent_a_draft

    async def _start(self) -> PageSession:
        if self._host is None:
            raise BrowserGone("the page is no longer ours to use")
        browser, state = await self._host.browser(), self._options.storage_state
        try:
            context = await self._host.new_context(storage_state=state, viewport=self._viewport)
        except (OSError, ValueError, Error):
            if state is None or not browser.is_connected():
                raise
            # The cause is left out: it may quote a cookie.
            raise Refused(f"{state} cannot be read as a browser's storage state.") from None
        context.set_default_timeout(self._options.timeout * 1000)
        await context.add_init_script(page_script())
        session = PageSession(await context.new_page(), self._options, self._host.access)
        await session.writes.release()
        return session

    @asynccontextmanager
    async def _working(self, wait: float = 0) -> AsyncIterator[PageSession]:
        if self._session is None:
            async with plain_errors(240):
                self._session = await self._start()
        session = self._session
        session.writes.signing_in = self._signing_in
        session.actions.remembering = not self._signing_in
        try:
            async with plain_errors(4 * self._options.timeout + wait + 10):
                yield session
        except StepFailed as failed:
            # A blocked request is the likely cause of whatever fails next.
            if blocked := session.writes.blocked:
                hint = "a request was blocked that is not in `drafts` or `searches`"
                failed.args = (f"{failed} ({hint})",)
                failed.detail += f"\n  blocked  {', '.join(dict.fromkeys(blocked))}"
            raise

    async def _move_on(self, session: PageSession) -> None:
        self._saving = None
        await session.writes.release()

    async def begin_row(self, *, fresh: bool = False) -> None:
        session = self._session
        if session is None:
            return
        browser = session.tabs.context.browser
        if self._host and not (browser and browser.is_connected()):
            return await self.aclose()
        try:
            async with self._working():
                if self._host and (
                    fresh or not session.tabs.alive or await session.tab_is_due(_ROWS_A_TAB)
                ):
                    await session.tabs.replace()
                await self._move_on(session)
                await session.tabs.close_extra()
        except BrowserGone:
            if self._host is None:
                raise
            await self.aclose()
        session.stale |= session.used
        session.actions.patient = fresh
        session.actions.fields.forget()
        session.tabs.dialogs.forget()
        session.writes.unguarded.clear()
        session.writes.blocked.clear()
        session.writes.sent_a_draft = False

    @contextmanager
    def signing_in(self) -> Iterator[None]:
        self._signing_in = True
        try:
            yield
        finally:
            # The session learns of this at its next call, since the last request may be under way.
            self._signing_in = False

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """Inside, an attached page is its owner's. Only its requests are still watched."""
        assert self._session is not None
        tabs = self._session.tabs
        before, tabs.standing_by = tabs.standing_by, True
        try:
            yield
        finally:
            tabs.standing_by = before

    async def is_down(self) -> bool:
        with suppress(StepFailed):
            async with plain_errors(10):
                return await self.page.evaluate(_IS_AN_ERROR_PAGE)
        return False

    async def perform(self, step: Step) -> None:
        wait = (step.wait_for and step.wait_for.timeout) or 0
        async with self._working(wait) as session:
            if step.wait_for:
                return await self._wait_for(session, step.wait_for)
            await self._begin_step(session, by_key=step.press is not None)
            await session.perform(step, signing_in=self._signing_in)

    async def _begin_step(self, session: PageSession, *, by_key: bool = False) -> None:
        await self._move_on(session)
        session.actions.begin_step()
        if by_key:
            session.actions.fields.edited_cell = None  # the key is meant for its editor
        else:
            await session.actions.fields.close_editor()

    async def download(self, action: Download, under: Path) -> Mapping[str, str]:
        """Click, and keep the file that comes in a new folder. Gives its path, name and hash."""
        async with self._working(_TIME_FOR_A_FILE_OR_A_CALL) as session:
            await self._begin_step(session)
            return await session.download(action, under)

    async def run_python(
        self, name: str, function: Callable[..., object], inputs: Mapping[str, str]
    ) -> None:
        """Hand the page to a function. What it does is not seen, so it counts as a write."""
        async with self._working(_TIME_FOR_A_FILE_OR_A_CALL) as session:
            await self._begin_step(session)
            await session.actions.check_fields()
            await session.actions.rest()
            session.writes.unguarded.append(name)
            session.used = session.stale = True
            page = session.tabs.page
            with self.standing_by():
                if inspect.iscoroutinefunction(function):
                    await function(page, inputs)
                else:
                    await call_blocking(function, page, inputs)
            session.actions.fields.after("click")

    async def _shows(self, session: PageSession, target: Target) -> bool:
        session.tabs.dialogs.check()
        await session.actions.close_pop_ups(but=target)
        try:
            return bool(await session.actions.finder.all(target, any_row=True))
        except NotYet:
            return False

    async def _wait_for(self, session: PageSession, target: WaitFor) -> None:
        async def look() -> None:
            if await self._shows(session, target) == target.gone:
                summary = "the target did not go away" if target.gone else "the target did not come"
                raise NotYet(summary, f"  waited for  {target.describe()}")

        # A spinner that has not appeared yet has not gone either.
        await session.tabs.activity.until(
            look,
            target.timeout or self._options.timeout,
            accept="at rest" if target.gone else "at once",
        )

    async def visible(self, target: Target, *, wait: float = 0) -> bool:
        async with self._working(wait) as session:

            async def look() -> None:
                if not await self._shows(session, target):
                    raise NotYet("the target is not on the page")

            try:
                await session.tabs.activity.until(
                    look,
                    wait or self._options.timeout,
                    give_up="at the timeout" if wait else "at rest",
                )
            except NotYet:
                return False
            return True

    async def text_of(self, target: Target) -> str:
        async with self._working() as session:
            session.actions.begin_step()

            async def look() -> Found:
                await session.actions.close_pop_ups(but=target)
                return await session.actions.find(target, text=True, field=True)

            found = await session.tabs.activity.until(look, self._options.timeout, accept="at rest")
            return found.text

    async def texts_of(self, target: Target) -> list[str]:
        """The text of every element that the target fits right now."""
        async with self._working() as session:
            try:
                found = await session.actions.finder.all(
                    target, any_row=True, text=True, field=True
                )
            except NotYet:
                return []
            return [one.text for one in found]

    async def rest(self) -> None:
        """Wait until the page has loaded, awaits no reply, and has no short timer running."""
        async with self._working() as session:
            await session.actions.rest()

    async def gate(self, checks: Sequence[Identity]) -> Sequence[Evidence]:
        async with self._working() as session:

            async def look() -> IdentityProof:
                session.tabs.dialogs.check()
                await session.actions.close_pop_ups()
                return await look_at_identity(session.tabs, self._options, checks)

            # A banner that lags behind its form is right for a moment, and then shows the truth.
            passed = await session.tabs.activity.until(
                look, self._options.timeout, accept="at rest"
            )
            return passed.evidence

    async def check_fields(self) -> None:
        async with self._working() as session:
            await session.actions.check_fields()

    async def aim(self, save: Save) -> None:
        async with self._working() as session:
            await self._begin_step(session, by_key=save.press is not None)
            session.stale = True
            session.tabs.dialogs.after_save = False
            if save.press and session.actions.fields:
                await session.before_a_key(save.press.key)
            saving = Saving(session.actions, session.writes, save)
            await saving.aim()
            self._saving = saving

    async def fire(self, save: Save, permit: Permit) -> Sent:
        saving, self._saving = self._saving, None
        if saving is None or saving.save != save:
            return Sent(trouble="the save was not aimed, so nothing was done")
        return await saving.fire(permit)

    @property
    def timeout(self) -> float:
        return self._options.timeout

    @asynccontextmanager
    async def surveying(self) -> AsyncIterator[Surveyor]:
        async with self._working() as session:
            yield Surveyor(session.tabs, self._options.timeout)

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[Hold]:
        async with self._working() as session:
            yield session.hold

    async def discard_a_held_page(self) -> bool:
        """True if there was one, and it is certain that nothing of it got past the hold."""
        if self._session and self._session.hold.is_on:
            try:
                async with self.holding() as hold:
                    return await hold.discard()
            except StepFailed:
                await self.aclose()
        return False

    async def screenshot(self) -> bytes | None:
        if self._session is None:
            return None
        with suppress(StepFailed):
            async with plain_errors(10):
                return await self.page.screenshot(
                    type="jpeg", quality=70, caret="initial", timeout=8000
                )
        return None

    async def aclose(self) -> None:
        session, self._session, self._saving = self._session, None, None
        if session is None:
            return
        with suppress(StepFailed):
            async with plain_errors(self._options.timeout + 10):
                if self._host:
                    await session.writes.finish()
                    await session.tabs.context.close()
                else:
                    await session.writes.release(for_good=True)
                    await call(session.tabs.page.main_frame, "take", {})
        session.writes.abandon()
        session.tabs.stop_listening()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
