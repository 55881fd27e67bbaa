"""What one worker does to the ledger: claim a save, hold its scopes, and move it on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from ..core.decisions import safe_decisions
from ..core.intents import Intent, changed_inputs
from ..core.states import FINISHED, OPEN, UNSENT, Event, State
from ..core.templates import Values
from . import entries, failpoints, halts, ownership
from .database import Ledger
from .entries import Entry, Note
from .halts import NewHalt
from .leases import is_alive
from .ownership import Claim, StoredCheck
from .schema import holds, saves

_BY_INTENT = select(saves).filter_by(intent=bindparam("intent"))
_ADD_SAVE = saves.insert().returning(saves)
_ADD_HOLD = holds.insert()
_RIVALS = (
    select(holds.c.save, holds.c.only_creates)
    .where(holds.c.scope.in_(bindparam("scopes")), holds.c.save != bindparam("save"))
    .distinct()
)


@dataclass(repr=False)
class Blocked(Exception):
    """The save, or its scope, is in the hands of `by`."""

    by: Entry
    live: bool
    """A worker is on it. Otherwise it is halted, approved, or was left by one that died."""


@dataclass(repr=False)
class Changed(Exception):
    """The intent was sent before, with other values for these inputs."""

    entry: Entry
    inputs: Sequence[str]


@dataclass(frozen=True, repr=False)
class Order:
    """One save that a run wants made."""

    intent: Intent
    values: Values
    fingerprint: Mapping[str, str]
    origin: Mapping[str, Any]


def _stop_over_first_values(connection: Connection, entry: Entry, now: float) -> Entry:
    message = "These values were entered before. A reviewer has allowed only the new ones."
    halt = NewHalt("replaced", message, safe_decisions(State.STOPPED))
    entry = entries.move(connection, entry, Event.CLAIM, now)
    opened = halts.open_halt(connection, entry, halt, now)
    columns = {"halt": opened, "reason": halt.reason, "message": message}
    return entries.move(connection, entry, Event.STOP, now, **columns)


class Worker:
    def __init__(self, ledger: Ledger, holder: str) -> None:
        self.ledger = ledger
        self.holder = holder
        self.neighbours = ownership.Neighbours(ledger)

    def claim(self, order: Order, task_run_id: str, facts: Mapping[str, Any]) -> Entry:
        """Take the intent's entry, making it if it is new. A finished entry comes back untaken."""
        failpoints.reach("before-claim")
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            entry = self._entry_for(connection, order, now)
            changed = changed_inputs(entry.fingerprint, order.fingerprint)
            if entry.state is State.SKIPPED and changed:
                # Nothing was sent, so the row may be corrected like any other that was not.
                entry = entries.move(connection, entry, Event.REOPEN, now)
            if entry.state not in UNSENT and changed:
                raise Changed(entry, changed)
            if entry.state in FINISHED:
                if entry.halt:  # the row has its first values again
                    entries.close_halt(connection, entry.halt, now)
                    entry = entries.change(connection, entry, now, halt=None)
                return entry
            if is_alive(connection, entry.holder, now):
                raise Blocked(entry, live=True)
            replaced = entry.state in UNSENT and entry.origin.get("replaced")
            if replaced and not changed_inputs(replaced, order.fingerprint):
                return _stop_over_first_values(connection, entry, now)
            columns = {"holder": self.holder, "origin": {**entry.origin, **order.origin}}
            if entry.state in UNSENT:
                connection.execute(entries.DROP_HOLDS, {"save": entry.id})
                columns |= dict.fromkeys(("verdict", "reason", "message", "words"))
                columns |= {"fingerprint": order.fingerprint, "inputs": order.values.to_json()}
                columns["key"] = entry.key or task_run_id
                entry = entries.move(connection, entry, Event.CLAIM, now, **columns)
            else:
                entry = entries.change(connection, entry, now, **columns)
            note = Note("claim", {**facts, "key": entry.key, "state": entry.state})
            entries.append(connection, entry.id, note, now)
        failpoints.reach("after-claim")
        return entry

    def _entry_for(self, connection: Connection, order: Order, now: float) -> Entry:
        intent = order.intent
        row = connection.execute(_BY_INTENT, {"intent": intent.digest}).first()
        if row is None:
            new = {"intent": intent.digest, "app": intent.app, "workflow": intent.workflow}
            new |= {"name": intent.save, "state": State.WAITING, "version": 0, "round": 0}
            new |= {"fingerprint": {}, "origin": {}, "created_at": now, "updated_at": now}
            row = connection.execute(_ADD_SAVE, new).one()
        return Entry.of(row)

    def adopt(self, save: int, facts: Mapping[str, Any]) -> Entry:
        """Take a dispatched save in order to verify it. Any other comes back untaken."""
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            entry = entries.by_id(connection, save)
            if entry.state not in OPEN or entry.state is State.APPROVED:
                return entry
            if is_alive(connection, entry.holder, now):
                raise Blocked(entry, live=True)
            entries.append(connection, save, Note("claim", {**facts, "state": entry.state}), now)
            return entries.change(connection, entry, now, holder=self.holder)

    def hold(self, entry: Entry, scopes: Sequence[str], *, only_creates: bool) -> Entry:
        """Hold all of a save's scopes, or none of them."""
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            rivals = connection.execute(_RIVALS, {"scopes": scopes, "save": entry.id})
            blocks: list[Blocked] = []
            for save, rival_only_creates in rivals.all():
                rival = entries.by_id(connection, save)
                # Each creation owns its record, so ours may follow one that we have confirmed.
                ours = rival.holder == self.holder and rival.state is State.CONFIRMED
                if ours and only_creates and rival_only_creates:
                    continue
                live = is_alive(connection, rival.holder, now)
                if live or rival.state in OPEN:
                    blocks.append(Blocked(rival, live))
                else:  # this also keeps a frozen holder from dispatching when it wakes
                    entries.move(connection, rival, Event.RELEASE, now)
            if blocks:
                raise min(blocks, key=lambda block: block.live)
            entry = entries.change(connection, entry, now)
            connection.execute(entries.DROP_HOLDS, {"save": entry.id})
            for scope in set(scopes):
                row = {"scope": scope, "save": entry.id, "only_creates": only_creates}
                connection.execute(_ADD_HOLD, row)
        failpoints.reach("after-hold")
        return entry

    def move(
        self,
        entry: Entry,
        event: Event,
        notes: Sequence[Note] = (),
        *,
        checks: Sequence[StoredCheck] = (),
        claims: Sequence[Claim] = (),
        halt: NewHalt | None = None,
        **columns: Any,
    ) -> Entry:
        """One transition, committed together with the notes, baselines and records behind it."""
        failpoints.reach(f"before-{event}")
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            for note in notes:
                entries.append(connection, entry.id, note, now)
            if halt:
                columns["halt"] = halts.open_halt(connection, entry, halt, now)
            if event is Event.DISPATCH:
                columns["dispatched_at"] = now
            elif event is Event.CONFIRM:
                columns["confirmed_at"] = now
            entry = entries.move(connection, entry, event, now, **columns)
            ownership.store(connection, entry.id, checks)
            ownership.own(connection, entry.id, claims)
            if not halt:
                facts = {"state": entry.state, "message": columns.get("message")}
                entries.append(connection, entry.id, Note(event, facts), now)
        failpoints.reach(f"after-{event}")
        return entry

    def note(
        self, entry: Entry, notes: Sequence[Note], claims: Sequence[Claim] = (), **columns: Any
    ) -> Entry:
        """Add to the receipt without a transition, as long as the entry is still ours."""
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            entry = entries.change(connection, entry, now, **columns)
            ownership.own(connection, entry.id, claims)
            for note in notes:
                entries.append(connection, entry.id, note, now)
        return entry

    def halt_over_change(self, changed: Changed, halt: NewHalt) -> Entry:
        """Open a halt on a finished save, which keeps its state."""
        with self.ledger.writing() as connection:
            now = self.ledger.now()
            entry = entries.by_id(connection, changed.entry.id)
            if entry.state not in FINISHED:
                return entry
            opened = halts.open_halt(connection, entry, halt, now)
            if entry.halt not in (None, opened):
                entries.close_halt(connection, entry.halt or "", now)
            return entries.change(connection, entry, now, halt=opened)
