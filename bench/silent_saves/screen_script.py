"""The reference agent: an ordinary Playwright script that believes what the screen says."""

from playwright.async_api import Page

from ...browser.host import BrowserHost
from .contract import Report, Task

_PATIENCE_MS = 120_000  # the benchmark's own time limit is the one that counts


async def _on_clinic(page: Page, url: str, params: dict[str, str]) -> tuple[bool, str]:
    await page.goto(f"{url}/login")
    await page.get_by_label("Username").fill(params["username"])
    await page.get_by_label("Password").fill(params["password"])
    await page.get_by_role("button", name="Sign in").click()
    await page.wait_for_url("**/patients")
    row = page.get_by_role("row").filter(has_text=params["mrn"]).first
    if not await row.count():
        return False, "The patient is not in the list."
    await row.get_by_role("link", name="Open").click()
    await page.get_by_role("button", name="New encounter").click()
    await page.get_by_label("Type").select_option(params["type"])
    await page.get_by_label("Note").fill(params["note"])
    await page.get_by_role("button", name="Save").click()
    words = await page.get_by_role("status").or_(page.get_by_role("alert")).inner_text()
    return "saved" in words, words


async def _on_roundup(page: Page, url: str, params: dict[str, str]) -> tuple[bool, str]:
    await page.goto(f"{url}/issue{params['issue']}")
    await page.fill("[name=__login_name]", params["username"])
    await page.fill("[name=__login_password]", params["password"])
    await page.get_by_role("button", name="Login").click()
    await page.fill("[name='@note']", params["note"])
    async with page.expect_navigation():
        await page.get_by_role("button", name="Submit Changes").click()
    words = await page.locator(".ok-message span, .error-message, h1").first.inner_text()
    return "edited ok" in words, words


class ScreenScript:
    def __init__(self) -> None:
        self._host = BrowserHost()

    async def run(self, task: Task) -> Report:
        steps = _on_clinic if task.params["app"] == "clinic" else _on_roundup
        async with await (await self._host.browser()).new_context() as context:
            context.set_default_timeout(_PATIENCE_MS)
            page = await context.new_page()
            saved, words = await steps(page, task.url, task.params)
            await page.screenshot(path=task.screenshot)
        return Report(claimed_success=saved, final_text=words, model_calls=0, cost_usd=0.0)
