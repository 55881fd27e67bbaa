"""Short ways to put records before the judge."""

from prefect_readback.core.baseline import take_baseline
from prefect_readback.core.checks import Check
from prefect_readback.core.judge import judge
from prefect_readback.core.snapshots import Lens, Record, Snapshot
from prefect_readback.core.templates import Values

VALUES = Values({"visit": "V1", "mrn": "P1", "note": "Cough", "amount": "12.50"})


def expecting(values=VALUES, lens=None, once_per=(), drafts=None, **keys):
    keys.setdefault("where", {"patient": "$mrn"})
    if not keys.keys() & {"creates", "updates", "deletes"}:
        keys["creates"] = {"type": "Triage", "note": "$note"}
    lens = Lens(**(lens or {}))
    return Check.model_validate(keys).expect(values, lens, once_per=once_per, drafts=drafts)


def note(id, patient="P1", note="Cough", type="Triage", **more):
    return {"id": id, "patient": patient, "type": type, "note": note, **more}


def snapshot(records, **more):
    def made(rows):
        return [Record(None if row.get("id") is None else str(row["id"]), row) for row in rows]

    if "wide" in more:
        more["wide"] = made(more["wide"])
    return Snapshot(made(records), **more)


def baseline_of(expectation, records):
    return take_baseline(expectation, snapshot(records) if isinstance(records, list) else records)


def judged(expectation, before, after, *others, **more):
    after = snapshot(after) if isinstance(after, list) else after
    return judge(expectation, baseline_of(expectation, before), after, others, **more)


def verdict(*arguments, **more):
    """`CONFIRMED`, or the verdict and its reason in one string."""
    judgement = judged(*arguments, **more)
    return f"{judgement.verdict} {judgement.reason or ''}".strip()
