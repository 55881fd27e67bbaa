"""Which Prefect server a command talks to."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from ..core.errors import ReadbackError
from .local_server import local_server


def has_server() -> bool:
    return bool(get_current_settings().api.url)


@contextmanager
def using(api_url: str) -> Iterator[None]:
    """Talk to this server, and hand it all events and logs before it may be stopped."""
    with temporary_settings({PREFECT_API_URL: api_url}):
        try:
            yield
        finally:
            for worker in (EventsWorker, APILogWorker):
                worker.drain_all(timeout=15)


@contextmanager
def connected() -> Iterator[None]:
    """The configured server, or else an embedded one on the user's own Prefect database."""
    settings = get_current_settings()
    if has_server():
        asyncio.run(_check_server())
        yield
        return
    env = {**os.environ, **settings.to_environment_variables(exclude_unset=True)}
    with local_server(settings.home, env=env, embedded=True) as url, using(url):
        yield


async def _check_server() -> None:
    async with get_client() as client:
        try:
            (await client.hello()).raise_for_status()
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"answered {status}" if status else "does not answer"
            raise ReadbackError(
                f"The Prefect server at {client.api_url.copy_with(userinfo=b'')} {cause}. Nothing "
                "was done. Start it, or check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
            ) from None
