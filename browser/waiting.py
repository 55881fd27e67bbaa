"""Waiting for a page by what it is doing, and turning Playwright's errors into ours."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any, Literal, TypeVar

from playwright.async_api import Error, Request, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from ..core.errors import BrowserGone, Mismatch, StepFailed
from .polls import Polls

T = TypeVar("T")

# A page is *at rest* when it has loaded, awaits no reply, and has no short timer running. Before a
# row is halted it gets longer: it must be *still*, with no longer timer and no recent change.
SHORT_TIMER = 1.5
REST_LIMIT = 5.0
STILL_FOR = 0.8
_TIME_TO_DRAW_A_REPLY = 0.03
_COMES_WITH_ITS_HEADERS = 16_000  # bytes
_TIME_FOR_A_LONG_REPLY = 1.0

_AWAITED = frozenset({"document", "xhr", "fetch", "script", "stylesheet"})
_CLOSED = re.compile(r"has been closed|crashed|Connection closed", re.IGNORECASE)
_CHANGING = re.compile(r"context was destroyed|detached|not attached|navigat|find context|adopt")
_HINDRANCES = {
    "intercepts pointer events": "the target is covered by something else",
    "element is not enabled": "the target is disabled",
    "element is not editable": "the field is read-only",
}


class NotYet(StepFailed):
    """What is needed is not there, and may yet come."""


class Ambiguous(StepFailed):
    """A target fits several elements."""


def is_closed(error: Exception) -> bool:
    return bool(_CLOSED.search(str(error).partition("\n")[0]))


def is_changing(error: Exception) -> bool:
    """Whether an error says only that the page moved on, with nothing done to it."""
    headline = str(error).partition("\n")[0]
    return not isinstance(error, PlaywrightTimeout) and bool(_CHANGING.search(headline))


UNREACHABLE = "the page could not be opened"


def network_cause(error: Exception) -> str:
    """The code in an error's text, which is the only part that is free of addresses."""
    if isinstance(error, PlaywrightTimeout):
        return "no reply in time"
    code = re.search(r"net::ERR_\w+|\bE(?:CONN|NOT|HOST|NET|PIPE|TIMED|AI_)\w*", str(error))
    words = re.search(r"socket hang up|(self-signed|local issuer|first) certificate", str(error))
    return found[0] if (found := code or words) else "no reply"


def failure(error: Error) -> StepFailed:
    # The rest of the text is a log that quotes what was typed.
    headline = error.message.partition("\n")[0]
    if is_closed(error):
        return BrowserGone("the page or the browser closed")
    if isinstance(error, PlaywrightTimeout):
        causes = (cause for sign, cause in _HINDRANCES.items() if sign in error.message)
        return StepFailed(next(causes, "the page took too long"))
    if "net::ERR_" in headline:
        return StepFailed(f"{UNREACHABLE} ({network_cause(error)})", headline)
    if "selector" in headline:
        return StepFailed("the selector is not valid", headline)
    return StepFailed("the browser could not do it", headline)


_limit: ContextVar[tuple[asyncio.Timeout, float]] = ContextVar("limit")


def note_progress() -> None:
    """A long list or a calendar is slow, but its page does answer: begin the step's time anew."""
    timeout, limit = _limit.get()
    timeout.reschedule(asyncio.get_running_loop().time() + limit)


@asynccontextmanager
async def plain_errors(limit: float) -> AsyncIterator[None]:
    """Let only `StepFailed` out. `limit` is for a page whose script never returns."""
    try:
        async with asyncio.timeout(limit) as timeout:
            outer = _limit.set((timeout, limit))
            try:
                yield
            finally:
                _limit.reset(outer)
    except TimeoutError:
        raise BrowserGone("the page stopped answering") from None
    except Error as error:
        raise failure(error) from None
    except Exception as error:
        # When its driver has died, Playwright raises plain exceptions.
        if type(error) is Exception and is_closed(error):
            raise BrowserGone("the page or the browser closed") from None
        raise


