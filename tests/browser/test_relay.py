"""A save's request reaches the server as the browser would have sent it, and once."""

import asyncio
import time

import pytest
from prefect_readback.browser.access import Access
from prefect_readback.browser.dom import DomSurface, SurfaceOptions
from prefect_readback.browser.headers import added_by_the_browser
from prefect_readback.browser.host import BrowserHost, find_browser
from prefect_readback.browser.outgoing import Outgoing
from prefect_readback.browser.patterns import Search
from support.pages import HANG_UP, Site, do, save, target

pytestmark = pytest.mark.asyncio(loop_scope="session")

NO_KEY = {"header": None}
FORM = "<form method=post action={} {}><input name=note value=é><button>Save</button></form>"
PLAIN = FORM.format("/save", "")


def button(script):
    return f"""<script>const post = (path, body = "x", more) =>
        fetch(path, {{method: "POST", body, ...more}})</script>
        <button onclick="{script}">Save</button>"""


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


async def compare_with_the_browser(surface, site, api):
    elsewhere = api.url.replace("127.0.0.1", "localhost")
    pages = [
        PLAIN,
        "<meta name=referrer content=no-referrer>" + PLAIN,
        FORM.format("/save", "target=box") + "<iframe name=box></iframe>",
        FORM.format(f"{elsewhere}/save", ""),
        button("post('/save', '{}', {headers: {'Content-Type': 'application/json'}})"),
        button("post('/save', 'x', {credentials: 'omit'})"),
        button(f"post('{api.url}/save')"),
        button("navigator.sendBeacon('/save', 'x')"),
    ]
    api.received = site.received
    for html in pages:
        site.pages["/"] = (200, {"Set-Cookie": "sid=s; HttpOnly; SameSite=Strict"}, html)
        site.received.clear()
        await do(surface, {"open": "/"}, {"click": {"button": "Save"}})
        await until(lambda: site.writes)
        await do(surface, {"open": "/"})
        sent = await save(surface, leave=NO_KEY)
        assert "relayed" not in sent.requests[0]
        own, relayed = ({k.lower(): v for k, v in w.headers.items() if v} for w in site.writes)
        differing = {name for name in own | relayed if own.get(name) != relayed.get(name)}
        assert differing == {"connection", "accept-encoding"}, (html, own, relayed)


@pytest.mark.slow
async def test_the_headers_are_the_browsers_own(show, site):
    with Site() as api:
        await compare_with_the_browser(await show(""), site, api)


@pytest.mark.slow
@pytest.mark.parametrize("locale", [None, "de-DE"])
async def test_and_those_of_the_browser_that_has_a_window(site, locale):
    async def access():
        return Access(locale=locale)

    async with (
        BrowserHost(find_browser(headless=False), access=access) as host,
        DomSurface(host, SurfaceOptions(site.url, 60)) as surface,
    ):
        with Site() as api:
            await compare_with_the_browser(surface, site, api)


@pytest.mark.parametrize(
    ("sender", "addresses", "relation"),
    [
        ("https://app.example.co.uk", ["https://api.example.co.uk/x"], "same-site"),
        ("https://app.co.uk", ["https://api.co.uk/x"], "cross-site"),
        ("http://app.example.com", ["https://app.example.com/x"], "cross-site"),
        ("https://a.example", ["https://b.example/x", "https://a.example/x"], "cross-site"),
        ("http://app.example.com", ["http://app.example.com/x"], None),
    ],
)
async def test_how_a_page_and_an_address_are_related(sender, addresses, relation):
    request = Outgoing("POST", addresses[0], {}, b"")
    added = added_by_the_browser(request, addresses, sender=sender, in_a_frame=False)
    assert added.get("sec-fetch-site") == relation


async def test_with_the_relay_off_the_browser_sends_it_and_repeats_are_still_held(show, site):
    surface = await show(button("post('/save').then(() => post('/save'))"), relay=False)
    sent = await save(surface, leave=NO_KEY)
    await until(lambda: len(sent.requests_so_far) == 2)
    assert sent.requests_so_far[0] == "POST /save 200 (not relayed)"
    assert [write.headers["connection"] for write in site.writes] == ["keep-alive"]


async def test_a_way_of_signing_in_that_the_relay_lacks_is_named(show, site):
    site.pages["/save"] = (401, {"WWW-Authenticate": "NTLM"}, "")
    assert "`app.relay: false`" in (await save(await show(PLAIN))).trouble


@pytest.mark.parametrize("form", ["", "target=box", "enctype=multipart/form-data"])
async def test_a_reply_that_reloads_itself_posts_once(show, site, form):
    site.pages["/save"] = "<script>setTimeout(() => location.reload(), 30)</script>Saved"
    surface = await show(FORM.format("/save", form) + "<iframe name=box></iframe>")
    sent = await save(surface, leave=NO_KEY)
    await until(lambda: len(sent.requests_so_far) == 2)
    assert sent.requests_so_far == ["POST /save 200", "POST /save held back as a repeat"]

    await surface.begin_row()  # the reply is still shown
    reply = next(frame for frame in surface.page.frames if frame.url.endswith("/save"))
    await reply.evaluate("location.reload()")
    await until(lambda: len(sent.requests_so_far) == 3)
    assert (len(site.writes), surface.unguarded_writes) == (1, ())

    await do(surface, {"open": "/"})
    await save(surface, leave=NO_KEY)
    assert len(site.writes) == 2, "the next row may have the same values"


