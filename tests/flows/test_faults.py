"""Every fault and drift of the clinic, in a real browser, judged from the clinic's database."""

import pytest
from support.clinic import INPUTS
from support.runs import quick_deployment, run_rows

# fault: the row's outcome and reason
FAULTS = {
    "ok": ("VERIFIED", None),
    "no_persist": ("HALTED", "absent"),
    "partial": ("HALTED", "wrong_values"),
    "duplicate": ("HALTED", "duplicate"),
    "double_click": ("HALTED", "duplicate"),
    "wrong_record": ("HALTED", "wrong_record"),
    "stale": ("HALTED", "collateral"),
    "optimistic": ("HALTED", "absent"),
    "timeout_after_commit": ("VERIFIED", None),
    "session_expiry": ("HALTED", "absent"),
    "late_commit": ("VERIFIED", None),
    "late_duplicate": ("HALTED", "duplicate"),
    "late_rollback": ("HALTED", "absent"),
    "extra_write": ("HALTED", "wrong_record"),
    "dropped_reply": ("VERIFIED", None),
}


def rows_with(clinic, faults):
    """One row for each fault. Stray writes land on the next chart, which no row uses."""
    clinic.add_patients(2 * len(faults))
    rows = []
    for fault, patient in zip(faults, clinic.patients[-2 * len(faults) :: 2], strict=True):
        text = f"Seen for <{fault}>."
        clinic.faults.when(text, fault)
        rows.append({"visit": fault, "mrn": patient.mrn, "patient": patient.name, "note": text})
    return rows


def is_right(clinic, row, before):
    """The note is there once, on its own chart, and that chart has lost nothing."""
    charts = [record["patient_id"] for record in clinic.saved() if record["note"] == row["note"]]
    old = [record for record in before if record["patient_id"] == row["mrn"]]
    return charts == [row["mrn"]] and clinic.records(row["mrn"])[:-1] == old


async def test_no_wrong_effect_is_verified_and_no_right_one_halts(clinic, tmp_path):
    rows, deployment = rows_with(clinic, list(FAULTS)), quick_deployment(clinic, tmp_path)
    before = clinic.records()

    report = await run_rows(deployment, rows, stop_after=0)

    ended = {row["visit"]: result for row, result in zip(rows, report.rows, strict=True)}
    assert {fault: (result.outcome, result.reason) for fault, result in ended.items()} == FAULTS
    verified = {fault for fault, result in ended.items() if result.outcome == "VERIFIED"}
    assert {row["visit"] for row in rows if is_right(clinic, row, before)} == verified
    assert clinic.save_requests == len(rows)
    assert clinic.sign_in_attempts == 2  # once, and again after the session had expired
    assert report.exit_code == 3

    clinic.faults.clear()
    again = await run_rows(deployment, rows, stop_after=0)
    assert [(r.outcome, r.reason) for r in again.rows] == list(FAULTS.values())
    assert not any(result.saved_now for result in again.rows)
    assert clinic.save_requests == len(rows)


async def test_an_honoured_key_makes_a_repeated_request_one_record(clinic, tmp_path):
    clinic.settings.honour_keys = True
    rows, before = rows_with(clinic, ["duplicate", "double_click"]), clinic.records()

    report = await run_rows(quick_deployment(clinic, tmp_path), rows)

    assert [result.outcome for result in report.rows] == ["VERIFIED"] * 2
    assert all(is_right(clinic, row, before) for row in rows)
    keys = [result.saves[0].idempotency_key for result in report.rows]
    assert [record["idempotency_key"] for record in clinic.saved()] == keys


async def test_a_list_that_has_drifted_never_leads_to_another_chart(clinic, tmp_path):
    drifts = ["lookalike", "near_name", "confusable_id", "missing", "twice", "wrong_chart"]
    patients = [p for p in clinic.patients if p.mrn.startswith("A0")][: len(drifts)]
    rows = []
    for drift, patient in zip(drifts, patients, strict=True):
        clinic.drift(drift, patient.mrn)
        rows.append({"visit": drift, "mrn": patient.mrn, "patient": patient.name, "note": drift})

    report = await run_rows(quick_deployment(clinic, tmp_path), rows)

    assert [(r.outcome, r.reason) for r in report.rows] == (
        [("VERIFIED", None)] * 3 + [("HALTED", "identity")] * 3
    )
    saved = [(record["patient_id"], record["note"]) for record in clinic.saved()]
    assert saved == [(row["mrn"], row["note"]) for row in rows[:3]]
    assert clinic.save_requests == 3


async def test_a_near_match_halts_and_names_both_and_can_be_corrected(clinic, tmp_path):
    deployment = quick_deployment(clinic, tmp_path)

    (row,) = (await run_rows(deployment, [{**INPUTS, "mrn": "A01243"}])).rows

    assert (row.outcome, row.reason, row.verdict) == ("HALTED", "identity", None)
    assert "Nothing was written" in row.message
    expected, observed = row.message.split("on screen")
    assert "A01243, Belford, Phil" in expected
    assert "Belford, Philip" in observed
    assert clinic.save_requests == 0

    (row,) = (await run_rows(deployment)).rows
    assert row.outcome == "VERIFIED"
    assert [record["patient_id"] for record in clinic.saved()] == ["A01234"]


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_source_that_cannot_be_read(clinic, tmp_path, when):
    if when == "before":
        clinic.settings.read_token_valid = False
    else:
        clinic.faults.always("expired_token")
    deployment = quick_deployment(clinic, tmp_path)

    (row,) = (await run_rows(deployment)).rows

    assert (row.outcome, row.reason) == ("HALTED", "unreadable")
    assert row.verdict == (None if when == "before" else "INDETERMINATE")
    assert clinic.save_requests == (when == "after")

    clinic.faults.clear()
    clinic.settings.read_token_valid = True
    (row,) = (await run_rows(deployment)).rows
    assert (row.outcome, row.saved_now) == ("VERIFIED", when == "before")
    assert len(clinic.saved()) == 1


async def test_a_note_that_the_field_cuts_short_is_not_saved(clinic, tmp_path):
    (row,) = (
        await run_rows(quick_deployment(clinic, tmp_path), [{**INPUTS, "note": "x" * 2001}])
    ).rows

    assert (row.outcome, row.reason) == ("HALTED", "field")
    assert clinic.save_requests == 0
