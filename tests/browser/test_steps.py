import threading
import time

import pytest
from prefect_readback.browser import waiting
from prefect_readback.browser.dom import DomSurface, SurfaceOptions, located
from prefect_readback.core.errors import BrowserGone, FieldMismatch, IdentityMismatch, StepFailed
from prefect_readback.core.steps import Click, Fill, Identity, Step, Whenever
from support.pages import Site, do, target

pytestmark = pytest.mark.asyncio(loop_scope="session")

NOTES_CLICKS = """<script>window.clicked = [];
addEventListener("click", (e) => clicked.push(e.composedPath().find((n) => n.id)?.id))</script>"""


async def test_fields_are_found_by_the_label_that_a_person_reads(show):
    surface = await show("""
        <label for=a>Note:</label><input id=a>
        <label for=no>Note to self</label><input id=no>
        <label for=b>Subject <span>*</span></label><input id=b>
        <label>Story <textarea id=c>old text</textarea></label>
        <label>Type <select id=d>
            <option>Consult<option>Triage 2<option value=t>Triage</select></label>
        <div hidden><label>Twin <input></label></div><label>Twin <input id=e></label>
        <span id=cap>By aria</span><input id=f aria-labelledby=cap>
        <table><tr><td><b>Old style:</b></td><td><input id=g></td></tr></table>
        <input id=h placeholder="Search here"><input id=i data-testid=code>
        <label>Hinted <small style=display:block>As on the card</small><input id=j></label>
        <div id=k contenteditable aria-label=Reason></div><input id=l type=date aria-label=Day>
        <dl><dt>Balance</dt><dd>1,840.50</dd></dl>""")
    labels = {"a": "Note", "b": "Subject", "c": "Story", "e": "Twin", "f": "By aria"}
    labels |= {"g": "Old style", "j": "Hinted"}
    await do(
        surface,
        *({"fill": {"label": label, "value": name}} for name, label in labels.items()),
        {"fill": {"placeholder": "Search here", "value": "h"}},
        {"fill": {"test_id": "code", "value": "i"}},
        {"select": {"label": "Type", "value": "Triage"}},
        {"fill": {"label": "Reason", "value": "two  <b>\nlines"}},
        {"fill": {"label": "Day", "value": "2024-02-29"}},
    )
    await surface.check_fields()
    for name in "abcefghij":
        assert await surface.page.input_value(f"#{name}") == name
    assert await surface.page.input_value("#d") == "t"
    assert await surface.page.input_value("#no") == ""
    assert await surface.text_of(target(label="Balance")) == "1,840.50"
    assert await surface.text_of(target(label="Type")) == "Triage"


async def test_buttons_and_links_are_found_by_their_exact_name(show):
    surface = await show(f"""{NOTES_CLICKS}
        <button id=no>Save and close</button><button style=display:none>Save</button>
        <button style="position:absolute;left:-9999px">Save</button><button id=a> Save </button>
        <input id=b type=submit value=Post>
        <button id=c style=text-transform:uppercase><i class=material-icons>add</i> Add</button>
        <button id=d title=Print><svg width=9 height=9></svg></button>
        <a id=e href=#>Belford, Phil</a> <a href=#>Belford, Philip</a>
        <p><span id=f>More <b>details</b></span> <span>More details here</span>
        <div id=g role=tab>Billing</div>
        <fieldset><button>Edit</button></fieldset>
        <fieldset class=two><button id=h>Edit</button></fieldset>
        <button>Line</button><button id=i>Line</button><button id=j>Line</button>
        <div id=shadow></div><script>shadow.attachShadow({{mode: "open"}})
            .innerHTML = "<button id=k>Inside</button>"</script>""")
    clicks = [
        {"button": "Save"},
        {"button": "Post"},
        {"button": "Add"},
        {"button": "Print"},
        {"link": "Belford, Phil"},
        {"text": "More details"},
        {"role": "tab", "name": "Billing"},
        {"button": "Edit", "within": {"css": ".two"}},
        {"button": "Line", "nth": "2"},
        {"button": "Line", "nth": "last"},
        {"button": "Inside"},
    ]
    await do(surface, *({"click": click} for click in clicks))
    assert await surface.page.evaluate("clicked") == list("abcdefghijk")
    with pytest.raises(StepFailed, match="fits 3 elements"):
        await do(surface, {"click": {"button": "Line"}})


