"""A click, a text or a choice that goes straight to an element which is plainly ready for it.

For an action on an element, Playwright first loads its own script into the document, twice. That is
a fifth of a row's time. Each method here gives False if it has done nothing to the page, and
Playwright's action is then made, with all its waiting. See `direct.js`.
"""

import asyncio
from collections.abc import Mapping
from typing import Any, Self

from playwright.async_api import CDPSession, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from .script import call, expression_for
from .targets import Found


class _Navigations:
    """Only Chromium's own protocol says at once that a click has sent a tab somewhere."""

    def __init__(self, page: Page, session: CDPSession, frame_id: str) -> None:
        self.session, self._page, self._frame_id = session, page, frame_id
        self.begun, self.ended = asyncio.Event(), asyncio.Event()
        session.on("Page.frameRequestedNavigation", self._on_request)
        session.on("Page.frameNavigated", lambda event: self._end(event["frame"]["id"]))
        session.on("Page.navigatedWithinDocument", lambda event: self._end(event["frameId"]))
        page.on("requestfailed", self._on_failure)
        page.on("close", lambda _: self.ended.set())
        page.on("crash", lambda _: self.ended.set())

    @classmethod
    async def of(cls, page: Page) -> Self:
        session = await page.context.new_cdp_session(page)
        await session.send("Page.enable")
        tree = await session.send("Page.getFrameTree")
        return cls(page, session, tree["frameTree"]["frame"]["id"])

    def _on_request(self, event: Mapping[str, Any]) -> None:
        if (event["frameId"], event["disposition"]) == (self._frame_id, "currentTab"):
            self.begun.set()
            self.ended.clear()

    def _end(self, frame_id: str) -> None:
        if frame_id == self._frame_id:
            self.ended.set()

    def _on_failure(self, request: Request) -> None:
        """So it ends, too, with a download or a reply that has no page."""
        if request.is_navigation_request() and request.frame is self._page.main_frame:
            self.ended.set()


class Direct:
    """For a browser of our own, where our listeners are the first that an event meets."""

    def __init__(self) -> None:
        self._navigations: dict[Page, _Navigations] = {}

    async def click(self, found: Found, limit: float, *, wait: bool) -> bool:
        """With `wait`, this includes waiting for a page that the click opens."""
        page = found.frame.page
        if found.frame is not page.main_frame:
            return False
        try:
            async with asyncio.timeout(limit):
                navigations = await self._navigations_of(page)
                if not (point := await call(found.frame, "pointOf", found.id)):
                    return False
                navigations.begun.clear()
                await page.mouse.click(*point)
                if await _has_missed(navigations):
                    return False
                if wait and navigations.begun.is_set():
                    await navigations.ended.wait()
                return True
        except TimeoutError:
            raise PlaywrightTimeout("the click took too long") from None

    async def type(self, found: Found, text: str) -> bool:
        if is_ready := await call(found.frame, "readyToType", found.id):
            await found.frame.page.keyboard.insert_text(text)
        return is_ready

    async def select(self, found: Found, index: int) -> bool:
        return await call(found.frame, "selectIfReady", {"id": found.id, "index": index})

    async def _navigations_of(self, page: Page) -> _Navigations:
        if page not in self._navigations:
            self._navigations = {p: n for p, n in self._navigations.items() if not p.is_closed()}
            self._navigations[page] = await _Navigations.of(page)
        return self._navigations[page]


async def _has_missed(navigations: _Navigations) -> bool:
    """Only on the page's own word that it has stopped the whole click.

    The answer comes after word of any navigation that the click has begun, or that word comes
    alone: a page that is being replaced does not answer.
    """
    asked = {"expression": expression_for("pressMissed")}
    answer = asyncio.ensure_future(navigations.session.send("Runtime.evaluate", asked))
    answer.add_done_callback(lambda task: task.cancelled() or task.exception())
    leaving = asyncio.ensure_future(navigations.begun.wait())
    try:
        await asyncio.wait([answer, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
    is_answered = answer.done() and not answer.exception()
    return is_answered and answer.result()["result"].get("value") is True
