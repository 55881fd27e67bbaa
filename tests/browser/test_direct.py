"""A gesture goes straight to an element only if that is plainly ready for it."""

import time
from unittest.mock import AsyncMock

import pytest
from playwright.async_api import ElementHandle, Frame
from prefect_readback.core.errors import StepFailed
from support.pages import do, save

pytestmark = pytest.mark.asyncio(loop_scope="session")

GO = {"click": {"text": "Go"}}
FILL = {"fill": {"label": "Note", "value": "new"}}
SELECT = {"select": {"label": "Kind", "value": "B"}}
NOTE = "<label>Note <input name=note value=old></label>"
KIND = "<label>Kind <select name=kind><option>A<option>B</select></label>"
# It lies over the whole page for a moment, once the pointer has come to the button.
COVER = """<button id=cover hidden style="position: fixed; inset: 0; width: 100%; height: 100%"
onpointerdown="hits.push('cover')" onclick="hits.push('cover')">Delete</button>
<script>window.hits = []; document.querySelector("button").addEventListener("mouseover", () => {
  cover.hidden = false; setTimeout(() => cover.remove(), 300) }, {once: true})</script>"""


async def test_a_plain_form_needs_none_of_playwrights_elements(show, site, monkeypatch):
    surface = await show(f"<form method=post>{NOTE}{KIND}<button>Save</button></form>")
    monkeypatch.delattr(Frame, "evaluate_handle")
    await do(surface, FILL, SELECT)
    await save(surface)
    assert [request.body for request in site.writes] == [b"note=new&kind=B"]


async def test_what_comes_under_the_pointer_at_the_last_moment_gets_no_click(show):
    surface = await show(f"""<button onclick="hits.push('go')">Go</button>{COVER}""")
    await do(surface, GO)
    assert await surface.page.evaluate("hits") == ["go"]


async def test_a_save_that_was_covered_for_a_moment_is_sent_once(show, site):
    surface = await show(f"<form method=post><button>Save</button></form>{COVER}")
    assert not (await save(surface)).trouble
    assert len(site.writes) == 1


@pytest.mark.parametrize(
    "moving",
    [
        "document.body.animate({translate: ['0', '0']}, 9000)",
        "(function on(ms) { go.style.translate = `${ms / 50}px`; requestAnimationFrame(on) })(0)",
    ],
)
async def test_a_target_that_moves_or_may_move_is_left_to_playwright(show, monkeypatch, moving):
    surface = await show(f"<button id=go>Go</button><script>{moving}</script>")
    monkeypatch.setattr(ElementHandle, "click", playwrights := AsyncMock())
    await do(surface, GO)
    assert playwrights.await_count == 1


@pytest.mark.parametrize(
    "way",
    [
        "<a href=/slow>Go</a>",
        "<form action=/slow><button>Go</button></form>",
        """<button onclick="history.pushState(0, '', '#a'); location = '/slow'">Go</button>""",
    ],
)
async def test_a_click_waits_for_the_page_that_it_opens(show, site, way):
    site.pages["/slow"] = lambda _: time.sleep(0.4) or "There"
    surface = await show(way)
    await do(surface, GO)
    assert "/slow" in surface.page.url


@pytest.mark.parametrize(
    "reply", [(204, {}, ""), (200, {"Content-Disposition": "attachment"}, "text"), None]
)
async def test_a_click_that_brings_no_page_does_not_wait_for_one(show, site, reply):
    site.pages["/none"] = reply
    surface = await show(f"<a href={'/none' if reply else '#here'}>Go</a>{NOTE}", timeout=5)
    await do(surface, GO, FILL)
    assert await surface.page.input_value("input") == "new"


@pytest.mark.parametrize(
    ("page", "step"),
    [
        (NOTE.replace("<input", "<input readonly"), FILL),
        (NOTE.replace("<input", "<input disabled"), FILL),
        (KIND.replace("<select", "<select disabled"), SELECT),
        ("<button aria-disabled=true>Go</button>", GO),
    ],
)
async def test_an_element_that_is_not_ready_is_left_alone(show, page, step):
    note = "onclick = oninput = () => window.touched = true"
    surface = await show(f"<input autofocus>{page}<script>{note}</script>", timeout=0.5)
    with pytest.raises(StepFailed):
        await do(surface, step)
    assert not await surface.page.evaluate("window.touched")
