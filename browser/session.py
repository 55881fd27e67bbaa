"""The tabs of one browser session, and each step as it is done on them."""

import gc
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, Page

from ..core.errors import StepFailed
from ..core.steps import Download, Step
from .access import Access
from .actions import Actions
from .direct import Direct
from .entry import go_to
from .files import downloaded_by, keep
from .hold import Hold
from .options import SurfaceOptions
from .script import call
from .tabs import Tabs
from .writes import Writes

_ENTERING = ("fill", "select", "tick", "untick", "pick", "upload")
_ROWS_A_COLLECTION = 10
"""By itself, Chromium frees the pages that a tab has left only once they fill 100 to 200 MB."""


class PageSession:
    def __init__(self, page: Page, options: SurfaceOptions, access: Access | None = None) -> None:
        self.tabs = Tabs(page)
        self.writes = Writes(self.tabs, options, access)
        self.actions = Actions(self.tabs, options, None if access is None else Direct())
        self.hold = Hold(self.tabs, self.writes)
        self._rows = 0
        self.used = False
        """A step has acted on the document since `open` loaded it."""
        self.stale = False
        """The document may hold what was entered, or what an earlier row left."""

    async def tab_is_due(self, every: int) -> bool:
        """Count a row, and say whether to begin it in a new tab."""
        self._rows += 1
        if self._rows % _ROWS_A_COLLECTION == 0:
            with suppress(Error):
                await self.tabs.page.request_gc()
        if self._rows % every:
            return False
        await self.writes.finish()
        gc.collect()  # Python, too, would let what the rows have left grow to a quarter of its heap
        with suppress(Error):
            # This would be lost with the tab, and it may hold the sign-in.
            return not await self.tabs.page.evaluate("sessionStorage.length")
        return False

    async def perform(self, step: Step, *, signing_in: bool) -> None:
        actions = self.actions
        if step.open is None and not signing_in:
            self.used = True
            self.stale |= step.kind in _ENTERING
        # An alert that comes while the next page is opened is still the last save's.
        self.tabs.dialogs.after_save &= step.open is not None
        if step.open is not None:
            await self._open(step.open)
        elif action := step.click or step.press:
            await actions.click(action)
        elif step.double_click:
            await actions.click_otherwise(step.double_click, click_count=2)
        elif step.right_click:
            await actions.click_otherwise(step.right_click, button="right")
        elif step.hover:
            await actions.hover(step.hover)
        elif choice := step.select or step.upload:
            await actions.choose(choice)
        elif box := step.tick or step.untick:
            await actions.tick(box, ticked=step.tick is not None)
        elif step.fill:
            await actions.fill(step.fill)
        elif step.pick:
            await actions.pick(step.pick)
        else:
            raise StepFailed(f"`{step.kind}` is not a step that a page can do")
        if signing_in and (step.click or step.press):
            # Signing in may take several requests, and none of them is an unguarded write.
            await actions.rest()

    async def _open(self, url: str) -> None:
        address = self.actions.options.address(url)
        if not address.lower().startswith(("http://", "https://")):
            raise StepFailed("only http and https addresses can be opened", f"  {address}")
        await self.actions.check_fields()
        self.actions.fields.forget()
        self.tabs.dialogs.expected = None
        # To the browser, another "#…" is the same document, with the last row's form still in it.
        here, _, _ = self.tabs.page.url.partition("#")
        if (
            self.stale
            and "#" in address
            and here.rstrip("/") == address.partition("#")[0].rstrip("/")
        ):
            await self.tabs.page.goto("about:blank")
        self.used = self.stale = False
        for last in (False, True):
            try:
                await go_to(self.tabs.page, address)
                break
            except Error as error:
                # The page that we are leaving may have set off somewhere by itself.
                if last or not any(s in error.message for s in ("interrupted", "ERR_ABORTED")):
                    raise
                await self.actions.rest()
        self.tabs.dialogs.after_save = False
        self.tabs.dialogs.check()

    async def download(self, action: Download, under: Path) -> dict[str, str]:
        self.tabs.dialogs.after_save = False
        page = self.tabs.page
        before = list(page.context.pages)
        download = await downloaded_by(
            page, lambda: self.actions.click(action), self.actions.options.timeout
        )
        file = await keep(download, under)
        # A tab that was opened for the file stays blank, and the next step is not meant for it.
        await self.tabs.note(await call(page.main_frame, "pulse"))
        for tab in page.context.pages:
            if tab not in before and await tab.opener() is page:
                await tab.close()
        return file

    async def before_a_key(self, key: str) -> None:
        """A page may take a value in only when its field is left, which a key does not do."""
        if key == "Enter":
            # Many a field that saves on Enter also saves on being left. That must not get out.
            self.writes.nothing_was_sent()
            await self.writes.release()
        await self.actions.fields.announce(key)