class Activity:
    """What the page is busy with: its requests, and what its frames last said of themselves."""

    def __init__(self) -> None:
        self._awaited: set[Request] = set()
        self._polls = Polls(REST_LIMIT)
        self._replied_at = self._script_at = 0.0
        self._pulses: list[dict[str, Any]] = []

    def began(self, request: Request) -> None:
        if request.resource_type in _AWAITED:
            self._awaited.add(request)
            self._polls.began(request)

    def finished(self, request: Request) -> None:
        self._polls.ended(request, answered=True)
        self.ended(request)

    def ended(self, request: Request) -> None:
        if request in self._awaited and request.resource_type != "document":
            self._replied_at = monotonic()
            if request.resource_type == "script":
                self._script_at = self._replied_at
        self._awaited.discard(request)
        self._polls.ended(request, answered=False)

    def answered(self, reply: Response) -> None:
        """Chromium may never report the end of a reply that the page does not read."""
        if reply.request.resource_type == "fetch":
            length = reply.headers.get("content-length", "")
            short = length.isdecimal() and int(length) <= _COMES_WITH_ITS_HEADERS
            delay = 0 if short else _TIME_FOR_A_LONG_REPLY
            asyncio.get_running_loop().call_later(delay, self.finished, reply.request)

    def forget(self) -> None:
        self._awaited.clear()
        self._polls.forget()

    @property
    def awaits_a_reply(self) -> bool:
        return any(map(self._polls.is_worth_waiting_for, self._awaited))

    def note(self, pulse: dict[str, Any]) -> None:
        self._pulses.append(pulse)

    def _at_rest(self, began: float, waited: float, scripts_only: bool = False) -> bool:
        """With `scripts_only`: whether the scripts have come that make the controls work."""
        awaited = {
            request
            for request in self._awaited
            if self._polls.is_worth_waiting_for(request)
            and (request.resource_type == "script" or not scripts_only)
        }
        if waited >= REST_LIMIT:
            self._polls.outlast(awaited)
            return True
        if scripts_only:
            parsing = any(pulse["loading"] for pulse in self._pulses)
            return not (awaited or parsing or self._script_at > began - _TIME_TO_DRAW_A_REPLY)
        if awaited or self._replied_at > began - _TIME_TO_DRAW_A_REPLY:
            return False
        return not any(
            pulse["loading"] or (pulse["timer"] is not None and pulse["timer"] <= SHORT_TIMER)
            for pulse in self._pulses
        )

    def _still(self, waited: float) -> bool:
        if waited < STILL_FOR or not all(map(self._polls.is_a_poll, self._awaited)):
            return False
        if any(pulse["loading"] or pulse["spinner"] for pulse in self._pulses):
            return False
        return waited >= REST_LIMIT or (
            monotonic() - self._replied_at >= STILL_FOR
            and all(p["timer"] is None and p["still"] >= STILL_FOR for p in self._pulses)
        )

    async def until(
        self,
        attempt: Callable[[], Awaitable[T]],
        timeout: float,
        *,
        accept: Literal["at once", "loaded", "at rest"] = "at once",
        give_up: Literal["at rest", "at the timeout"] = "at the timeout",
    ) -> T:
        """Try until the attempt succeeds. A mismatch is final as soon as the page is still."""
        start, pause = monotonic(), 0.01
        while True:
            self._pulses = []
            began = monotonic()
            # The last attempt is one that began after the time was up.
            waited = began - start
            late = waited >= timeout
            try:
                result = await attempt()
                if accept == "at once" or late or self._at_rest(began, waited, accept == "loaded"):
                    return result
            except (Mismatch, Ambiguous):
                if late or self._still(waited):
                    raise
            except NotYet:
                if late or (give_up == "at rest" and self._at_rest(began, waited)):
                    raise
            except Error as error:
                if late or not is_changing(error):
                    raise
            until_drawn = self._replied_at + _TIME_TO_DRAW_A_REPLY - monotonic()
            await asyncio.sleep(until_drawn if until_drawn > 0 else pause)
            pause = min(pause * 1.5, 0.1)
