"""An action is made again only if the page shows that the first never reached it."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from playwright.async_api import ElementHandle, Error, Mouse
from prefect_readback.browser.direct import Direct
from prefect_readback.core.errors import StepFailed
from support.pages import do, save

pytestmark = pytest.mark.asyncio(loop_scope="session")

# Each of these events sends a request, and draws the button anew.
PAGE = """<p id=box><button>Save</button></p><script>window.count = 0;
box.on{event} = () => {{ count++; box.innerHTML += ""; {then} }}</script>"""


@pytest.fixture(params=[Mouse, ElementHandle])
def error_after_the_click(monkeypatch, request):
    """For our own click, and for the one that Playwright makes."""
    click = request.param.click

    async def click_and_fail(self, *point, **options):
        await click(self, *point, **options)
        await asyncio.sleep(0.3)
        raise Error("click: Element is not attached to the DOM")

    monkeypatch.setattr(request.param, "click", click_and_fail)
    if request.param is ElementHandle:
        monkeypatch.setattr(Direct, "click", AsyncMock(return_value=False))


@pytest.mark.parametrize("event", ["click", "mousedown"])
async def test_an_error_after_the_click_brings_no_second_one(show, error_after_the_click, event):
    surface = await show(PAGE.format(event=event, then=""), timeout=3)
    with pytest.raises(StepFailed):
        await do(surface, {"click": {"button": "Save"}})
    assert await surface.page.evaluate("count") == 1
    assert (await save(surface, seconds=3)).trouble
    assert await surface.page.evaluate("count") == 2


async def test_a_page_that_was_left_cannot_vouch_for_it(show, site, error_after_the_click):
    surface = await show("<form method=post><button>Save</button></form>", timeout=3)
    with pytest.raises(StepFailed):
        await do(surface, {"click": {"button": "Save"}})
    assert len(site.writes) == 1


async def test_a_target_that_is_replaced_before_the_click_is_clicked_once(show, site):
    page = PAGE.format(event="click", then="fetch('/notes', {method: 'POST'})")
    surface = await show(page)
    await save(surface, meanwhile="box.innerHTML += ''")
    # The pointer's arrival replaces it, so the press lands on its twin.
    await surface.page.mouse.move(600, 600)
    await surface.page.evaluate(
        "box.addEventListener('mouseover', () => box.innerHTML += '', {once: true})"
    )
    await do(surface, {"click": {"button": "Save"}})
    await surface.rest()
    assert await surface.page.evaluate("count") == len(site.writes) == 2
