"""Blocking reads, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[threading.Event], T]) -> T:
    """Run `work`, whose argument is set once nobody waits for the result any more.

    `asyncio.to_thread` would keep the process from ending while a dead database or network share
    holds its thread.
    """
    result: Future[T] = Future()
    abandoned = threading.Event()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work(abandoned))
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=run, name="readback-read", daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        abandoned.set()
