"""How the rows of one file bear on one another."""

import asyncio
import csv
from collections import Counter

import pytest
from prefect_readback.repair.attempt import RepairAttempt
from prefect_readback.runner.rows import Streak
from prefect_readback.runner.sign_in import Session
from support.clinic import INPUTS
from support.runs import quick_deployment, run_rows


def rows_for(patients, note="Stable."):
    return [
        {"visit": f"V{at}", "mrn": patient.mrn, "patient": patient.name, "note": note}
        for at, patient in enumerate(patients)
    ]


def outcomes(report):
    return [row.outcome for row in report.rows]


@pytest.mark.slow
async def test_equal_notes_each_get_a_record_of_their_own(clinic, tmp_path):
    first, second = clinic.patients[:2]
    rows = rows_for([first, first, second, first, second])

    report = await run_rows(quick_deployment(clinic, tmp_path), rows)

    assert outcomes(report) == ["VERIFIED"] * 5
    assert [row.saves[0].record_ids for row in report.rows] == [
        [str(r["id"])] for r in clinic.saved()
    ]
    assert clinic.sign_in_attempts == 1


async def test_a_halt_holds_up_its_own_record_and_no_other(clinic, tmp_path):
    first, second = clinic.patients[:2]
    clinic.faults.next("no_persist")
    out = tmp_path / "results.csv"

    report = await run_rows(
        quick_deployment(clinic, tmp_path), rows_for([first, first, second]), out=out
    )

    assert outcomes(report) == ["HALTED", "NOT_RUN", "VERIFIED"]
    assert report.rows[0].halts[0] in report.rows[1].message
    (record,) = clinic.saved()
    assert record["patient_id"] == second.mrn
    results = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    assert [(r["visit"], r["outcome"], r["reason"], r["record id"]) for r in results] == [
        ("V0", "HALTED", "absent", ""),
        ("V1", "NOT_RUN", "waiting", ""),
        ("V2", "VERIFIED", "", str(record["id"])),
    ]


@pytest.mark.slow
async def test_new_halts_in_a_row_stop_the_run_and_old_ones_do_not(clinic, tmp_path):
    deployment = quick_deployment(clinic, tmp_path, timeout=0.2)
    rows = rows_for(clinic.patients[:4])
    clinic.faults.always("no_persist")

    assert (
        outcomes(await run_rows(deployment, rows, stop_after=2)) == ["HALTED"] * 2 + ["NOT_RUN"] * 2
    )
    assert clinic.save_requests == 2

    clinic.faults.clear()
    assert (
        outcomes(await run_rows(deployment, rows, stop_after=2))
        == ["HALTED"] * 2 + ["VERIFIED"] * 2
    )


def test_a_streak_goes_by_the_order_of_the_rows_and_not_of_their_endings():
    streak = Streak(3)
    places = [streak.begin() for _ in range(5)]
    assert not any([streak.end(places[at], True) for at in (0, 2, 4)])  # noqa: C419
    assert not streak.end(places[1], None)
    assert streak.end(places[3], True)


@pytest.mark.slow
async def test_sessions_share_a_file_and_keep_each_records_rows_in_order(clinic, tmp_path):
    rows = [{**row, "note": row["visit"]} for row in rows_for(clinic.patients[:3] * 3)]

    report = await run_rows(quick_deployment(clinic, tmp_path), rows, sessions=3)

    assert outcomes(report) == ["VERIFIED"] * 9
    for patient in clinic.patients[:3]:
        wanted = [row["note"] for row in rows if row["mrn"] == patient.mrn]
        assert [record["note"] for record in clinic.saved(patient.mrn)] == wanted
    assert clinic.sign_in_attempts == 3


async def test_a_rerun_of_finished_rows_touches_neither_the_browser_nor_the_source(
    clinic, tmp_path
):
    deployment = quick_deployment(clinic, tmp_path)
    await run_rows(deployment)
    requests = clinic.proxy.received.total()
    deployment.write_text(
        deployment.read_text().replace("app:\n", "app:\n  browser: /no/browser\n")
    )

    (row,) = (await run_rows(deployment)).rows

    assert (row.outcome, row.verdict, row.saved_now) == ("VERIFIED", "CONFIRMED", False)
    assert clinic.proxy.received.total() == requests


@pytest.mark.slow
async def test_a_dry_run_goes_up_to_the_click_and_leaves_no_trace(clinic, tmp_path):
    deployment = quick_deployment(clinic, tmp_path)
    rows = [INPUTS, {**INPUTS, "visit": "V-2"}, {**INPUTS, "visit": "V-3", "mrn": "A01243"}]

    assert (await run_rows(deployment, rows[:1], dry_run=True)).exit_code == 0
    assert not (tmp_path / "ledger.db").exists()

    await run_rows(deployment, rows[:1])
    report = await run_rows(deployment, rows, dry_run=True)

    assert [(row.outcome, row.reason) for row in report.rows] == [
        ("VERIFIED", None),
        ("NOT_RUN", "dry_run"),
        ("HALTED", "identity"),
    ]
    assert report.halts == []
    assert clinic.save_requests == 1


@pytest.mark.slow
async def test_sessions_open_the_form_while_they_wait_and_one_of_them_learns(
    clinic, tmp_path, monkeypatch
):
    looked, forms_before_the_proof = Counter(), []
    learn, arrive = RepairAttempt._learn, Session._arrive

    async def counting(attempt, key, *more):
        looked[key] += 1
        await learn(attempt, key, *more)

    async def slowly(session, *more):
        await asyncio.sleep(0 if forms_before_the_proof else 3)
        forms_before_the_proof.append(clinic.proxy.received["GET /login"])
        await arrive(session, *more)

    monkeypatch.setattr(RepairAttempt, "_learn", counting)
    monkeypatch.setattr(Session, "_arrive", slowly)
    clinic.proxy.delay = 0.3
    rows = rows_for(clinic.patients[:3])

    report = await run_rows(quick_deployment(clinic, tmp_path), rows, sessions=3)

    assert outcomes(report) == ["VERIFIED"] * 3
    assert forms_before_the_proof == [3, 3, 3]
    assert set(looked.values()) == {1}


@pytest.mark.slow
async def test_four_sessions_try_a_wrong_password_once(clinic, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINIC_PASSWORD", "not the password")
    await run_rows(quick_deployment(clinic, tmp_path), rows_for(clinic.patients[:4]), sessions=4)
    assert (clinic.sign_in_attempts, clinic.saved()) == (1, [])
