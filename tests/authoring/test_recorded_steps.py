"""What a person does on hand-made pages, its steps, and their run with other values."""

import json
from pathlib import Path

import pytest
import pytest_asyncio
from prefect_readback.authoring.capture.events import Demonstration
from prefect_readback.authoring.capture.recorder import Recorder
from prefect_readback.authoring.recorded_files import workflow_text
from prefect_readback.authoring.transcribing.naming import Inputs
from prefect_readback.authoring.transcribing.transcript import Transcriber
from prefect_readback.browser.dom import DomSurface, SurfaceOptions
from prefect_readback.browser.host import BrowserHost
from prefect_readback.core.steps import bound
from prefect_readback.workflow.conditions import holds_for_inputs
from prefect_readback.workflow.load import load_workflow, parse_workflow
from prefect_readback.workflow.model import SCHEMA
from prefect_readback.worklist.load import jobs_from_inputs
from support.files import refusal
from support.pages import Site, permit

pytestmark = pytest.mark.asyncio(loop_scope="session")
slow = pytest.mark.slow

PAGES = Path(__file__).with_name("pages")


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def host():
    async with BrowserHost() as host:
        yield host


class Desk:
    """The pages of `pages/`. Each posts what it holds to /save."""

    def __init__(self, host, site):
        self.host, self.site = host, site
        common = (PAGES / "common.js").read_text()
        for file in PAGES.glob("*.html"):
            site.pages[f"/{file.stem}"] = (
                f"<meta charset=utf-8><script>{common}</script>{file.read_text()}"
            )

    async def record(self, start, job, **given):
        """Gives the workflow's steps, but for its first `open`."""
        context, demonstration = await self.host.new_context(), Demonstration()
        context.set_default_timeout(20_000)
        recorder = Recorder(context, demonstration)
        await recorder.start(self.site.url + start)
        (page,), errors = context.pages, []
        page.on("pageerror", lambda error: errors.append(error))
        await job(page)
        await page.wait_for_function("window.saved")
        await recorder.stop()
        await context.close()
        assert not errors
        self.transcriber = Transcriber(demonstration.actions, self.site.url, Inputs(given))
        self.workflow = self.transcriber.workflow("job", [])
        return self.workflow["steps"][1:]

    async def run(self, **row):
        """Do the steps with another row, and give what the page then saved."""
        workflow = parse_workflow(workflow_text(self.workflow, []), Path("job.yaml"))
        assert workflow.inputs.keys() == row.keys()
        values = jobs_from_inputs(workflow, row)[0].values
        self.site.received.clear()
        async with DomSurface(self.host, SurfaceOptions(self.site.url, 20)) as surface:
            for step in workflow.steps:
                for line in values.each(step.for_each[1:]) if step.for_each else [values]:
                    for one in step.steps or [step]:
                        if not holds_for_inputs(one.when, line):
                            continue
                        one = bound(one, line.on_screen)
                        await (surface.aim(one.save) if one.save else surface.perform(one))
            await surface.fire(one.save, permit())
            await surface.page.wait_for_function("window.saved")
        (write,) = self.site.writes
        return json.loads(write.body)


@pytest.fixture
def desk(host):
    with Site() as site:
        yield Desk(host, site)


async def click(page, *texts):
    for text in texts:
        await page.get_by_text(text, exact=True).filter(visible=True).last.click()


async def type_into(field, text):
    await field.click()
    await field.page.keyboard.type(text)


def saving(*identity, button="Save"):
    save = {"click": {"button": button}, "identity": list(identity)}
    return {"id": button.lower(), "save": save}


async def widgets(page):
    await click(page, "Cash", "Cheque", "Cheque", "Card")  # a choice, and its correction
    await click(page, "North", "South")
    await type_into(page.get_by_label("Doctor"), "belf")
    await click(page, "D-17 | Belford, Phil")
    await page.get_by_label("Due").click()
    await click(page, "›", "4")
    await type_into(page.get_by_label("Amount"), "1.234,50")
    await click(page, "Long")
    await page.get_by_role("switch").click()
    await page.get_by_role("button", name="Save").click()


async def test_each_run_of_clicks_and_keys_is_one_step(desk):
    given = {"account": "A-1", "method": "Card", "doctor": "Belford, Phil", "amount": "1234.5"}
    steps = await desk.record("/widgets?account=A-1", widgets, **given, due="2027-03-04")
    assert steps == [
        {"select": {"label": "Method", "value": "$method"}},
        {"select": {"label": "Region", "value": "South"}},
        {"pick": {"label": "Doctor", "search": "$doctor", "shows": ["$doctor"]}},
        {"fill": {"label": "Due", "value": "$due"}},
        {"fill": {"label": "Amount", "value": "$amount"}},
        {"select": {"label": "Term", "value": "Long"}},
        {"tick": {"label": "Notify"}},
        saving({"label": "Account", "is": "$account"}),
    ]
    assert desk.transcriber.result.fixed == ["Region: South", "Term: Long", "Notify: ticked"]
    other = {"account": "A-2", "method": "Cheque", "doctor": "Roos, Tam", "amount": "7.25"}
    assert await desk.run(**other, due="2026-12-09") == {
        **{"account": "A-2", "method": "Cheque", "region": "s", "doctor": "D-18"},
        **{"due": "09/12/2026", "amount": "7,25", "term": "long", "notify": True},
    }


