"""Ending a run whose rows are done, when the Prefect server is gone.

Prefect tries each of a flow run's last requests for a minute, and nothing cancels them. Together
they take some ten minutes. The ledger has all that matters, so the process need not stay for them.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from ..core.errors import ReadbackError
from ..deployments.connection import check_server

_PATIENCE = 10.0
_LONGEST_ANSWER = 10.0
_ASK_EVERY = 2.0
_GONE = (
    "The Prefect server is gone, so it will not learn how this run ended. "
    "The ledger has every save."
)


@contextmanager
def leaving_if_prefect_is_lost(last_words: Callable[[], int]) -> Iterator[None]:
    """If the server stays silent within the block, exit with the code that `last_words` gives."""
    over, ending = threading.Event(), threading.Lock()

    def watch() -> None:
        answered = time.monotonic()
        while not over.wait(_ASK_EVERY):
            if _answers():
                answered = time.monotonic()
            elif time.monotonic() - answered > _PATIENCE:
                with ending:
                    if not over.is_set():
                        print(_GONE, file=sys.stderr)
                        os._exit(last_words())

    threading.Thread(target=copy_context().run, args=(watch,), daemon=True).start()
    try:
        yield
    finally:
        with ending:  # the verdict is given once, by the watch or by the caller
            over.set()


def _answers() -> bool:
    try:
        asyncio.run(asyncio.wait_for(check_server(), _LONGEST_ANSWER))
    except (ReadbackError, TimeoutError):
        return False
    return True
