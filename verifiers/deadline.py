"""The time limit of one query, which does not count the waits that a busy server asks for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from ..core.long_waits import waiting_for
from .errors import CannotRead

LONGEST_WAIT = 120.0

_current: ContextVar["tuple[asyncio.Timeout, float, float]"] = ContextVar("read_deadline")


@asynccontextmanager
async def time_limit(seconds: float, *, may_stretch: bool) -> AsyncIterator[None]:
    async with asyncio.timeout(seconds) as timeout:
        latest = (timeout.when() or 0) + LONGEST_WAIT * may_stretch
        token = _current.set((timeout, seconds, latest))
        try:
            with waiting_for("a source that is slow to answer"):
                yield
        finally:
            _current.reset(token)


async def wait_as_asked(seconds: float) -> None:
    timeout, limit, latest = _current.get()
    resume = asyncio.get_running_loop().time() + seconds
    if resume >= latest:
        raise CannotRead(f"the server is busy, and asks us to wait {seconds:.0f} s (Retry-After)")
    if not timeout.expired():
        timeout.reschedule(min(resume + limit, latest))
    await asyncio.sleep(seconds)
