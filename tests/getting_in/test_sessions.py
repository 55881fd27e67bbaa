"""Codes that are sent, sessions that are renewed, and pages that open only once."""

import asyncio
import json
import secrets

import pytest
from support.jobs import endings, told
from support.notes_app import FORM, LOGIN, SIGN_IN, posted, see

CODE = """<form method=post action=/code><label>Code <input name=c></label>
<button>Verify</button></form>"""


def needs_a_sign_in(notes, then):
    """`then` answers the right password."""
    notes.app["secrets"] = {"password": {"env": "NOTES_PASSWORD"}}
    notes.workflow |= {"sign_in": [*SIGN_IN], "signed_in": {"link": "Sign out"}}
    notes.pages["/login"] = lambda r: then() if posted(r).get("p") == "open sesame" else LOGIN
    notes.pages["/"] = lambda r: FORM if r.headers["cookie"] == "in=1" else LOGIN


def needs_a_code(notes, place, send):
    codes = []

    def ask():
        codes.append(str(100000 + secrets.randbelow(900000)))
        send(codes[-1])
        return CODE

    needs_a_sign_in(notes, ask)
    notes.pages["/code"] = lambda r: see("/", "in=1") if posted(r)["c"] == codes[-1] else CODE
    notes.app["secrets"]["code"] = place
    notes.workflow["sign_in"] += [
        {"fill": {"label": "Code", "secret": "code"}},
        {"click": {"button": "Verify"}},
    ]
    return codes


@pytest.fixture
def mail(notes, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    extract = {"text": r"code is (?P<code>\d{6})"}
    notes.settings["sources"] = {"inbox": {"kind": "email", "root": "inbox", "extract": extract}}

    def send(code):
        text = f"Subject: Sign in\n\nYour code is {code}.\n"
        (inbox / f"{secrets.token_hex(4)}.eml").write_text(text)

    send("000000")
    return send


@pytest.mark.slow
async def test_a_code_comes_from_the_new_mail(notes, mail):
    needs_a_code(notes, {"source": "inbox"}, mail)
    rows = await notes.run("A")
    assert endings(rows) == ["VERIFIED"], told(rows)


@pytest.mark.slow
async def test_a_code_that_is_late_or_wrong_does_not_bar_the_password(notes, mail):
    sending = [lambda _: None, lambda _: mail("111111"), mail]
    needs_a_code(notes, {"source": "inbox", "timeout": 3}, lambda code: sending.pop(0)(code))
    notes.workflow["sign_in"][-1]["rejected_if"] = {"label": "Code"}
    assert "No code came from `inbox`" in told(await notes.run("A"))
    assert "did not succeed" in told(await notes.run("A"))
    assert endings(await notes.run("A")) == ["VERIFIED"]


@pytest.mark.slow
async def test_a_person_gives_the_code_in_a_prefect_pause(notes, prefect_server):
    from prefect.client.orchestration import get_client
    from prefect_readback.runner.plan import Listener

    class Person(Listener):
        def announce(self, text):
            if "waits for a code" in text:
                asked.put_nowait(text.partition("flow-run/")[2].split()[0])

    asked = asyncio.Queue()
    codes = needs_a_code(notes, {"ask": "Type the code from your phone."}, lambda _: None)
    run = asyncio.create_task(notes.run("A", "B", as_flow=True, listener=Person()))
    async with get_client() as client, asyncio.timeout(60):
        run_id = await asked.get()
        while len(await client.filter_flow_run_input(run_id, "paused", 9, set())) < 2:
            await asyncio.sleep(0.2)
        await client.resume_flow_run(run_id, run_input={"code": f" {codes[0]} "})
        rows = await run
        left = await client.filter_flow_run_input(run_id, "paused", 9, set())
    assert endings(rows) == ["VERIFIED"] * 2, told(rows)
    assert codes[0] not in str([each.value for each in left])


@pytest.mark.slow
async def test_with_nobody_to_ask_the_run_stops(notes):
    needs_a_code(notes, {"ask": "The code?"}, lambda _: None)
    assert "neither a terminal nor a Prefect UI" in told(await notes.run("A"))


@pytest.mark.slow
async def test_a_renewed_session_is_written_back(notes, tmp_path):
    valid = ["first"]

    def rotating(request):
        if request.headers["cookie"] != f"token={valid[-1]}":
            return 200, {"Set-Cookie": "token=none"}, LOGIN
        valid.append(secrets.token_hex(4))
        return 200, {"Set-Cookie": f"token={valid[-1]}"}, FORM

    cookie = {"name": "token", "value": "first", "domain": "127.0.0.1", "path": "/"}
    (state := tmp_path / "session.json").write_text(json.dumps({"cookies": [cookie]}))
    state.chmod(0o600)
    notes.pages["/"] = rotating
    notes.app["storage_state"] = state.name
    notes.workflow["signed_in"] = {"link": "Sign out"}
    for ref in "AB":
        assert endings(await notes.run(ref)) == ["VERIFIED"]
    assert valid[-1] in (kept := state.read_text()) and state.stat().st_mode & 0o777 == 0o600

    valid.append("ended")
    notes.app["timeout"] = 4
    assert endings(await notes.run("C")) == ["FAILED sign_in"]
    assert state.read_text() == kept


def lands_once(notes):
    tokens = []

    def land():
        tokens.append(secrets.token_hex(8))
        return see(f"/main?token={tokens[-1]}", "in=1")

    def main(request):
        if not (tokens and request.path.endswith(tokens.pop())):
            return LOGIN
        page = FORM.replace("Notes", "Notés").encode("cp1252")
        return 200, {"Content-Type": "text/html; charset=windows-1252"}, page

    needs_a_sign_in(notes, land)
    notes.pages |= {"/main": main, "/": LOGIN}
    del notes.workflow["steps"][0]
    notes.workflow["steps"][-1]["save"]["identity"] = {"new_record": {"text": "Notés"}}


def sign_ins(notes):
    return sum(write.path == "/login" for write in notes.writes)


@pytest.mark.slow
async def test_every_row_begins_on_a_landing_page_that_opens_once(notes):
    lands_once(notes)
    rows = await notes.run("A", "B", "C")
    assert (endings(rows), sign_ins(notes)) == (["VERIFIED"] * 3, 1), told(rows)


@pytest.mark.slow
async def test_a_session_that_ends_behind_the_kept_page_is_opened_again(notes):
    lands_once(notes)
    notes.pages["/save"] = lambda r: (
        notes.save(r) if len(notes.notes) != 1 else notes.save(r) and LOGIN
    )
    rows = await notes.run("A", "B", "C")
    assert (endings(rows), sign_ins(notes)) == (["VERIFIED"] * 3, 2), told(rows)
