"""`readback run` as a process, with a real Prefect server and with none."""

import re
import subprocess
import sys
import time

import httpx
import pytest
from prefect_readback.cli.app import main
from support.clinic import INPUTS, WORKFLOW
from support.runs import input_flags, quick_deployment, readback, run_rows


def arguments(deployment, workflow=WORKFLOW, inputs=INPUTS):
    return ["run", str(workflow), "--deployment", str(deployment), *input_flags(inputs)]


def task_runs(api, flow_run, count):
    """Task runs reach the server's database a little after they end."""
    query = {"flow_runs": {"id": {"any_": [flow_run]}}, "sort": "EXPECTED_START_TIME_ASC"}
    for _ in range(240):
        found = httpx.post(f"{api}/task_runs/filter", json=query, timeout=60).json()
        if sum(task["state_type"] == "COMPLETED" for task in found) >= count:
            break
        time.sleep(0.5)
    return found


def test_the_same_command_twice_writes_once_and_says_so(clinic, prefect_server, tmp_path):
    command = arguments(quick_deployment(clinic, tmp_path))

    first = readback(*command, "--json")

    (row,) = first.rows
    assert (first.code, row["row"], row["outcome"], row["verdict"]) == (
        0,
        1,
        "VERIFIED",
        "CONFIRMED",
    )
    assert (row["reason"], row["saved_now"], row["outputs"]) == (None, True, {})
    assert "Created a new ledger" in first.err
    tasks = task_runs(prefect_server, first.json["flow_run"], 11)
    assert [task["name"] for task in tasks] == [
        "Row 1: save",
        "Sign in: open /login",
        'Sign in: fill field "Username"',
        'Sign in: fill field "Password"',
        'Sign in: click button "Sign in"',
        "Row 1: open /patients",
        'Row 1: click link "Open"',
        'Row 1: click button "New encounter"',
        'Row 1: select field "Type"',
        'Row 1: fill field "Note"',
        "Row 1: verify",
    ]
    flow_run = httpx.get(f"{prefect_server}/flow_runs/{first.json['flow_run']}", timeout=60).json()
    assert flow_run["state_name"] == "Verified"
    assert INPUTS["mrn"] not in repr((flow_run, tasks))

    second = readback(*command)

    assert second.code == 0
    assert "not entered again" in second.out
    assert [record["idempotency_key"] for record in clinic.saved()] == [tasks[0]["id"]]


@pytest.mark.slow
def test_with_no_server_a_halt_waits_in_the_ledger(clinic, tmp_path):
    clinic.faults.always("no_persist")
    deployment = quick_deployment(clinic, tmp_path)

    ended = readback(*arguments(deployment), "--json")

    (row,) = ended.rows
    assert (ended.code, row["outcome"], row["verdict"], row["reason"]) == (
        3,
        "HALTED",
        "REFUTED",
        "absent",
    )
    (halt,) = readback("halts", "--deployment", deployment, "--json").json["halts"]
    assert halt["id"] == row["saves"][0]["halt"]


@pytest.fixture
def unchecked(tmp_path):
    path = tmp_path / "unchecked.yaml"
    path.write_text(re.sub(r" +verify:.*", "", WORKFLOW.read_text(), flags=re.DOTALL))
    return path


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--approve-unverified-writes"],
        ["--profile", "regulated", "--approve-unverified-writes"],
        ["--profile", "demo"],
    ],
)
def test_a_save_with_no_check_is_refused_before_anything_starts(
    clinic, tmp_path, unchecked, flags, capsys
):
    assert main([*arguments(quick_deployment(clinic, tmp_path), unchecked), *flags]) == 2

    assert "save-note" in capsys.readouterr().err
    assert clinic.proxy.received.total() == 0
    assert not (tmp_path / "ledger.db").exists()


async def test_an_approved_save_with_no_check_is_never_called_verified(clinic, tmp_path, unchecked):
    deployment = quick_deployment(clinic, tmp_path)
    deployment.write_text(deployment.read_text().replace("profile: standard", "profile: demo"))

    for _ in range(2):
        report = await run_rows(deployment, workflow=unchecked, approve_unverified=True)
        (row,) = report.rows
        assert (report.exit_code, row.outcome, row.verdict) == (4, "COMPLETED_UNVERIFIED", None)
    assert len(clinic.saved()) == 1


@pytest.mark.slow
def test_flags_replace_the_source(clinic, prefect_server, tmp_path):
    deployment = quick_deployment(clinic, tmp_path)
    deployment.write_text(
        deployment.read_text().replace(f"base_url: {clinic.url}", "base_url: http://127.0.0.1:1")
    )

    ended = readback(
        *arguments(deployment), "--effects-kind", "rest", "--effects-base-url", clinic.url
    )

    assert ended.code == 0, ended
    assert len(clinic.saved()) == 1


@pytest.mark.parametrize("variable", ["CLINIC_PASSWORD", "CLINIC_READ_TOKEN"])
def test_a_missing_credential_is_named_before_anything_starts(
    clinic, tmp_path, monkeypatch, capsys, variable
):
    monkeypatch.delenv(variable)

    assert main(arguments(quick_deployment(clinic, tmp_path))) == 2

    assert variable in capsys.readouterr().err
    assert clinic.proxy.received.total() == 0


@pytest.mark.slow
async def test_no_server_is_started_to_say_that_all_is_done(clinic, tmp_path):
    deployment = quick_deployment(clinic, tmp_path)
    await run_rows(deployment)

    ended = readback(*arguments(deployment), "--json")

    assert (ended.code, ended.rows[0]["outcome"], ended.json["flow_run"]) == (0, "VERIFIED", None)


def test_a_run_loads_blocks_only_when_it_needs_them():
    code = "import sys, prefect_readback.flows.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "prefect_readback.runner.run" in loaded
    assert not [name for name in loaded if name.startswith("prefect_readback.blocks")]


async def test_a_flow_run_that_the_server_turns_away_is_started_again(
    clinic, prefect_server, tmp_path, monkeypatch
):
    from prefect.client.orchestration._flow_runs.client import FlowRunAsyncClient

    create = FlowRunAsyncClient.create_flow_run
    refusals = [RuntimeError("database is locked")]

    async def busy_once(*arguments, **keywords):
        if refusals:
            raise refusals.pop()
        return await create(*arguments, **keywords)

    monkeypatch.setattr(FlowRunAsyncClient, "create_flow_run", busy_once)

    report = await run_rows(quick_deployment(clinic, tmp_path), as_flow=True)

    assert (refusals, report.exit_code, len(clinic.saved())) == ([], 0, 1)
