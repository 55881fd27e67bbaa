"""The clinic's own faults: what becomes of a save's rows on their way into the database."""

from collections.abc import Callable, Sequence

import httpx
from starlette.routing import BaseRoute

from .faults import Delivery, Fault, Site
from .forms import cut_short
from .saving import TAMPERING, Change, Save, SaveRoute, Tampering
from .state import State
from .store import Store

Alter = Callable[[Save, Change], Change | None]

# The column of each table that `partial`, `truncated`, `trimmed` and `crlf` act on.
_TEXT = {"records": "note"}


def _text(rewrite: Callable[[str], str]) -> Alter:
    def alter(_: Save, change: Change) -> Change:
        column = _TEXT.get(change.table, "")
        if column not in change.values:
            return change
        return change.setting(**{column: rewrite(change.values[column])})

    return alter


def _neighbour(store: Store, table: str, column: str, value: object) -> object:
    """The next value of a column, or the first if there is no next."""
    sql = f"SELECT min({column}) AS found FROM {table} WHERE {column} > ?"
    return store.rows(sql, value)[0]["found"] or store.find(table)[0][column]


def _wrong_record(save: Save, change: Change) -> Change:
    if owner := change.values.get("patient_id"):
        return change.setting(patient_id=_neighbour(save.store, "patients", "mrn", owner))
    return change


def _stale(save: Save, change: Change) -> Change:
    """The save overwrites the chart with a copy that lacks the latest of a colleague's rows."""
    if (owner := change.values.get("patient_id")) and change.row_id is None:
        rows = save.store.find(change.table, patient_id=owner)
        theirs = [row for row in rows if row["author"] != save.signature["author"]]
        for row in (theirs or rows)[-1:]:
            save.store.delete(change.table, row["id"])
    return change


_ALTERATIONS: dict[str, Alter] = {
    "partial": _text(lambda _: ""),
    "truncated": _text(cut_short),
    "wrong_record": _wrong_record,
    "stale": _stale,
    # These two are harmless: applications do them to good saves.
    "trimmed": _text(str.strip),
    "crlf": _text(lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n")),
}


async def _send(save: Delivery, tampering: Tampering) -> httpx.Response:
    token = TAMPERING.set(tampering)
    try:
        return await save.send()
    finally:
        TAMPERING.reset(token)


def _altering(alter: Alter) -> Fault:
    return lambda save: _send(save, Tampering(alter))


async def _no_persist(save: Delivery) -> httpx.Response:
    return await _send(save, Tampering(keep=False))


async def _optimistic(save: Delivery) -> httpx.Response:
    """The server refuses. The encounter form has counted on a yes, and does not look."""
    reply = await _no_persist(save)
    return httpx.Response(409, json={"error": "Conflict"}) if reply.is_success else reply


def clinic_site(state: State, routes: Sequence[BaseRoute]) -> Site:
    async def late_rollback(save: Delivery) -> httpx.Response:
        tampering = Tampering()

        async def undo() -> None:
            with state.store.transaction():
                for step in reversed(tampering.undo):
                    step()

        reply = await _send(save, tampering)
        save.later(undo)
        return reply

    async def expired_token(save: Delivery) -> httpx.Response:
        state.settings.read_token_valid = False
        return await save.send()

    paths = [route.path_regex for route in routes if isinstance(route, SaveRoute)]
    return Site(
        lambda request: request.method == "POST" and any(p.match(request.url.path) for p in paths),
        {
            "no_persist": _no_persist,
            "optimistic": _optimistic,
            "late_rollback": late_rollback,
            "expired_token": expired_token,
            **{name: _altering(alter) for name, alter in _ALTERATIONS.items()},
        },
    )
