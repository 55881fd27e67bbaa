import pytest
from support.jobs import endings, told


@pytest.fixture
def job(example):
    return example("observation")


async def test_a_weight_is_proven_under_the_patients_fhir_id(job, clinic):
    # A second identifier is ordinary, and must not hide the patient from the lookup.
    clinic.store.update("patients", 1, former_mrn="X00001")
    rows = await job.run()

    assert endings(rows) == ["VERIFIED", "VERIFIED"], told(rows)
    weights = [("A01234", 82.4, "2026-02-03"), ("A04502", 61, "2026-02-03")]
    assert job.written("observations", "patient_id", "value", "taken_on") == weights

    assert endings(await job.run()) == endings(rows)
    job.lose_the_ledger()
    job.rows = [job.rows[0], {**job.rows[1], "kg": "62"}]
    assert endings(await job.run()) == ["SKIPPED", "HALTED partly_done"]
    assert job.written("observations", "patient_id", "value", "taken_on") == weights


@pytest.mark.slow
async def test_a_wrong_unit_and_an_entry_in_error_halt(job, clinic):
    clinic.faults.next("wrong_unit", "entered_in_error")
    rows = await job.run()

    assert endings(rows) == ["HALTED wrong_values", "HALTED absent"], told(rows)
    assert endings(await job.run()) == endings(rows)
    assert job.written("observations", "unit", "status") == [
        ("[lb_av]", "final"),
        ("kg", "entered-in-error"),
    ]


async def test_no_match_or_several_halt_before_anything_is_typed(job, clinic):
    clinic.store.update("patients", 2, former_mrn="A01234")
    job.rows = [job.rows[0], {**job.rows[1], "mrn": "Z99999"}]
    rows = await job.run()

    assert endings(rows) == ["HALTED lookup"] * 2, told(rows)
    assert "has 2" in rows[0].message and "has 0" in rows[1].message
    assert list(clinic.proxy.received) == ["GET /fhir/Patient"]
