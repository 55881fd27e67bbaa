"""The scripts in examples/python, and the Python API as they use it."""

import asyncio
import importlib.util
import json
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal

import httpx
import pytest
from prefect import flow
from prefect.runtime import flow_run
from prefect_readback import (
    NotVerified,
    creates,
    new_record,
    shows,
    step,
    verified_save,
)
from prefect_readback.browser.host import BrowserHost
from prefect_readback.core.decisions import Decision
from prefect_readback.core.errors import Refused, StepFailed
from prefect_readback.ledger import halts
from prefect_readback.ledger.database import Ledger
from prefect_readback.runner.lockout import SignInFailed
from support.clinic import EXAMPLES

DAY = date(2026, 2, 3)
PHIL = ("L-1001", "Belford, Phil")


@pytest.fixture
def jobs(clinic, monkeypatch):
    monkeypatch.setenv("CLINIC_URL", clinic.url)
    spec = importlib.util.spec_from_file_location("python_jobs", EXAMPLES / "python" / "jobs.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.PATIENCE |= {"settle": 0.2, "timeout": 0.5}
    return module


@pytest.fixture
async def stranger():
    """A page that is not signed in."""
    async with BrowserHost() as host:
        context = await (await host.browser()).new_context()
        yield await context.new_page()


@pytest.fixture
async def page(stranger, clinic):
    known = clinic.credentials
    form = {"username": known.username, "password": known.password}
    await stranger.request.post(f"{clinic.url}/login", form=form)
    return stranger


def written(clinic, table, *columns, **where):
    clinic.proxy.wait_idle()
    rows = clinic.store.find(table, author="robot", **where)
    return [tuple(row[column] for column in columns) for row in rows]


async def ending(job):
    try:
        result = await job
    except NotVerified as error:
        result = error.result
    return f"{result.outcome} {result.reason or ''}".strip()


async def test_payments(jobs, page, clinic):
    def pay(account, holder, amount="120.00", period="2026-02"):
        return ending(jobs.pay(page, account, holder, Decimal(amount), period))

    assert await pay(*PHIL) == "VERIFIED"
    assert await pay(*PHIL, amount="120") == "VERIFIED"
    assert await pay(*PHIL, amount="121") == "HALTED changed"
    assert await pay("L-1002", "Belford, Philip", period="2024-03") == "SKIPPED"
    assert await pay("L-1002", "Belford, Phil") == "HALTED identity"
    assert await pay("L-1007", "O'Rourke, Declan") == "REJECTED rejected"
    clinic.faults.next("balance_unmoved")
    assert await pay("L-1003", "Okafor, Ada") == "HALTED absent"

    assert written(clinic, "payments", "account", kind="payment") == [("L-1001",), ("L-1003",)]
    assert clinic.store.first("accounts", number="L-1001")["balance"] == 1720.5


@pytest.mark.slow
async def test_a_claim_that_breaks_between_its_saves_goes_on_with_the_second(jobs, page, clinic):
    lines = [("73560", Decimal("42.50"))] * 2
    await page.route("**/billing/claims/CLM-*", lambda route: route.abort(), times=1)
    with pytest.raises(NotVerified, match=r"add-note ended FAILED"):
        await jobs.claim(page, "R-1", "A01234", DAY, lines, "Both knees.")

    number = await jobs.claim(page, "R-1", "A01234", DAY, lines, "Both knees.")

    assert written(clinic, "claims", "number") == [(number,)]
    assert written(clinic, "claim_lines", "code") == [("73560",)] * 2
    assert written(clinic, "claim_notes", "claim_no", "note") == [(number, "Both knees.")]
    assert clinic.proxy.received["POST /billing/claims/new/services"] == 1


@pytest.mark.slow
async def test_phone_patient_weight_and_upload(jobs, page, clinic, tmp_path):
    assert await ending(jobs.update_phone(page, "b", "A01234", "202-555-0161")) == "VERIFIED"
    assert await ending(jobs.update_phone(page, "b", "A03117", "202-555-0105")) == "SKIPPED"
    assert await ending(jobs.update_phone(page, "b", "A03118", "202-555-01612")) == "HALTED field"
    assert [clinic.store.first("patients", id=at)["phone"][-3:] for at in (1, 6)] == ["161", "106"]

    mrn = await jobs.register(page, "Varga", "Ilse", DAY)
    assert await jobs.register(page, "VARGA", "Ilse", DAY) == mrn
    assert written(clinic, "patients", "mrn") == [(mrn,)]

    assert await ending(jobs.record_weight(page, mrn, Decimal("3.4"), DAY)) == "VERIFIED"
    with pytest.raises(StepFailed, match="exactly one match, and has 0"):
        await jobs.record_weight(page, "Z99999", Decimal("3.4"), DAY)
    assert written(clinic, "observations", "patient_id", "value") == [(mrn, 3.4)]

    scan, contents = tmp_path / "scan.pdf", [b"%PDF-1.4 a", b"%PDF-1.4 a", b"%PDF-1.4 b"]
    for content in contents:
        scan.write_bytes(content)
        assert await ending(jobs.attach(page, mrn, scan, clinic.documents)) == "VERIFIED"
    assert sorted(path.read_bytes() for path in clinic.documents.glob("*/*")) == contents[1:]


@pytest.mark.slow
async def test_the_portal_and_a_refused_password(jobs, stranger, clinic, monkeypatch):
    page = stranger
    monkeypatch.setenv("CLINIC_PASSWORD", "last-month's")
    await page.goto(f"{clinic.url}/portal")
    page.set_default_timeout(6000)
    for words in ("The sign-in was refused", "refused before"):
        with pytest.raises(SignInFailed, match=words):
            await jobs.sign_in(page)
    assert clinic.sign_in_attempts == 1

    page.set_default_timeout(30000)
    monkeypatch.setenv("CLINIC_PASSWORD", clinic.credentials.password)
    clinic.settings.popup_at = ("provider", "reason")
    await jobs.sign_in(page)
    result = await jobs.refer(page, "O-1", "A01234", "9000000011", "Pulse <50.\nIrregular.")

    assert result.outcome == "VERIFIED" and "Unguarded" not in result.message
    assert written(clinic, "referrals", "provider_npi", "status") == [("9000000011", "final")]


def note_on(page, jobs, **changes):
    """A save of a note, of which a test changes some arguments."""
    arguments = {
        "name": "clinic/note",
        "once_per": "V-1",
        "identity": shows(page.locator("#banner"), "A01234"),
        "verify": creates({"note": "Dry cough."}, where={"patient_id": "A01234"}),
        "source": jobs.rest("records", "patient_id"),
    }
    return verified_save(jobs.button(page, "Save"), **arguments | changes)


async def test_unguarded_writes_of_a_script_are_reported_or_blocked(jobs, page, clinic):
    async def steps():
        await page.goto(f"{clinic.url}/patients/A01234/encounters/new")
        await jobs.field(page, "Type").select_option("Triage")
        await jobs.field(page, "Note").fill("Dry cough.")
        # The script's own dialogs are its own to answer.
        page.once("dialog", lambda dialog: dialog.accept())
        await page.evaluate("confirm('Track?') && fetch('/track', {method: 'POST'})")

    blocked = note_on(page, jobs, steps=steps, block_unguarded=True)
    assert await ending(blocked) == "HALTED blocked_write"
    assert clinic.proxy.received["POST /track"] == 0

    result = await note_on(page, jobs, steps=steps)
    assert result.outcome == "VERIFIED" and "Unguarded writes: POST /track." in result.message
    assert (clinic.proxy.received["POST /track"], len(clinic.saved())) == (1, 1)


async def test_a_wrong_call_is_refused_with_nothing_done(jobs, page, readback_home, tmp_path):
    source = jobs.rest("records", "patient_id")
    wrong = {
        "application/workflow": {"name": "note"},
        "must not be blank": {"once_per": ["V-1", " "]},
        "not a set": {"once_per": {"V-1", "A01234"}},
        "cannot be read": {"once_per": tmp_path / "gone.pdf"},
        "needs an identity check": {"identity": []},
        "`identity` takes": {"identity": [page.locator("h1")]},
        "needs a check with `already`": {"identity": new_record(page.locator("h1"))},
        "blank value for patient_id": {"verify": creates({"a": 1}, where={"patient_id": ""})},
        r"uses \$patient_id": {"verify": creates({"a": 1}, where={"mrn": "A01234"})},
        "must prove a change": {"verify": creates([], where={"patient_id": "A01234"})},
        "different values": {"verify": [creates({"a": 1}, where={"patient_id": n}) for n in "12"]},
        "record_key": {"source": source | {"record_key": "A01234"}},
        "NO_SUCH_TOKEN": {"source": source | {"auth": {"bearer_env": "NO_SUCH_TOKEN"}}},
        "`source` is": {"source": None},
        "one action": {"press": "Enter", "select": "Done"},
    }
    for words, changes in wrong.items():
        with pytest.raises(Refused, match=words) as refused:
            await note_on(page, jobs, **changes)
        assert "A01234" not in str(refused.value)
    assert not readback_home.exists()


async def all_that_prefect_holds(api, run_id, task_named):
    """Task runs and logs reach the server a moment after the fact."""
    this_run = {"flow_runs": {"id": {"any_": [run_id]}}}
    async with httpx.AsyncClient(base_url=api, trust_env=False, timeout=120) as client:
        for _ in range(600):
            tasks = (await client.post("/task_runs/filter", json=this_run)).json()
            logs = await client.post(
                "/logs/filter",
                json={"logs": {"flow_run_id": {"any_": [run_id]}}, "sort": "TIMESTAMP_DESC"},
            )
            ended = any(
                log["task_run_id"] is None and "Finished" in log["message"] for log in logs.json()
            )
            if ended and any(task["name"] == task_named and task["end_time"] for task in tasks):
                states = await client.get("/flow_run_states/", params={"flow_run_id": run_id})
                return tasks, json.dumps([tasks, logs.json(), states.json()], ensure_ascii=False)
            await asyncio.sleep(0.3)
    raise AssertionError([task["name"] for task in tasks])


async def test_in_a_flow_steps_are_tasks_and_no_value_reaches_prefect(
    jobs, page, clinic, prefect_server
):
    runs, nobody = [], page.get_by_text("Belford, Philippa")

    @flow
    async def payments():
        runs.append(flow_run.get_id())
        first = await jobs.pay(page, *PHIL, Decimal("73.21"), "2026-02")
        again = await jobs.pay(page, *PHIL, Decimal("73.21"), "2026-02")
        assert (first.saved_now, again.saved_now) == (True, False)
        runs.append(first.idempotency_key)
        with pytest.raises(NotVerified, match="HALTED"):
            await note_on(page, jobs, on_halt="exit", timeout=2)
        await step("a step that fails", nobody.click(timeout=1))

    with pytest.raises(StepFailed) as failed:
        await payments()

    assert "Philippa" in failed.value.detail
    assert written(clinic, "payments", "amount", kind="payment") == [(73.21,)]
    tasks, held = await all_that_prefect_holds(prefect_server, runs[0], "a step that fails")
    names = {task["id"]: task["name"] for task in tasks}
    assert names[runs[1]] == "python-payment: save"
    assert {"open the account", "python-payment: verify"} <= set(names.values())
    assert "a step that fails failed with TimeoutError" in held
    for value in ("Belford", "L-1001", "A01234", "Dry cough", ":73.21", " 73.21", '"73.21'):
        assert value not in held


@pytest.mark.slow
async def test_a_halt_pauses_the_flow_and_an_approval_saves_again(
    jobs, page, clinic, prefect_server
):
    clinic.faults.next("no_persist")

    @flow
    async def payment():
        return await jobs.pay(page, *PHIL, Decimal(120), "2026-02")

    running = asyncio.create_task(payment())
    with Ledger.open(None) as ledger:
        async with httpx.AsyncClient(base_url=prefect_server, trust_env=False, timeout=120) as api:
            state = None
            while state != "PAUSED":
                await asyncio.sleep(0.3)
                assert not running.done(), running.result()
                for halt in halts.waiting(ledger):
                    if halt.review_run:
                        state = (await api.get(f"/flow_runs/{halt.review_run}")).json()[
                            "state_type"
                        ]
        assert written(clinic, "payments") == []
        halts.decide(ledger, halt.id, Decision.SAVE_AGAIN, by="A reviewer")
    result = await running

    assert (result.outcome, result.saved_now) == ("VERIFIED", True)
    assert written(clinic, "payments", "amount", kind="payment") == [(120,)]


@pytest.mark.slow
def test_the_note_script_run_twice_writes_once(clinic, prefect_server):
    command = [sys.executable, "-P", EXAMPLES / "python" / "note.py"]
    command += ["V-1", "A01234", "Belford, Phil", "Dry cough."]
    env = os.environ | {"CLINIC_URL": clinic.url}
    runs = [subprocess.run(command, env=env, capture_output=True, text=True) for _ in range(2)]

    assert runs[0].stdout.startswith("VERIFIED: Saved"), runs[0].stderr
    assert runs[1].stdout.startswith("VERIFIED: Already saved"), runs[1].stderr
    assert [(row["patient_id"], row["note"]) for row in clinic.saved()] == [
        ("A01234", "Dry cough.")
    ]
