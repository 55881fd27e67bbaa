"""The tutorial, with its own files and commands, and the same path on a real Roundup."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from prefect_readback.bench.roundup import Roundup
from support.demonstrator import demonstrate, readback, sign_in_to_clinic, type_into

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_works_as_written(clinic, browser_port, prefect_server):
    text = TUTORIAL.read_text().replace("http://127.0.0.1:8765", clinic.url)
    for name, content in re.findall(r"Save this as `(.+?)`.*?```\w+\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content)
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    record, *others = [shlex.split(line)[1:] for block in blocks for line in block.splitlines()]

    def job(page):
        sign_in_to_clinic(page, clinic)
        page.get_by_role("row").filter(has_text="A03117").get_by_role("link", name="Open").click()
        page.get_by_role("button", name="New encounter").click()
        page.get_by_label("Type").select_option("Triage")
        type_into(page.get_by_label("Note"), "Headache since Monday.")
        page.get_by_role("button", name="Save").click()
        page.get_by_text("Encounter saved.").wait_for()

    demonstrate(browser_port, record, job)
    for command in others[:-2]:
        readback(*command)
    assert "needs a current certificate" in readback(*others[-1], expect=2)
    for command in others[-2:]:
        readback(*command)

    _, steps, draft = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    assert steps in Path("triage/workflow.yaml").read_text()
    assert draft in Path("triage/effect_contract.yaml").read_text()
    with open("results.csv", encoding="utf-8-sig") as results:
        assert [row["outcome"] for row in csv.DictReader(results)] == ["VERIFIED", "VERIFIED"]
    saved = [record["patient_id"] for record in clinic.saved()]
    assert saved == ["A03117", "A01234", "A05861", "A01243", "A07326"]
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert clinic.credentials.password.encode() not in written
    assert clinic.credentials.read_token.encode() not in written


ROUNDUP = """\
app:
  name: tracker
  url: {url}
  secrets: {{username: {{env: TRACKER_USER}}, password: {{env: TRACKER_PASSWORD}}}}
effects:
  kind: rest
  base_url: {url}
  records_path: "/rest/data/msg?issue=${{issue}}&@fields=content,issue,author&@verbose=3"
  records_key: data.collection
  auth: {{basic_env: TRACKER_READ_LOGIN}}
  settle: 0.5
"""


@pytest.mark.slow
def test_the_same_path_on_roundup(browser_port, prefect_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Roundup() as tracker:
        monkeypatch.setenv("TRACKER_USER", "robot")
        monkeypatch.setenv("TRACKER_PASSWORD", tracker.passwords["robot"])
        monkeypatch.setenv("TRACKER_READ_LOGIN", f"auditor:{tracker.passwords['auditor']}")
        Path("where.yaml").write_text(ROUNDUP.format(url=tracker.url))
        where = ["--deployment", "where.yaml"]

        def job(page):
            type_into(page.locator("[name=__login_name]"), "robot")
            type_into(page.locator("[name=__login_password]"), tracker.passwords["robot"])
            page.get_by_role("button", name="Login").click()
            page.get_by_role("link", name=tracker.titles[7]).click()
            type_into(page.locator('[name="@note"]'), "Cable replaced.")
            page.get_by_role("button", name="Submit Changes").click()
            page.locator(".ok-message").wait_for()

        demonstrate(browser_port, ["record", f"{tracker.url}/", "--out", "note", *where], job)
        readback("scaffold-verifier", "note", "--out", "note")
        binding = ["--binding", "note/effect_contract.yaml", "--out", "note.yaml"]
        readback("bind-record-checks", "note/workflow.yaml", *binding)
        readback("lint", "note.yaml", *where)
        for name, issues in {"samples.csv": (2, 3), "today.csv": (1, 10)}.items():
            rows = [f"{issue},{tracker.titles[issue]},Seen to {issue}." for issue in issues]
            Path(name).write_text("\n".join(["issue,title,change note", *rows]))
        readback("qualify", "note.yaml", *where, "--worklist", "samples.csv")
        readback("certify", "note.yaml", *where)
        today = ["--profile", "regulated", "--worklist", "today.csv", "--json"]
        report, _ = json.JSONDecoder().raw_decode(readback("run", "note.yaml", *where, *today))

        assert [row["outcome"] for row in report["rows"]] == ["VERIFIED", "VERIFIED"]
        ours = [
            (note["issue"], note["text"]) for note in tracker.notes() if note["author"] == "robot"
        ]
        assert ours == [
            ("7", "Cable replaced."),
            *((str(n), f"Seen to {n}.") for n in (2, 3, 1, 10)),
        ]
        assert tracker.passwords["robot"] not in Path("note/recording.json").read_text()
