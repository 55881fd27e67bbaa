"""An application's limits, held across all runs and workers by Prefect's concurrency limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache

import httpx
from prefect.client.orchestration import get_client
from prefect.concurrency.asyncio import ConcurrencySlotAcquisitionError, concurrency, rate_limit
from prefect.exceptions import ObjectAlreadyExists
from prefect.runtime import flow_run

from ..core import stopping
from ..core.errors import ReadbackError
from ..core.long_waits import Announce, waiting_for
from ..review.notices import slug
from ..workflow.deployment import App

_LEASE = 60
"""Seconds after which the sessions of a killed run are free again."""
_LONGEST_RELEASE = 10


def _sessions(app: App) -> str:
    return f"readback-sessions-{slug(app.name)}"


def _saves(app: App) -> str:
    return f"readback-saves-{slug(app.name)}"


async def set_limits(app: App) -> None:
    """Make the server's limits what the deployment says."""
    wanted: list[tuple[str, int, float | None]] = []
    if app.sessions:
        wanted.append((_sessions(app), app.sessions, None))
    if app.saves_per_minute:
        wanted.append((_saves(app), 1, app.saves_per_minute / 60))
    for name, limit, decay in wanted:
        async with get_client() as client:
            with suppress(ObjectAlreadyExists):  # another run was quicker
                await client.upsert_global_concurrency_limit_by_name(name, limit, decay)


def _unheld(app: App) -> ReadbackError:
    return ReadbackError(f"Prefect could not hold the limits of {app.name}. Is its server running?")


@asynccontextmanager
async def session_slots(app: App, count: int, announce: Announce = print) -> AsyncIterator[None]:
    """Wait until this many of the application's sessions are free."""
    async with AsyncExitStack() as stack:
        if flow_run.get_id():
            try:
                with waiting_for("the Prefect server, which does not answer", announce):
                    await set_limits(app)
                if app.sessions:
                    slots = concurrency(
                        _sessions(app),
                        count,
                        lease_duration=_LEASE,
                        strict=True,
                        raise_on_lease_renewal_failure=False,  # never cut a save short
                    )
                    what = f"Prefect to grant a session of {app.name} (`app.sessions`)"
                    with waiting_for(what, announce):
                        await _unless_stopped(slots.__aenter__())
                    stack.push_async_callback(_release, slots.__aexit__, announce)
            except (ConcurrencySlotAcquisitionError, httpx.HTTPError):
                raise _unheld(app) from None
        yield


async def _unless_stopped(wait: Awaitable[None]) -> None:
    async def end_on_request(limit: asyncio.Timeout) -> None:
        await stopping.wait()
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watch = asyncio.create_task(end_on_request(limit))
            try:
                await wait
            finally:
                watch.cancel()
    except TimeoutError:
        raise ReadbackError("The run was told to stop (SIGTERM) while it waited.") from None


async def _release(leave: Callable[..., Awaitable[object]], announce: Announce) -> None:
    # The lease runs out by itself, and the rows' results matter.
    what = "Prefect to take the sessions back"
    with suppress(httpx.HTTPError, TimeoutError), waiting_for(what, announce):
        async with asyncio.timeout(_LONGEST_RELEASE):
            await leave(None, None, None)


def throttle_for(app: App, announce: Announce = print) -> Callable[[], Awaitable[None]] | None:
    turn = "Prefect to give the next turn to save (`app.saves_per_minute`)"
    say_once = cache(announce)

    async def wait_for_a_turn() -> None:
        try:
            with waiting_for(turn, say_once):
                await rate_limit(_saves(app), strict=True)
        except ConcurrencySlotAcquisitionError:
            raise _unheld(app) from None

    return wait_for_a_turn if app.saves_per_minute and flow_run.get_id() else None