async def test_errors_keep_typed_values_out_of_their_text(show):
    surface = await show("<input aria-label=Age type=number><select aria-label=Kind>", timeout=0.5)
    for step in (
        {"fill": {"label": "Age", "value": "Belford"}},
        {"select": {"label": "Kind", "value": "Belford"}},
        {"click": {"link": "Belford"}},
        {"click": {"css": "Belford]]"}},
        {"open": "file:///Belford"},
    ):
        with pytest.raises(StepFailed) as caught:
            await do(surface, step)
        assert "Belford" not in str(caught.value)
        assert caught.value.__cause__ is None


async def test_ticks_keys_masks_and_drawn_lists(show):
    surface = await show("""
        <label><input id=a type=checkbox style=display:none> Agree</label>
        <label><input id=b type=checkbox checked> Mail</label>
        <label><input id=c type=checkbox checked> Keep</label>
        <input id=p aria-label=Phone onkeydown="if (/^\\d$/.test(event.key)) {
            const d = this.value.replace(/\\D/g, '') + event.key; event.preventDefault();
            this.value = `(${d.slice(0, 3)}) ${d.slice(3)}` }
            if (event.key == 'Enter') document.title = 'entered'">
        <div role=combobox aria-label=Ward onclick="wards.hidden = false">Choose</div>
        <ul id=wards hidden onclick="ward = event.target.innerText; this.hidden = true">
            <li role=option>East 2<li role=option>East</ul>""")
    await do(
        surface,
        {"tick": {"label": "Agree"}},
        {"untick": {"label": "Mail"}},
        {"tick": {"label": "Keep"}},
        {"select": {"label": "Ward", "value": "East"}},
        {"fill": {"label": "Phone", "value": "2025550", "keystrokes": True, "compare": "digits"}},
        {"press": "Enter"},
    )
    await surface.check_fields()
    state = "[a.checked, b.checked, c.checked, p.value, document.title, ward]"
    assert await surface.page.evaluate(state) == [
        True,
        False,
        True,
        "(202) 5550",
        "entered",
        "East",
    ]
    with pytest.raises(StepFailed, match="line break"):
        await do(surface, {"fill": {"label": "Phone", "value": "1\n2", "keystrokes": True}})


async def test_frames_and_tabs(show, site):
    site.pages["/outer"] = "<iframe class=inner src=/inner></iframe>"
    site.pages["/inner"] = "<input aria-label=Note>"
    site.pages["/tab"] = "<h1>Tab</h1><button onclick=window.close()>Done</button>"
    surface = await show("""<h1>First</h1><iframe id=outer src=/outer></iframe>
        <button onclick="document.title = 'wrong tab'">Done</button>
        <a href=/tab target=_blank>Chart</a><button onclick="window.open('/tab')">Pop</button>""")
    await do(surface, {"fill": {"label": "Note", "frame": ["#outer", ".inner"], "value": "deep"}})
    for opener in ({"link": "Chart"}, {"button": "Pop"}):
        await do(surface, {"click": opener}, {"click": {"button": "Done"}})
        await do(surface, {"wait_for": {"text": "First"}})
    assert await surface.page.title() == ""
    assert await surface.text_of(target(label="Note", frame=["#outer", ".inner"])) == "deep"
    await do(surface, {"click": {"link": "Chart"}}, {"wait_for": {"text": "Tab"}})
    await surface.begin_row()
    assert await surface.text_of(target(css="h1")) == "First"


async def test_a_dialog_must_be_the_expected_one(show):
    surface = await show("""<button onclick="document.title = confirm('Go on?')">Go</button>""")
    go = {"click": {"button": "Go"}}
    await do(surface, {**go, "dialog": {"accept": "Go on?"}})
    assert await surface.page.title() == "true"
    for step in (go, {**go, "dialog": {"accept": "Go"}}):
        with pytest.raises(StepFailed, match="does not expect") as caught:
            await do(surface, step)
        assert "Go on?" in caught.value.detail
        assert await surface.page.title() == "false"


async def test_a_pop_up_is_closed_whenever_it_comes(show):
    rule = Whenever(visible=target(text="What's new"), click=target(button="Got it"))
    surface = await show(
        """<dialog id=news><p>What's new</p><button onclick=news.close()>Got it</button></dialog>
        <input aria-label=Note onfocus="this.onfocus = null; news.showModal()">
        <button onmouseover="this.onmouseover = null; news.showModal()"
            onclick="document.title += 'x'">Next</button><script>news.showModal()</script>""",
        whenever=(rule,),
    )
    await do(surface, {"fill": {"label": "Note", "value": "kept"}}, {"click": {"button": "Next"}})
    assert await surface.page.title() == "x"
    assert await surface.text_of(target(label="Note")) == "kept"