@slow
async def test_with_no_names_given_no_value_stays(desk):
    await desk.record("/widgets?account=A-1", widgets)
    inputs = desk.transcriber.inputs.by_name
    assert {name: entry.text for name, entry in inputs.items()} == {
        **{"method": "Card", "region": "South", "doctor": "Belford, Phil", "due": "2027-03-04"},
        **{"amount": "1.234,50", "term": "Long", "account_id": "A-1"},
    }
    assert not [i.shown for i in inputs.values() if i.shown in json.dumps(desk.workflow)]


async def test_a_list_with_pages_menus_and_a_prompt(desk):
    async def job(page):
        page.on("dialog", lambda dialog: dialog.accept("Blue folder"))
        await click(page, "Next", "Next")
        await page.get_by_text("Holder 8").dblclick()
        await page.get_by_text("Loan L-108").click(button="right")
        await click(page, "Rename")
        await page.get_by_text("More").hover()
        await click(page, "Put on hold")
        await page.get_by_text("Save").click()

    assert await desk.record("/list", job, loan="L-108", title="Blue folder") == [
        {"double_click": {"label": "Holder", "in_row": ["$loan"], "next_page": {"button": "Next"}}},
        {"right_click": {"text": "Loan ${loan}"}},
        {
            "click": {
                "text": "Rename",
                "dialog": {"accept": "New name of ${loan}?", "text": "$title"},
            }
        },
        {"hover": {"text": "More"}},
        {"click": {"link": "Put on hold"}},
        saving({"css": "h2", "shows": ["$loan"]}),
    ]
    assert await desk.run(loan="L-105", title="Red") == {
        "loan": "L-105",
        "name": "Red",
        "held": True,
    }


@slow
async def test_a_download_and_a_file_field_that_is_never_shown(desk):
    async def job(page):
        await page.get_by_text("L-101").dblclick()
        async with page.expect_download():
            await click(page, "Download statement")
        async with page.expect_file_chooser() as chooser:
            await click(page, "Attach")
        await (await chooser.value).set_files(__file__)
        await click(page, "Save")

    steps = await desk.record("/list", job)
    assert steps[:3] == [
        {"double_click": {"text": "$loan", "in_row": ["$loan", "$holder"]}},
        {"download": {"link": "Download statement", "as": "statement"}},
        {"upload": {"button": "Attach", "file": "$attach"}},
    ]
    assert desk.workflow["outputs"] == ["statement"]


@slow
async def test_a_name_in_a_link_and_then_in_a_field(desk):
    """The search box shows the name too, and would on anyone's page."""
    search = "<form action=/find><input name=q placeholder=Search value='{}'></form>"
    links = "<ul><li><a href=/7>Roos, Tam</a><li><a href=/8>Roos, Tamsin</a></ul>"
    form = "<h1>Edit</h1><label>Holder <input value='Roos, Tam'></label><button>Save</button>"
    saves = (
        "<script>onclick = () => fetch('/save', {method: 'POST'}).then(() => saved = 1)</script>"
    )
    desk.site.pages["/find"] = search.format("") + links
    desk.site.pages["/7"] = search.format("Roos, Tam") + form + saves

    async def job(page):
        await type_into(page.get_by_placeholder("Search"), "Roos, Tam")
        await click(page, "Roos, Tam", "Save")

    steps = await desk.record("/find", job)
    assert steps[1:] == [
        {"click": {"link": "$search"}},
        saving({"label": "Holder", "is": "$search"}),
    ]

    desk.site.pages["/7"] = search.format("Roos, Tam") + "<button>Save</button>" + saves
    assert "identity" not in (await desk.record("/find", job))[-1]["save"]

    desk.site.pages["/7"] = form + saves
    steps = await desk.record("/find", lambda page: click(page, "Roos, Tam", "Save"))
    assert steps == [{"click": {"link": "$record"}}, saving({"label": "Holder", "is": "$record"})]


@slow
async def test_an_address_that_is_typed_after_the_hash(desk):
    desk.site.pages["/app"] = """<a href=#parties>Parties</a><label>Name <input></label>
        <button onclick="fetch('/save', {method: 'POST'}).then(() => saved = 1)">Save</button>"""

    async def job(page):
        await page.goto(f"{desk.site.url}/app#erp/new")
        await click(page, "Parties")
        await type_into(page.get_by_label("Name"), "Acme")
        await click(page, "Save")

    assert await desk.record("/app", job) == [
        {"click": {"link": "Parties"}},
        {"fill": {"label": "Name", "value": "$name"}},
        saving({"new_record": {"label": "Name"}}),
    ]
    assert desk.workflow["steps"][0] == {"open": "/app#erp/new"}


