"""The paged read API behind a token, and a DELETE behind another."""

from datetime import UTC, datetime, timedelta

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from .store import stamp
from .web import one, state_of

_TABLES = (
    *("patients", "records", "observations", "documents", "referrals", "providers"),
    *("accounts", "payments", "claims", "claim_lines", "claim_notes"),
)


def _require(request: Request, token: str | None) -> None:
    if token is None or request.headers.get("authorization") != f"Bearer {token}":
        raise HTTPException(401, "The token is not valid.", {"www-authenticate": "Bearer"})


def require_reader(request: Request) -> None:
    state = state_of(request)
    _require(request, state.credentials.read_token if state.settings.read_token_valid else None)


def _table(request: Request) -> str:
    if request.path_params["table"] not in _TABLES:
        raise HTTPException(404, "There is no such collection.")
    return request.path_params["table"]


def instant(text: str) -> str:
    try:
        # A "+" that was not escaped in the query has become a space.
        moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "+"))
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise HTTPException(400, f"{text!r} is not a time in ISO 8601.") from None


def whole_number(request: Request, name: str, default: int) -> int:
    text = request.query_params.get(name, str(default))
    if not text.isdecimal() or len(text) > 12:
        raise HTTPException(400, f"{name} must be a whole number.")
    return int(text)


async def _list(request: Request) -> Response:
    require_reader(request)
    state, table = state_of(request), _table(request)
    # Like many real APIs, this one ignores a filter that it does not know.
    query = dict(request.query_params)
    if "patient" in query:
        query["mrn" if table == "patients" else "patient_id"] = query["patient"]
    tests = {f"{name} = ?": query[name] for name in state.store.columns(table) if name in query}
    if "changed_since" in query:
        tests["updated_at >= ?"] = instant(query["changed_since"])
    if lag := state.settings.read_lag:
        tests["created_at <= ?"] = stamp(datetime.now(UTC) - timedelta(seconds=lag))
    source = f"FROM {table} WHERE {' AND '.join(tests) or '1'}"
    most = state.settings.page_size
    size = max(1, min(whole_number(request, "limit", most), most))
    after = whole_number(request, "after", 0)
    rows = state.store.rows(
        f"SELECT * {source} AND id > ? ORDER BY id LIMIT ?", *tests.values(), after, size + 1
    )
    total = state.store.rows(f"SELECT count(*) AS n {source}", *tests.values())[0]["n"]
    headers = {"cache-control": "no-store"}
    if len(rows) > size:
        following = request.url.include_query_params(after=rows[size - 1]["id"])
        headers["link"] = f'<{following}>; rel="next"'
    return JSONResponse({table: rows[:size], "total": total}, headers=headers)


async def _read(request: Request) -> Response:
    require_reader(request)
    return JSONResponse(one(request, _table(request), id=request.path_params["id"]))


async def _delete(request: Request) -> Response:
    state = state_of(request)
    _require(request, state.credentials.admin_token)
    if not state.store.delete(_table(request), request.path_params["id"]):
        raise HTTPException(404, "There is no such record.")
    return Response(status_code=204)


ROUTES = [
    Route("/api/{table}", _list),
    Route("/api/{table}/{id}", _read),
    Route("/api/{table}/{id}", _delete, methods=["DELETE"]),
]
