"""examples/redmine on Debian's Redmine. tests/real/redmine.sh installs it and runs this."""

import hashlib
import os

import httpx
import pytest
from support.clinic import EXAMPLES
from support.redmine import Redmine
from support.trial import FAULTS, Trial, colleague, sizes

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(7200),
    pytest.mark.skipif("READBACK_TRIAL_REDMINE" not in os.environ, reason="see redmine.sh"),
]


def test_time_status_and_attachment(tmp_path, prefect_server):
    clean, faulty = sizes(100, 30)
    # A halted row holds its issue, so each faulty row needs one of its own.
    issues = max(faulty, 2)

    def row(number):
        issue = number % issues + 1
        (tmp_path / f"report-{number}.txt").write_text(f"What was done on visit {number}.\n")
        return {
            "visit": f"V{number}",
            "issue": issue,
            "subject": f"Printer in room {100 + issue}",
            "hours": ("0.25", "1.50", "2")[number % 3],
            "status": ("In Progress", "Feedback")[number // issues % 2],
            "report": f"report-{number}.txt",
        }

    with Redmine(tmp_path, issues) as redmine:
        env = {
            "REDMINE_USER": "robot",
            "REDMINE_PASSWORD": redmine.password,
            "REDMINE_READ_KEY": redmine.key("auditor"),
            "REDMINE_DATABASE_URL": redmine.database,
        }
        text = (EXAMPLES / "redmine" / "deployment.yaml").read_text()
        text = text.replace("http://127.0.0.1:3000", redmine.proxy.url)
        text = text.replace("/var/lib/redmine/default/files", str(redmine.files))
        (tmp_path / "deployment.yaml").write_text(
            text.replace("/var/mail/redmine", str(redmine.mail))
        )

        def is_right(row):
            time = redmine.rows(
                "SELECT issue_id, hours FROM time_entries WHERE comments = %s",
                f"Visit {row['visit']}",
            )
            journals = redmine.rows(
                "SELECT journalized_id, s.name, a.container_id, a.digest FROM journals j "
                "LEFT JOIN journal_details d ON d.journal_id = j.id AND d.prop_key = 'status_id' "
                "LEFT JOIN issue_statuses s ON s.id::text = d.value "
                "LEFT JOIN journal_details f ON f.journal_id = j.id AND f.property = 'attachment' "
                "LEFT JOIN attachments a ON a.id::text = f.prop_key WHERE notes = %s",
                f"Report of {row['visit']} attached.",
            )
            digest = hashlib.sha256((tmp_path / row["report"]).read_bytes()).hexdigest()
            return [tuple(found.values()) for found in time + journals] == [
                (row["issue"], float(row["hours"])),
                (row["issue"], row["status"], row["issue"], digest),
            ]

        key = {"X-Redmine-API-Key": redmine.key("colleague")}
        (activity,) = redmine.rows("SELECT id FROM enumerations WHERE name = 'Development'")

        def work(count):
            """Log time on the very issues that the run works on, and comment on another."""
            entry = {"issue_id": count % issues + 1, "hours": 1.5, "activity_id": activity["id"]}
            with httpx.Client(
                base_url=redmine.direct, headers=key, trust_env=False, timeout=300
            ) as client:
                client.post("/time_entries.json", json={"time_entry": entry}).raise_for_status()
                if count % 5 == 0:
                    note = {"issue": {"notes": f"Still waiting ({count})."}}
                    client.put(f"/issues/{redmine.spare}.json", json=note).raise_for_status()

        workflow = EXAMPLES / "redmine" / "workflow.yaml"
        trial = Trial(workflow, tmp_path / "deployment.yaml", env, redmine.proxy, is_right)
        with colleague(work, every=2):
            assert trial.run("clean", [row(number) for number in range(clean)]) == clean
        rows = [row(clean + count) for count in range(faulty)]
        for count, each in enumerate(rows):
            words = ("Visit {}", "Report of {}")[count % 2].format(each["visit"])
            redmine.proxy.faults.when(words, FAULTS[count % len(FAULTS)], times=1)
        assert trial.run("faulty", rows) < faulty
