"""Saves made straight in a ledger, with no browser and no source."""

from prefect_readback.core.baseline import take_baseline
from prefect_readback.core.checks import Check
from prefect_readback.core.decisions import safe_decisions
from prefect_readback.core.intents import Intent
from prefect_readback.core.snapshots import Snapshot
from prefect_readback.core.states import Event, State
from prefect_readback.core.templates import Values
from prefect_readback.ledger import leases, schema
from prefect_readback.ledger.halts import NewHalt
from prefect_readback.ledger.ownership import StoredCheck
from prefect_readback.ledger.worker import Order, Worker


def order(visit="V-1", note="Cough.", **origin):
    values = Values({"visit": visit, "note": note})
    intent = Intent.of("clinic", "triage", "save", ["visit"], values)
    return Order(intent, values, intent.fingerprint(values.text, values), origin)


def worker(ledger, name):
    leases.renew(ledger, name)
    return Worker(ledger, name)


def lose_lease(worker):
    with worker.ledger.writing() as connection:
        connection.execute(schema.holders.update().filter_by(id=worker.holder), {"expires_at": 0})


def claimed(worker, visit="V-1", *, scope="A1", only_creates=True, **origin):
    entry = worker.claim(order(visit, **origin), f"task-{worker.holder}-{visit}", {})
    return worker.hold(entry, [scope], only_creates=only_creates)


def dispatched(worker, visit="V-1", **settings):
    expectation = Check(where={"mrn": "A1"}, creates=[{"note": "Cough."}]).expect(Values({}))
    check = StoredCheck("notes", expectation, take_baseline(expectation, Snapshot([])))
    entry = claimed(worker, visit, **settings)
    return worker.move(entry, Event.DISPATCH, checks=[check], baseline_at=worker.ledger.now())


def absent(message="Not there."):
    return NewHalt("absent", message, safe_decisions(State.HALTED, nothing_landed=True))


def halted(worker, visit="V-1", **settings):
    return worker.move(dispatched(worker, visit, **settings), Event.HALT, halt=absent())


def verified(worker, visit="V-1", **settings):
    entry = worker.move(dispatched(worker, visit, **settings), Event.CONFIRM)
    return worker.move(entry, Event.VERIFY)
