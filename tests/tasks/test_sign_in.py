"""Which failures count as a refused password. The example of the referral tests the rest."""

import pytest
from support.jobs import Job, endings, told
from support.stub import Reply, Stub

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
