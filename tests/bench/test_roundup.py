"""On the benchmark's tracker, no write goes around the faults."""

import httpx
import pytest
from prefect_readback.bench.roundup import Roundup


@pytest.mark.slow
def test_rest_is_for_reading_and_any_form_is_a_save():
    with Roundup(forms_only=True) as tracker, httpx.Client(trust_env=False, timeout=120) as client:
        client.headers.update({"origin": tracker.proxy.url, "referer": f"{tracker.url}/"})
        client.headers["x-requested-with"] = "rest"
        robot, auditor = ((name, tracker.passwords[name]) for name in ("robot", "auditor"))
        issue = f"{tracker.url}/rest/data/issue/1"
        assert client.get(issue, auth=robot).status_code == 403
        tag = client.get(issue, auth=auditor).headers["etag"]
        change = client.put(issue, auth=auditor, json={"title": "x"}, headers={"if-match": tag})
        assert change.status_code == 403

        tracker.proxy.faults.always("duplicate")
        form = {"@action": "edit", "issue1@link@messages": "msg-1", "msg-1@content": "Sideways."}
        client.post(f"{tracker.url}/user3", auth=robot, data=form)
        client.post(f"{tracker.url}/", data={"@action": "Login"})
        assert [(s.path, s.fault) for s in tracker.proxy.saves] == [("/tracker/user3", "duplicate")]
