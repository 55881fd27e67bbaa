"""A save's entry, and the one way in which it changes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, Text, bindparam, func, select

from ..core.errors import ReadbackError
from ..core.states import FINISHED, OPEN, Event, State, advance
from ..core.templates import Values
from . import schema
from .database import Ledger

saves = schema.saves

_BATCH = 500

# Building a statement costs several times what running it does, so those of every save are
# built once.
_BY_ID = select(saves).filter_by(id=bindparam("save"))
_BY_INTENTS = select(saves).where(saves.c.intent.in_(bindparam("intents")))
_PAGE = (
    select(saves)
    .where(saves.c.state.in_(bindparam("states")), saves.c.id > bindparam("last"))
    .where(saves.c.updated_at >= bindparam("since"))
    .where(saves.c.app == func.coalesce(bindparam("app", type_=Text), saves.c.app))
    .order_by(saves.c.id)
    .limit(_BATCH)
)
_ADD_LINE = schema.history.insert().returning(schema.history.c.id)
_ADD_DETAIL = schema.details.insert()
_COMPARE_AND_SET = saves.update().filter_by(
    id=bindparam("the_id"), version=bindparam("the_version")
)
_RETIRE_CHECKS = schema.checks.update().filter_by(save=bindparam("the_id"))
DROP_HOLDS = schema.holds.delete().filter_by(save=bindparam("save"))


class Overtaken(ReadbackError):
    """Another worker or a person has moved the entry on, so this worker must let go of it."""


@dataclass(frozen=True, repr=False)
class Entry:
    id: int
    intent: str
    app: str
    workflow: str
    name: str
    """The save's `id` in its workflow."""
    state: State
    holder: str | None
    version: int
    round: int
    """How often a person has reopened it."""
    key: str | None
    """The idempotency key: the id of the task run that first claimed it in this round."""
    fingerprint: Mapping[str, str]
    origin: Mapping[str, Any]
    """Where it came from, so that another process can take it up."""
    verdict: str | None
    reason: str | None
    message: str | None
    halt: str | None
    """The id of its open halt."""
    created_at: float
    updated_at: float
    baseline_at: float | None
    dispatched_at: float | None
    confirmed_at: float | None
    inputs: Mapping[str, Any] | None
    kept: Mapping[str, str] | None
    record_ids: Sequence[str] | None
    leniency: Mapping[str, Any] | None
    words: str | None
    """What the application said when it rejected the save."""

    @classmethod
    def of(cls, row: Row[Any]) -> "Entry":
        columns = dict(zip(row._fields, row, strict=True))
        columns["state"] = State(row.state)
        return cls(**columns)

    @property
    def values(self) -> Values | None:
        """The row's inputs, or None once they are purged."""
        return None if self.inputs is None else Values.from_json(self.inputs)


@dataclass(frozen=True, repr=False)
class Note:
    """One line of a receipt. `facts` holds no record values and is kept for good."""

    kind: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    values: Mapping[str, Any] | None = None
    screenshot: bytes | None = None
    at: float | None = None


def by_id(connection: Connection, save: int) -> Entry:
    return Entry.of(connection.execute(_BY_ID, {"save": save}).one())


def get(ledger: Ledger, save: int) -> Entry:
    with ledger.reading() as connection:
        return by_id(connection, save)


def find(ledger: Ledger, intents: Iterable[str]) -> dict[str, Entry]:
    """The entries that exist for these intents' digests."""
    found: dict[str, Entry] = {}
    with ledger.reading() as connection:
        for batch in batches(intents):
            rows = connection.execute(_BY_INTENTS, {"intents": batch})
            found |= {row.intent: Entry.of(row) for row in rows}
    return found


def each(
    ledger: Ledger,
    *,
    since: float | None = None,
    states: Iterable[State] = State,
    app: str | None = None,
) -> Iterator[Entry]:
    """Entries in the order in which they were made, read a few at a time."""
    asked = {"states": list(states), "since": since or 0, "app": app, "last": 0}
    while True:
        with ledger.reading() as connection:
            rows = connection.execute(_PAGE, asked).all()
        yield from map(Entry.of, rows)
        if len(rows) < _BATCH:
            return
        asked["last"] = rows[-1].id


def batches(items: Iterable[str]) -> Iterator[list[str]]:
    iterator = iter(items)
    while batch := list(islice(iterator, _BATCH)):
        yield batch


def append(connection: Connection, save: int, note: Note, now: float) -> int:
    row = {"save": save, "at": note.at or now, "kind": note.kind, "facts": note.facts}
    line = connection.execute(_ADD_LINE, row).scalar_one()
    if note.values or note.screenshot:
        detail = {"note": line, "values": note.values, "screenshot": note.screenshot}
        connection.execute(_ADD_DETAIL, detail)
    return line


def change(connection: Connection, entry: Entry, now: float, **columns: Any) -> Entry:
    """Write to an entry, unless anyone else has since it was read. Taking it is such a write."""
    columns |= {"version": entry.version + 1, "updated_at": now}
    where = {"the_id": entry.id, "the_version": entry.version}
    if connection.execute(_COMPARE_AND_SET, columns | where).rowcount != 1:
        raise Overtaken("Another worker, or a reviewer, has taken over this save.")
    return replace(entry, **columns)


def move(
    connection: Connection, entry: Entry, event: Event, now: float, /, **columns: Any
) -> Entry:
    """Apply one row of the transition table, with all that follows from the new state."""
    state = advance(entry.state, event)
    if state not in (State.CLAIMED, State.DISPATCHED, State.CONFIRMED):
        columns["holder"] = None
    if entry.halt and columns.setdefault("halt", None) != entry.halt:
        close_halt(connection, entry.halt, now)
    moved = change(connection, entry, now, state=state, **columns)
    if state not in OPEN and state is not State.CLAIMED:
        connection.execute(DROP_HOLDS, {"save": entry.id})
    if state in FINISHED:
        connection.execute(_RETIRE_CHECKS, {"the_id": entry.id, "active_until": now})
    return moved


def close_halt(connection: Connection, halt: str, now: float) -> None:
    still_open = schema.halts.update().filter_by(id=halt, closed_at=None)
    connection.execute(still_open, {"closed_at": now})