TWICE = button("""const send = () => post('/save').then((r) => r.text(), () => 'failed')
    .then((text) => said.append(text + ' '));
    send(); send(); setTimeout(send, 200)""").replace("<button", "<p id=said></p><button")


@pytest.mark.parametrize(
    ("reply", "leave", "writes", "said"),
    [
        ((200, {}, "ok"), NO_KEY, 1, "ok ok ok"),
        ((500, {}, "no"), NO_KEY, 1, "no no no"),
        (HANG_UP, NO_KEY, 1, "failed failed failed"),
        ((200, {}, "ok"), {"header": None, "equal_records": 2}, 2, "ok ok ok"),
        ((200, {}, "ok"), {}, 3, "ok ok ok"),
    ],
    ids=["saved", "error", "no reply", "two expected", "with the key"],
)
async def test_a_scripts_repeat_is_given_the_first_reply(show, site, reply, leave, writes, said):
    site.pages["/save"] = reply
    surface = await show(TWICE)
    await save(surface, leave=leave)
    await do(surface, {"wait_for": {"text": said}})
    assert len(site.writes) == writes


async def test_a_request_that_was_refused_for_its_token_may_be_repeated(show, site):
    site.pages["/save"] = lambda r: (200 if r.headers["authorization"] == "new" else 401, {}, "")
    script = """(async () => { for (const Authorization of ['old', 'new', 'newer'])
        await post('/save', 'x', {headers: {Authorization}}) })()"""
    sent = await save(await show(button(script)), leave=NO_KEY)
    await until(lambda: len(sent.requests_so_far) == 3)
    assert [write.headers["authorization"] for write in site.writes] == ["old", "new"]


async def test_parts_of_one_upload_are_no_repeats(show, site):
    script = "['0-0/2', '1-1/2'].map((at) => post('/f', 'x', {headers: {'Content-Range': at}}))"
    await save(await show(button(script)), leave=NO_KEY)
    await until(lambda: len(site.writes) == 2)


KEPT_ALIVE = "post('/save', 'x', {keepalive: true})"


@pytest.mark.parametrize(
    "script",
    [
        f"{KEPT_ALIVE}; window.close()",
        f"{KEPT_ALIVE}; setTimeout(() => window.close(), 100)",
        f"onpagehide = () => {KEPT_ALIVE}; post('/save').then(() => window.close())",
        "navigator.sendBeacon('/save', 'x'); setTimeout(() => window.close(), 100)",
    ],
)
async def test_a_window_that_saves_and_closes(show, site, script):
    site.pages |= {"/box": button(script), "/save": lambda _: time.sleep(0.3) or "ok"}
    surface = await show("<button onclick=\"window.open('/box')\">New</button>")
    await do(surface, {"click": {"button": "New"}}, {"wait_for": {"button": "Save"}})
    window = surface.page
    assert (await save(surface, leave=NO_KEY)).requests == ("POST /save 200",)
    await until(window.is_closed)
    await do(surface, {"open": "/"})
    assert len(site.writes) == 1


async def test_a_request_still_in_the_relay_is_not_sent_again_by_the_next_step(show, site):
    site.pages["/draft"] = lambda _: site.closing.wait() and HANG_UP
    surface = await show(button("post('/save'); post('/draft')"), drafts=("POST /draft",))
    await save(surface)
    await until(lambda: len(site.writes) == 2)
    await surface.begin_row()
    await surface.page.evaluate("post('/end')")
    assert sorted(write.path for write in site.writes) == ["/draft", "/end", "/save"]


async def test_a_poll_at_the_saves_address_is_not_taken_for_it(show, site):
    call = "const call = (method) => post('/rpc', JSON.stringify({method}));"
    script = "setInterval(() => call('bus.poll'), 100); setTimeout(() => call('notes.write'), 1800)"
    searches = (Search(request="POST /rpc", body={"method": "*.poll"}),)
    surface = await show(button(call + script), searches=searches)
    await save(surface)
    keyed = [write.body for write in site.writes if write.headers["idempotency-key"]]
    assert keyed == [b'{"method":"notes.write"}']
    await surface.begin_row()
    assert await surface.visible(target(button="Save")) and not surface.unguarded_writes


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("", "no request left the browser"),
        ("fetch('/check')", "no writing request left the browser"),
        ("post('/search')", "fit `searches`"),
    ],
)
async def test_a_click_that_sends_no_save_says_so(show, script, words):
    sent = await save(await show(button(script), searches=("POST /search",)), seconds=1.2)
    assert words in sent.trouble