@slow
async def test_a_search_that_finds_one_row(desk):
    desk.site.pages["/find"] = """<label>Number <input id=q></label>
        <input type=submit value=Go
            onclick="t.innerHTML = `<tr><td>${q.value}<td>Ada<td><a>Open</a>`">
        <table id=t onclick="h.textContent = q.value"></table><h1 id=h></h1>
        <button onclick="fetch('/save', {method: 'POST'}).then(() => saved = 1)">Save</button>"""

    async def job(page):
        await type_into(page.get_by_label("Number"), "M-100")
        await click(page, "Go", "Open", "Save")

    assert (await desk.record("/find", job, number="M-100"))[1:] == [
        {"click": {"button": "Go"}},
        {"click": {"link": "Open", "in_row": ["$number"]}},
        saving({"css": "#h", "is": "$number"}),
    ]


@slow
async def test_a_filter_over_a_table_is_no_autocomplete(desk):
    desk.site.pages["/vans"] = """<h1>Vans</h1><input placeholder=Filter
        oninput="b.innerHTML = `<tr><td><a href=#/71 onclick=show()>${value}</a><td>Blue`">
        <table><thead><tr><th>Plate<th>Colour<tbody id=b></table><h2 id=h></h2>
        <button onclick="fetch('/save', {method: 'POST'}).then(() => saved = 1)">Save</button>
        <script>show = () => (h.innerText = b.querySelector('a').text, b.innerHTML = '')</script>
    """

    async def job(page):
        await type_into(page.get_by_placeholder("Filter"), "KX71")
        await click(page, "KX71", "Save")

    assert await desk.record("/vans", job, plate="KX71") == [
        {"fill": {"placeholder": "Filter", "value": "$plate"}},
        {"click": {"link": "$plate", "in_row": ["$plate"]}},
        saving({"css": "#h", "is": "$plate"}),
    ]


def enter_lines(count, *, add):
    async def job(page):
        await type_into(page.get_by_label("Reference"), "R-1")
        for at in range(count):
            if at in add:
                await click(page, "Add line")
            await type_into(page.locator(f"[name=line-{at}-code]"), f"C{at}")
            await page.locator(f"[name=line-{at}-unit]").select_option(["kg", "m"][at])
        await click(page, "Save")

    return job


ADD = {"click": {"button": "Add line"}}


@pytest.mark.parametrize(
    ("blank", "count", "add", "nth", "first", "given"),
    [
        (1, 2, [1], "last", [ADD | {"when": {"line": "later"}}], {"ref": "R-1", "code": "C0"}),
        pytest.param(0, 2, [0, 1], "last", [ADD], {"ref": "R-1"}, marks=slow),
        pytest.param(3, 2, [], "line", [], {"ref": "R-1"}, marks=slow),
        pytest.param(
            *(0, 1, [0], "last", [ADD]),
            {"ref": "R-1", "lines": '[{"code": "C0", "unit": "kg"}]'},
            marks=slow,
        ),
    ],
)
async def test_repeated_lines(desk, blank, count, add, nth, first, given):
    steps = await desk.record(f"/lines?size={blank}", enter_lines(count, add=add), **given)
    line = [
        {"fill": {"label": "Code", "value": "$code", "nth": nth}},
        {"select": {"label": "Unit", "value": "$unit", "nth": nth}},
    ]
    assert steps[1:] == [
        {"for_each": "$lines", "steps": [*first, *line]},
        saving({"new_record": {"role": "heading", "name": "New order"}}),
    ]
    lines = [{"code": f"X{n}", "unit": unit} for n, unit in enumerate(["m", "m", "kg"])]
    assert await desk.run(ref="R-2", lines=lines) == {"ref": "R-2", "lines": lines}


@pytest.mark.parametrize(
    ("menu", "mark"),
    [
        ("<ul hidden><a href=/logout>Sign out</a></ul>", {"css": "body:has(a[href*=logout])"}),
        pytest.param("<a href=/me>robot</a><a href=/o>Orders</a>", {"link": "Orders"}, marks=slow),
    ],
)
async def test_the_sign_of_being_signed_in(desk, menu, mark):
    form = "<label>User <input></label><label>Password <input type=password></label>"
    head = "<nav><a href=/help>Help</a>{}</nav>"
    desk.site.pages["/in"] = (
        f"{head.format('')}<form action=/lines>{form}<button>Go</button></form>"
    )
    desk.site.pages["/lines"] += head.format(menu)

    async def job(page):
        await type_into(page.get_by_label("User"), "robot")
        await page.keyboard.press("Tab")
        await page.keyboard.type("sesame\n")
        await enter_lines(0, add=[])(page)

    await desk.record("/in", job)
    assert desk.workflow["sign_in"][-1] == {"click": {"button": "Go"}}
    assert desk.workflow["signed_in"] == mark


@pytest.mark.parametrize(
    "step", [{"click": {"link": "a", "nth": "line"}}, ADD | {"when": {"line": "first"}}]
)
async def test_only_a_step_in_for_each_has_a_line(step, tmp_path):
    text = workflow_text({"schema": SCHEMA, "name": "job", "steps": [step]}, [])
    (file := tmp_path / "job.yaml").write_text(text)
    assert "only a step inside `for_each` has a `line`" in refusal(load_workflow, file)
