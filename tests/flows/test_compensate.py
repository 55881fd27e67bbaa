"""Only copies that are provably ours are removed, and only after they have been noted."""

import pytest
from prefect_readback.ledger import failpoints
from prefect_readback.ledger.schema import details, history
from sqlalchemy import select
from support.once import (
    COMPENSATE,
    colleague_writes_during,
    ends,
    hasty_deployment,
    ledger_in,
    notes,
    rows_for,
    run,
    workflow_with,
)


def equal_records(clinic, row):
    return [
        record["author"] for record in clinic.records(row["mrn"]) if record["note"] == row["note"]
    ]


def noted(folder):
    query = select(details.c["values"]).join(history).where(history.c.kind == "compensate")
    with ledger_in(folder) as ledger, ledger.reading() as connection:
        return connection.scalars(query).all()


def test_our_key_proves_a_copy_and_every_other_fault_goes_to_a_person(
    clinic, tmp_path, monkeypatch
):
    rows = rows_for(clinic, ["duplicate", "colleague", "partial"])
    rows["equal row"] = rows["duplicate"] | {"visit": "equal row"}
    clinic.faults.when("[duplicate]", "duplicate", times=1)
    clinic.faults.when("[partial]", "partial")
    colleague_writes_during(clinic, "[colleague]", "[colleague]")
    before_removal = []
    monkeypatch.setattr(
        failpoints,
        "hook",
        lambda at: at == "before-removal" and before_removal.extend(noted(tmp_path)),
    )
    results = run(hasty_deployment(clinic, tmp_path, COMPENSATE), rows.values())
    assert ends(results) == {
        "duplicate": "VERIFIED",
        "colleague": "HALTED duplicate",
        "partial": "HALTED wrong_values",
        "equal row": "VERIFIED",
    }
    assert equal_records(clinic, rows["duplicate"]) == ["robot", "robot"]
    assert equal_records(clinic, rows["colleague"]) == ["robot", "dr.imani"]
    assert notes(clinic, rows["partial"]) == [""]
    (note,) = before_removal
    assert [record["id"] for record in note["survivors"]] == results["duplicate"].saves[
        0
    ].record_ids
    assert [record["fields"]["note"] for record in note["removed"]] == ["[duplicate]"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written_by", "token", "end", "left"),
    [
        (True, "ADMIN", "VERIFIED", ["robot", "dr.imani"]),
        (False, "ADMIN", "HALTED duplicate", ["robot", "robot", "dr.imani"]),
        (True, "READ", "HALTED duplicate", ["robot", "robot", "dr.imani"]),
    ],
    ids=["written_by proves it", "nothing proves it", "the removal is refused"],
)
def test_without_a_key(clinic, tmp_path, written_by, token, end, left):
    deployment = hasty_deployment(clinic, tmp_path, COMPENSATE.replace("ADMIN", token))
    deployment.write_text(deployment.read_text().replace("idempotency_header", "# no header"))
    line = "        written_by: {author: robot}\n" if written_by else ""
    (row,) = rows_for(clinic, ["V"]).values()
    clinic.faults.next("duplicate")
    colleague_writes_during(clinic, "[V]", "[V]")
    assert ends(run(deployment, [row], workflow_with(tmp_path, "note", end=line))) == {"V": end}
    assert equal_records(clinic, row) == left
