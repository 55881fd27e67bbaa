"""Every way in which a row comes round again: other files, and Prefect's retries."""

import asyncio
import uuid
from contextlib import suppress

import pytest
from prefect import flow, task
from prefect.client.orchestration import get_client
from prefect.exceptions import Pause
from prefect.flow_engine import run_flow_async
from prefect.flow_runs import asuspend_flow_run
from prefect.runtime import flow_run
from prefect.states import Scheduled
from prefect_readback.bench.soak import WORKFLOW
from prefect_readback.core.errors import ReadbackError
from prefect_readback.ledger import failpoints
from support.clinic import INPUTS
from support.once import ends, halts_in, hasty_deployment, notes, rows_for, run
from support.prefect_ui import Api, eventually
from support.runs import run_rows


@pytest.mark.slow
def test_a_resorted_and_corrected_file_enters_only_what_was_not_sent(clinic, tmp_path):
    deployment = hasty_deployment(clinic, tmp_path)
    rows = rows_for(clinic, ["kept", "corrected", "edited", "added"])
    first = [rows["kept"], rows["corrected"] | {"patient": "Someone, Else"}, rows["edited"]]
    assert list(ends(run(deployment, first)).values()) == [
        "VERIFIED",
        "HALTED identity",
        "VERIFIED",
    ]

    edited = rows["edited"] | {"note": "Other words."}
    results = run(deployment, [rows["added"], edited, rows["corrected"], rows["kept"]])
    assert list(ends(results).values()) == ["VERIFIED", "HALTED changed", "VERIFIED", "VERIFIED"]
    assert [visit for visit, row in results.items() if row.saved_now] == ["added", "corrected"]
    assert list(halts_in(tmp_path)) == ["edited"]

    assert set(ends(run(deployment, rows.values())).values()) == {"VERIFIED"}
    assert halts_in(tmp_path) == {}
    assert [notes(clinic, row) for row in rows.values()] == [[r["note"]] for r in rows.values()]


@pytest.fixture
def attempt(clinic, tmp_path, monkeypatch, prefect_server):
    """Runs the row. The first attempt breaks before the click, and the second right after it."""
    deployment, breaks = hasty_deployment(clinic, tmp_path), ["after-hold", "after-click"]

    def break_at(point):
        if [point] == breaks[:1]:
            raise ReadbackError(f"Broken at {breaks.pop(0)}.")

    async def run_row():
        report = await run_rows(deployment, [INPUTS], WORKFLOW)
        run_row.outcomes.append(report.outcome)
        run_row.flow_run = flow_run.get_id()
        if report.exit_code:
            raise ReadbackError(report.summary())

    monkeypatch.setattr(failpoints, "hook", break_at)
    run_row.outcomes = []
    return run_row


def assert_one_save_keyed_by_the_first_claim(clinic, attempt, api_url):
    assert attempt.outcomes == ["FAILED", "HALTED", "VERIFIED"]
    assert notes(clinic, INPUTS) == [INPUTS["note"]]

    def claims():
        of_run = {"id": {"any_": [attempt.flow_run]}}
        runs = Api(api_url).post(
            "/task_runs/filter", flow_runs=of_run, sort="EXPECTED_START_TIME_ASC"
        )
        ids = [run["id"] for run in runs if run["name"].endswith(": save")]
        return len(ids) == 3 and ids

    assert [save.key for save in clinic.proxy.saves] == eventually(claims, "three claims")[:1]


@pytest.mark.slow
@pytest.mark.parametrize(("of_task", "of_flow"), [(2, 0), (0, 2)], ids=["task", "flow"])
async def test_a_retry_only_verifies(clinic, attempt, prefect_server, of_task, of_flow):
    @flow(retries=of_flow)
    async def enter_note():
        await task(attempt, retries=of_task)()

    await enter_note()
    await asyncio.to_thread(
        assert_one_save_keyed_by_the_first_claim, clinic, attempt, prefect_server
    )


@pytest.mark.slow
async def test_the_uis_retry_and_a_suspend_only_verify(clinic, attempt, prefect_server):
    """Both start a deployed run again from its first line, as the engine is made to do here."""

    @flow
    async def enter_note():
        try:
            await attempt()
        except ReadbackError:
            if not clinic.save_requests:
                raise
            await asuspend_flow_run(timeout=600)

    async def pick_up():
        with suppress(Pause):
            await run_flow_async(
                enter_note, await client.read_flow_run(run.id), return_type="state"
            )
        return (await client.read_flow_run(run.id)).state.name

    async with get_client() as client:
        deployed = await client.create_deployment(
            await client.create_flow(enter_note), name=uuid.uuid4().hex
        )
        run = await client.create_flow_run_from_deployment(deployed)
        assert await pick_up() == "Failed"
        await client.set_flow_run_state(run.id, Scheduled(name="AwaitingRetry"))
        assert await pick_up() == "Suspended"
        await client.resume_flow_run(run.id)
        assert await pick_up() == "Completed"
        await client.delete_deployment(deployed)
    await asyncio.to_thread(
        assert_one_save_keyed_by_the_first_claim, clinic, attempt, prefect_server
    )
