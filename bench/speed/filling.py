"""Ledgers that hold many finished saves, written in bulk since entering them would take days."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ...core.intents import Intent
from ...core.states import State
from ...core.templates import Values
from ...ledger import schema
from ...ledger.database import Ledger


def fill(path: Path, saves: Iterable[tuple[Intent, Values]], collection: str) -> None:
    """Each save gets its entry, its check, its record and a line of history."""
    with Ledger.open(f"sqlite:///{path}") as ledger:
        then = ledger.now() - 86400
        numbered: Iterator[tuple[int, tuple[Intent, Values]]] = enumerate(saves, start=1)
        while batch := list(islice(numbered, 20_000)):
            times = dict.fromkeys(("created_at", "updated_at", "dispatched_at"), then)
            done = times | {"state": State.VERIFIED, "verdict": "CONFIRMED", "version": 5}
            entries = [
                {"id": save, "intent": intent.digest, "app": intent.app, "name": intent.save}
                | {"workflow": intent.workflow, "round": 0, "origin": {}, **done}
                | {"fingerprint": intent.fingerprint(values.text, values)}
                for save, (intent, values) in batch
            ]
            places = [{"save": save, "position": 0, "collection": collection} for save, _ in batch]
            check = {"active_until": then, "expectation": {}, "baseline": {}}
            with ledger.writing() as connection:
                connection.execute(schema.saves.insert(), entries)
                connection.execute(schema.checks.insert(), [place | check for place in places])
                records = [place | {"key": f"id:old-{place['save']}"} for place in places]
                connection.execute(schema.records.insert(), records)
                lines = [
                    {"save": save, "at": then, "kind": "verify", "facts": {}} for save, _ in batch
                ]
                connection.execute(schema.history.insert(), lines)
