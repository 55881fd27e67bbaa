"""Which failures count as a refused password. The example of the referral tests the rest."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from prefect_readback.runner.doorkeeper import Doorkeeper
from prefect_readback.workflow.deployment import App
from prefect_readback.workflow.load import load_workflow
from support.jobs import Job, endings, told
from support.stub import Reply, Stub

EXAMPLES = Path(__file__).parents[2] / "examples"
FORM = """<form method=post action=/check><label>Username <input name=u></label>
<label>Password <input name=p type=password></label><button>Sign in</button></form>"""


@pytest.fixture
def job(clinic, tmp_path):
    job = Job("triage-note", clinic, tmp_path)
    job.rows = job.rows[:1]
    job.settings["app"]["timeout"] = 3
    return job


@pytest.mark.slow
@pytest.mark.parametrize(("status", "tries"), [(401, 1), (503, 2)])
async def test_a_bare_error_page_is_a_refusal_unless_it_is_an_outage(job, status, tries):
    checked = []

    def answer(asked):
        if asked.path != "/check":
            return FORM
        checked.append(asked)
        return Reply("<h1>No.</h1>", status)

    with Stub(answer) as application:
        job.settings["app"] |= {"url": application.url, "timeout": 6}
        for _ in range(2):
            rows = await job.run()
            assert endings(rows) == ["FAILED sign_in"], told(rows)
    assert len(checked) == tries


@pytest.mark.slow
async def test_a_misspelt_button_does_not_count_as_a_refusal(job, clinic):
    job.edit("button: Sign in", "button: Log in")
    rows = await job.run()
    assert endings(rows) == ["FAILED step"], told(rows)

    job.edit("button: Log in", "button: Sign in")
    job.settings["app"]["timeout"] = 15
    assert endings(await job.run()) == ["VERIFIED"]
    assert (clinic.sign_in_attempts, len(clinic.saved())) == (1, 1)


@pytest.mark.parametrize(
    ("example", "first_time", "together"),
    [("triage-note", True, 3), ("triage-note", False, 1), ("referral", True, 1)],
)
async def test_sessions_sign_in_together_only_once_the_password_is_proven(
    example, first_time, together
):
    """The referral's sign-in takes a one-time code."""
    workflow = load_workflow(EXAMPLES / example / "workflow.yaml")
    secrets = SimpleNamespace(ledger=None, app=App(name="a"), is_sent=lambda _: False)
    doorkeeper, inside, counts = Doorkeeper(workflow, secrets), set(), []

    async def sign_in(session):
        async with doorkeeper.turn(is_the_first_time=first_time) as keeps_its_form:
            assert keeps_its_form == (session > 0 and together > 1)
            inside.add(session)
            await asyncio.sleep(0.01)
            counts.append(len(inside))
            inside.remove(session)

    await asyncio.gather(*map(sign_in, range(4)))
    assert (counts[0], max(counts)) == (1, together)