async def test_pick_takes_the_one_option_that_shows_the_value(show):
    surface = await show("""<input id=box aria-label=Provider oninput="clearTimeout(window.t);
        t = setTimeout(() => hits.hidden = false, 200)">
        <ul id=hits hidden onclick="box.value = event.target.innerText; this.hidden = true">
        <li role=option>Dr. A · NPI 90012<li role=option>Dr. B · NPI 9001
        <li role=option>Dr. B · NPI 7""")
    await do(surface, {"pick": {"label": "Provider", "search": "9001", "shows": "9001"}})
    assert await surface.text_of(target(label="Provider")) == "Dr. B · NPI 9001"
    with pytest.raises(IdentityMismatch, match="2 options"):
        await do(surface, {"pick": {"label": "Provider", "search": "B", "shows": "Dr. B"}})


async def test_visible_waits_for_a_page_that_has_more_to_do(show, site):
    site.pages["/slow"] = lambda _: time.sleep(0.3) or "ok"
    surface = await show("""<p id=no hidden>Refused</p><button onclick="setTimeout(() =>
        fetch('/slow').then(() => no.hidden = false), 300)">Try</button>""")
    assert not await surface.visible(target(text="Refused"))
    await do(surface, {"click": {"button": "Try"}})
    assert await surface.visible(target(text="Refused"))


NOTE = {"fill": {"label": "Note", "value": "a long note"}}
KIND = "<select aria-label=Kind onchange='{}'><option>A<option>B</select>"
CHOOSE = {"select": {"label": "Kind", "value": "B"}}
NEXT = {"click": {"button": "Next"}}


@pytest.mark.parametrize(
    ("html", "then", "message"),
    [
        ("<input aria-label=Note maxlength=6><button>Next</button>", [NEXT], "cut short"),
        ("<input aria-label=Note onfocus=o.focus()><input id=o>", [], "does not hold"),
        (
            "<p id=f><input aria-label=Note></p>"
            + KIND.format('fetch("/x").then(() => f.innerHTML += "")'),
            [CHOOSE],
            "does not hold",
        ),
        ("<input id=n aria-label=Note>" + KIND.format("n.remove()"), [CHOOSE], "no longer"),
        ("<form><input aria-label=Note><button type=reset>Next</button>", [NEXT], "does not hold"),
    ],
    ids=["maxlength", "stolen focus", "form replaced", "field gone", "form reset"],
)
async def test_a_field_that_lost_its_value_is_a_mismatch(show, html, then, message):
    surface = await show(html)
    with pytest.raises(FieldMismatch, match=message) as caught:
        await do(surface, NOTE, *then)
        await surface.check_fields()
    assert "a long note" in caught.value.expected


async def test_a_second_attempt_waits_for_the_reply_that_empties_the_form(show, site):
    is_typed = threading.Event()
    site.pages["/defaults"] = lambda _: is_typed.wait(30) and not time.sleep(0.5) and "ok"
    surface = await show("""<input id=n aria-label=Note hidden><button
        onclick="n.hidden = false; fetch('/defaults').then(() => n.value = '')">Next</button>""")
    await do(surface, NEXT, NOTE)
    is_typed.set()
    await surface.rest()
    with pytest.raises(FieldMismatch):
        await surface.check_fields()

    await surface.begin_row(fresh=True)
    await do(surface, {"open": "/"}, NEXT, NOTE)
    await surface.rest()
    await surface.check_fields()
    assert await surface.page.input_value("#n") == "a long note"


async def test_fields_that_were_left_behind_or_taken_in_are_no_mismatch(show, site):
    scripts = {
        "a wizard turns its page": "f.innerHTML = '<input aria-label=Other>'",
        "with the same label": "f.innerHTML = '<input aria-label=Note name=second>'",
        "with the same element": "n.name = 'second'; n.value = ''",
        "a line is added to a list": "f.append(n.value); n.value = ''",
        "drawn anew with its value": "n.setAttribute('value', n.value); f.innerHTML += ''",
        "another page": "location = '/next'",
    }
    site.pages["/next"] = "<input id=n name=note aria-label=Note>"
    surface = await show("")
    for script in scripts.values():
        site.pages["/"] = f"""<p id=f><input id=n name=note aria-label=Note></p>
            <button onclick="{script}">Next</button>"""
        await do(surface, {"open": "/"}, NOTE, NEXT)
        await surface.check_fields()


async def test_a_secret_is_never_shown(show):
    surface = await show("<input aria-label=PIN maxlength=4 style='caret-color: transparent'>")
    fill = Fill(label="PIN", secret="pin").model_copy(update={"value": "hunter22"})
    await surface.perform(Step.model_construct(fill=fill))
    with pytest.raises(FieldMismatch) as caught:
        await surface.check_fields()
    assert "hunt" not in caught.value.detail
    before = await surface.screenshot()
    await surface.page.fill("input", "WWWW")
    assert before and await surface.screenshot() == before


