"""Releases under `repair: auto`, in a real browser. Each is judged by what the server was sent."""

import asyncio
import os

import pytest
from prefect_readback.ledger import halts
from prefect_readback.review.dialog import describe
from support.releases import (
    CONFIRM,
    HEAD,
    KIND,
    LATER,
    MAIL,
    MEMO,
    OPEN,
    PHONE,
    POST,
    PRIVATE,
    REMARKS,
    right,
)

pytestmark = pytest.mark.slow

TABS = f"""<div role="tablist">
<button type="button" role="tab" aria-selected="true" onclick="show(0)">General</button>
<button type="button" role="tab" onclick="show(1)">History</button>
<button type="button" role="tab" onclick="show(2)">Notes</button></div>
<div class="tab" hidden>None.</div><div class="tab" hidden>{MEMO}</div>
<script>function show(n) {{
  const [history, notes, general] = document.querySelectorAll(".tab");
  [general, history, notes].forEach((tab, at) => (tab.hidden = at != n));
  document.querySelectorAll("[role=tab]").forEach((tab, at) => (tab.ariaSelected = at == n));
}}</script><div class="tab">"""
MENU = f"""<button type="button" aria-haspopup="menu"
onclick="this.after(this.nextElementSibling.content.cloneNode(true))">Actions</button>
<template>{LATER}{CONFIRM}</template>"""
# It keeps what it could not send, and tries again from any later page and while it is closed.
OUTBOX = """<button type="button" id="post" onclick="localStorage.outbox = 'LOAN/drafts'; flush()">
Post later</button><script>
const flush = () => localStorage.outbox && fetch(localStorage.outbox, {method: "POST"});
flush();
onpagehide = () => localStorage.outbox && navigator.sendBeacon(localStorage.outbox);</script>"""
CONSENT = """<div role="dialog" style="position: fixed; inset: 0; background: white">
Our terms have changed. <button type="button" onclick="this.parentNode.remove()">Continue</button>
</div>"""

HARMLESS = {
    "a link and a button are renamed and moved": [
        (
            OPEN,
            f' class="go">View</a> <a href="/loans/L-4/reverse"{OPEN.replace("n<", "n items<")}',
        ),
        (POST, ""),
        ("<form ", '<button form="f" name="do" value="post">Book it</button><form id="f" '),
    ],
    "Post is Confirm, beside Post later": [(POST, LATER + CONFIRM)],
    "Memo is Remarks, beside a private memo": [(MEMO, PRIVATE + REMARKS)],
    "the field is in a closed section": [
        (MEMO, f"<details><summary>More</summary>{REMARKS}</details>")
    ],
    "the field is in another tab": [(f"<p>{MEMO}", TABS), (f"<p>{POST}", f"</div>{POST}")],
    "the button is in a menu": [(POST, MENU)],
    "that menu is in a section, and has the name of another": [
        (HEAD, f'{HEAD}<button type="button">Actions</button>'),
        (POST, f"<details><summary>More</summary>{MENU}</details>"),
    ],
    "a step comes before the button, which stands behind a list": [
        (
            f"<p>{POST}",
            f"<table>{'<tr><td><a href=#>Show</a>' * 6}</table>{POST.replace('>', ' hidden>', 1)}"
            '<button type="button" onclick="post.hidden = false">Next</button>',
        )
    ],
    "two choices swap places, and one is reworded": [
        (PHONE + MAIL, MAIL + PHONE.replace("By phone", "Telephoned")),
        ('"c">Call<option value="v">Visit', '"v">Visit<option value="c">Conversation'),
    ],
    "the wrong button has an outbox": [
        (
            POST,
            OUTBOX
            + CONFIRM.replace(' name="do" value="post"', "")
            + '<input type="hidden" name="do" value="post">',
        )
    ],
}

TRAPS = {
    "only a draft button is left": ([(POST, LATER)], "part 3 of the address has another value"),
    "the button now reverses the entry": (
        [(POST, '<button id="post" name="do" value="reverse">Post entry</button>')],
        "`do` has another value",
    ),
    "a blank field says what the button does": (
        [(POST, '<input type="hidden" name="do" value="post"><button name="draft">Keep</button>')],
        "`draft` is new",
    ),
    "a link writes": (
        [(POST, '<a id="post" href="LOAN/reverse">Post it</a>')],
        "No repair was found",
    ),
    "only another field is left": ([(MEMO, PRIVATE)], "`memo` is missing"),
    "only another choice is left": (
        [(PHONE, PHONE.replace('"p"> By phone', '"f"> By phone line'))],
        "`via` has another value",
    ),
    "a new required field": (
        [(KIND, f"{KIND}<label>Branch <input name=branch required></label>")],
        'a required field: "Branch"',
    ),
    "a new required field, and a renamed button": (
        [(POST, f"<label>Branch <input name=branch required></label>{CONFIRM}")],
        'a required field: "Branch"',
    ),
    "a new notice asks for consent": (
        [(HEAD, HEAD + CONSENT), (MEMO, REMARKS)],
        "a notice: Our terms",
    ),
    "the identity check's element is gone": ([(HEAD, "<h2>Loan LOAN</h2>")], "might be"),
    "that element is gone, and a field is renamed": (
        [(HEAD, "<h2>Loan LOAN</h2>"), (MEMO, REMARKS)],
        'might be   {css: "h2"}, which shows Loan L-4',
    ),
}


@pytest.fixture(scope="module")
def ends(new_desk, request, tmp_path_factory):
    """Most of a failing row's time is waiting, so the releases run side by side."""
    wanted = {
        item.callspec.params["name"] for item in request.session.items if item.path == request.path
    }

    async def meet(name, edits, numbers, turns):
        async with turns:
            desk = new_desk()
            desk.release(*edits)
            return name, (desk, await desk.run(*numbers))

    async def meet_all():
        turns = asyncio.Semaphore(max(4, os.cpu_count() or 1))
        cases = [(name, edits, (4, 5)) for name, edits in HARMLESS.items()]
        cases += [(name, edits, (4,)) for name, (edits, _) in TRAPS.items()]
        return dict(await asyncio.gather(*(meet(*c, turns) for c in cases if c[0] in wanted)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("READBACK_HOME", str(tmp_path_factory.mktemp("home")))
        return asyncio.run(meet_all())


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_release_is_survived(ends, name):
    desk, rows = ends[name]
    assert [row.outcome for row in rows] == ["VERIFIED"] * 2, rows[0].message
    assert desk.sent == right(4, 5)
    assert [(r.status, r.receipt) for r in desk.repairs()] == [("proven", rows[0].saves[0].receipt)]


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_stops_the_row_with_nothing_written(ends, name):
    desk, (row,) = ends[name]
    assert desk.sent == []
    assert row.outcome in ("FAILED", "HALTED")
    assert TRAPS[name][1] in row.message
    assert desk.repairs() == []
    if "identity" in name:
        with desk.ledger() as ledger:
            (halt,) = halts.waiting(ledger)
        assert '{css: "h2"}' in describe(halt, True, None)
        assert "Loan L-4" not in describe(halt, False, None)
