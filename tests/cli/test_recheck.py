import json

import pytest
from prefect_readback.cli.app import main
from support.once import ends, hasty_deployment, rows_for, run, workflow_with


def recheck(capsys, deployment, *flags):
    capsys.readouterr()
    code = main(["recheck", "--deployment", str(deployment), "--json", *flags])
    saves = json.loads(capsys.readouterr().out)["saves"]
    return code, {save["inputs"]["visit"]: save["status"] for save in saves}


def test_it_reports_what_vanished_changed_or_doubled_and_nothing_else(clinic, tmp_path, capsys):
    deployment = hasty_deployment(clinic, tmp_path)
    rows = rows_for(clinic, ["intact", "vanished", "changed", "doubled"])
    rows["equal"] = rows["intact"] | {"visit": "equal"}
    saved = run(deployment, rows.values())
    assert recheck(capsys, deployment) == (0, dict.fromkeys(rows, "intact"))

    record = {name: int(row.saves[0].record_ids[0]) for name, row in saved.items()}
    clinic.add_record(rows["intact"]["mrn"], "A colleague's later note.")
    clinic.store.delete("records", record["vanished"])
    clinic.store.update("records", record["changed"], note="Rewritten.")
    clinic.add_record(rows["doubled"]["mrn"], rows["doubled"]["note"], type="Triage")
    found = {name: name for name in rows} | {"equal": "intact"}
    assert recheck(capsys, deployment, "--since", "1d") == (3, found)
    assert recheck(capsys, deployment, "--since", "2999-01-01") == (0, {})

    clinic.store.delete("records", record["equal"])  # its equal must not stand in for it
    assert recheck(capsys, deployment) == (3, found | {"equal": "vanished"})
    assert main(["recheck", "--deployment", str(deployment)]) == 3
    assert "1 intact, 2 vanished, 1 changed, 1 doubled" in capsys.readouterr().out

    clinic.settings.read_token_valid = False
    assert recheck(capsys, deployment) == (3, dict.fromkeys(rows, "unreadable"))
    assert set(ends(run(deployment, rows.values())).values()) == {"VERIFIED"}
    assert clinic.save_requests == len(rows)


@pytest.mark.slow
def test_an_update_that_was_undone_is_changed_unless_a_later_save_did_it(clinic, tmp_path, capsys):
    rows = rows_for(clinic, ["undone", "vanished", "superseded"])
    for number, row in enumerate(rows.values()):
        row["note"] = f"202555019{number}"
    rows["intact"] = rows["superseded"] | {"visit": "intact", "note": "2025550199"}
    workflow = workflow_with(
        tmp_path,
        "phone",
        ("/encounters/new", "/contact"),
        ("  - select: {label: Type, value: Triage}\n", ""),
        (
            "label: Note, value: $note",
            "label: Phone, value: $note, keystrokes: true, compare: digits",
        ),
        ("patient_id: $mrn", "mrn: $mrn"),
        ("creates: {type: Triage, note: $note}", "updates: {phone: $note}"),
        end="        may_change: [updated_at]\n",
    )
    deployment = hasty_deployment(clinic, tmp_path)
    text = deployment.read_text().replace("records?patient=", "patients?mrn=")
    deployment.write_text(
        text.replace("/records?", "/patients?").replace(": records", ": patients")
    )
    assert set(ends(run(deployment, rows.values(), workflow)).values()) == {"VERIFIED"}

    def patient(name):
        return clinic.store.first("patients", mrn=rows[name]["mrn"])["id"]

    clinic.store.update("patients", patient("undone"), phone="2025550100")
    clinic.store.update("patients", patient("vanished"), mrn="merged")
    clinic.store.update("patients", patient("intact"), email="moved.on@example.org")
    assert recheck(capsys, deployment) == (3, {name: name for name in rows} | {"undone": "changed"})