async def test_a_stored_session_is_used_and_outlives_a_closed_tab(show, site, tmp_path):
    state = tmp_path / "state.json"
    state.write_text(
        '{"cookies": [{"name": "sid", "value": "s3", "domain": "127.0.0.1", "path": "/"}]}'
    )
    surface = await show(lambda request: f"<p>{request.headers['cookie']}", storage_state=state)
    await surface.page.close()
    with pytest.raises(BrowserGone):
        await do(surface, {"open": "/"})
    await surface.begin_row(fresh=True)
    await do(surface, {"open": "/"})
    assert await surface.text_of(target(css="p")) == "sid=s3"


@pytest.mark.parametrize(("script", "tabs"), [("", 3), ("sessionStorage.token = 't'", 1)])
async def test_a_long_run_gets_new_tabs_unless_the_old_one_holds_a_session(
    show, monkeypatch, script, tabs
):
    monkeypatch.setattr("prefect_readback.browser.dom._ROWS_A_TAB", 2)
    surface = await show(f"<script>document.cookie ||= 'sid=' + Date.now(); {script}</script>")
    pages, cookie = {surface.page}, await surface.page.evaluate("document.cookie")
    for _ in range(4):
        await surface.begin_row()
        await do(surface, {"open": "/"})
        pages.add(surface.page)
    assert len(pages) == tabs and surface.page.context.pages == [surface.page]
    assert await surface.page.evaluate("document.cookie") == cookie


async def test_a_callers_own_page_and_locators(host, site):
    site.pages["/"] = f"{NOTES_CLICKS}<h1>P1</h1><iframe srcdoc='<input>'></iframe><p id=go>Go"
    page = await (await host.browser()).new_page()
    await page.goto(site.url)
    async with await DomSurface.attach(page, SurfaceOptions()) as surface:
        box = page.frame_locator("iframe").locator("input")
        await surface.perform(Step(fill=located(box, Fill, value="typed")))
        await surface.perform(Step(click=located(page.get_by_text("Go"), Click)))
        (evidence,) = await surface.gate([located(page.locator("h1"), Identity, shows=["P1"])])
        assert (await box.input_value(), await page.evaluate("clicked")) == ("typed", ["go"])
        with surface.standing_by():
            assert await page.evaluate("confirm('Nobody answers')") is False
            page.once("dialog", lambda dialog: dialog.accept())
            assert await page.evaluate("confirm('The owner answers')") is True
            async with page.expect_popup():
                await page.evaluate("void window.open('/')")
        assert await surface.visible(target(text="Go")) and surface.page is page
        assert not await surface.is_down()
        site.pages["/"] = (503, {}, "Down")
        await page.reload()
        assert await surface.is_down()
    assert evidence.observed == "P1"
    await page.context.close()


@pytest.mark.parametrize(
    ("base", "url", "address"),
    [
        ("http://h:1", "/a?b=c", "http://h:1/a?b=c"),
        ("http://h/app", "/a", "http://h/app/a"),
        ("http://h/app/", "/app/a", "http://h/app/a"),
        ("http://h/app", "/apple", "http://h/app/apple"),
        ("http://h/app", "a", "http://h/app/a"),
        ("http://h/app", "https://other/a", "https://other/a"),
    ],
)
async def test_addresses_are_relative_to_the_application(base, url, address):
    assert SurfaceOptions(base).address(url) == address


async def test_one_slow_reply_does_not_end_the_waiting_for_the_next(show, site, monkeypatch):
    monkeypatch.setattr(waiting, "REST_LIMIT", 2.5)
    arrives = threading.Event()
    site.pages["/balance"] = lambda _: arrives.wait(30) and not time.sleep(0.4) and "250"
    fetch = "fetch('/balance').then(r => r.text()).then(t => b.textContent = t)"
    surface = await show(f"<p id=b>0</p><script>{fetch}</script>")
    assert await surface.text_of(target(css="#b")) == "0"
    arrives.set()
    await do(surface, {"open": surface.page.url})
    assert (await surface.text_of(target(css="#b"))).endswith("250")


async def test_a_beacon_to_a_third_party_is_no_unguarded_write(show, site):
    with Site() as analytics:
        beacons = f"navigator.sendBeacon('{analytics.url}/seen'); navigator.sendBeacon('/seen')"
        surface = await show(f'<button onclick="{beacons}">Go</button>')
        async with surface.page.expect_response(f"{site.url}/seen"):
            await do(surface, {"click": {"button": "Go"}})
        assert surface.unguarded_writes == ("POST /seen",)
