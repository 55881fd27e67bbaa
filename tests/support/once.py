"""Rows, workflows and worker processes for the tests of at most once."""

import asyncio
from contextlib import closing, contextmanager

from prefect_readback.bench.soak import WORKFLOW, Workers
from prefect_readback.ledger import halts
from prefect_readback.ledger.database import Ledger
from support.runs import quick_deployment, run_rows

COMPENSATE = """\
compensate:
  path: "/api/records/${id}"
  auth: {bearer_env: CLINIC_ADMIN_TOKEN}
"""


def rows_for(clinic, names):
    """By name, a row with a patient of its own."""
    patients = clinic.add_patients(len(names))
    return {
        name: {"visit": name, "mrn": patient.mrn, "patient": patient.name, "note": f"[{name}]"}
        for name, patient in zip(names, patients, strict=True)
    }


def workflow_with(folder, name, *changes, end=""):
    """The soak's short workflow, with pairs of old and new text, and more lines at its end."""
    text = WORKFLOW.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path = folder / f"{name}.yaml"
    path.write_text(text + end)
    return path


def hasty_deployment(clinic, folder, extra="", *, ledger_env=None):
    """For tests with no late fault: the clinic has committed by the time that it answers."""
    path = quick_deployment(clinic, folder, extra, settle=0.1, timeout=0.2)
    if ledger_env:
        text = path.read_text()
        path.write_text(text.replace("ledger: sqlite:///ledger.db", f"ledger_env: {ledger_env}"))
    return path


def run(deployment, rows, workflow=WORKFLOW, **settings):
    """Run here, and give each row's result by its visit."""
    rows = list(rows)
    report = asyncio.run(run_rows(deployment, rows, workflow, stop_after=0, **settings))
    return {row["visit"]: result for row, result in zip(rows, report.rows, strict=True)}


def ends(results):
    return {visit: f"{row.outcome} {row.reason or ''}".strip() for visit, row in results.items()}


def notes(clinic, row):
    return [record["note"] for record in clinic.saved(row["mrn"])]


def colleague_writes_during(clinic, note, theirs):
    """A colleague adds to the same chart between the save of this note and its answer."""

    def after_save(request):
        if dict(request.fields)["note"] == note:
            clinic.add_record(request.path.split("/")[2], theirs, type="Triage")

    clinic.proxy.after_save = after_save


def ledger_in(folder):
    return Ledger.open(f"sqlite:///{folder}/ledger.db", create=False)


def halts_in(folder):
    """The open halts by visit."""
    with ledger_in(folder) as ledger:
        return {halt.entry.inputs["text"]["visit"]: halt for halt in halts.waiting(ledger)}


@contextmanager
def workers_for(clinic, deployment, **env):
    with closing(Workers(deployment, clinic.env | env)) as workers:
        yield workers


def exit_of(process):
    process.join(400)
    return process.exitcode
