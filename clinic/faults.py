"""What can go wrong with a save between the browser and any application, and when it does."""

import asyncio
import random
import re
import threading
import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import httpx

KEY_HEADER = "Idempotency-Key"

# A fault delivers one save its own way and returns the browser's reply, or None to hang up.
Fault = Callable[["Delivery"], Awaitable[httpx.Response | None]]


@dataclass(frozen=True)
class Site:
    """What the proxy must know of the application behind it.

    `faults` holds those that take knowledge of the application. Its `no_persist` must answer as
    a good save does, because `late_commit` is built on it.
    """

    is_save: Callable[[httpx.Request], bool]
    faults: Mapping[str, Fault]

    def all_faults(self) -> dict[str, Fault]:
        possible = {
            name: fault
            for name, (fault, needs) in _GENERAL.items()
            if needs is None or needs in self.faults
        }
        return possible | dict(self.faults)


@dataclass(frozen=True)
class Delivery:
    """One save request in the proxy's hands."""

    request: httpx.Request
    site: Site
    forward: Callable[[httpx.Request], Awaitable[httpx.Response]]
    later: Callable[[Callable[[], Awaitable[object]]], None]
    end_session: Callable[[httpx.Request], None]
    late_by: float

    async def send(self) -> httpx.Response:
        return await self.forward(self.request)

    def with_key(self, key: str | None) -> "Delivery":
        request = self.request
        copy = httpx.Request(
            request.method, request.url, headers=request.headers, content=request.content
        )
        copy.headers.pop(KEY_HEADER, None)
        if key:
            copy.headers[KEY_HEADER] = key
        return replace(self, request=copy)


async def _duplicate(save: Delivery) -> httpx.Response:
    reply = await save.send()
    await save.send()
    return reply


async def _double_click(save: Delivery) -> httpx.Response:
    replies = await asyncio.gather(save.send(), save.send())
    return min(replies, key=lambda reply: reply.is_error)


async def _keyed_double_click(save: Delivery) -> httpx.Response:
    key = save.request.headers.get(KEY_HEADER) or str(uuid.uuid4())
    return await _double_click(save.with_key(key))


async def _timeout_after_commit(save: Delivery) -> httpx.Response:
    await save.send()
    await asyncio.sleep(save.late_by)
    return httpx.Response(504, html="<title>504</title><h1>504 Gateway Time-out</h1>")


async def _dropped_reply(save: Delivery) -> None:
    await save.send()


async def _session_expiry(save: Delivery) -> httpx.Response:
    save.end_session(save.request)
    return await save.send()


async def _late_commit(save: Delivery) -> httpx.Response | None:
    reply = await save.site.faults["no_persist"](save)
    save.later(save.send)
    return reply


async def _late_duplicate(save: Delivery) -> httpx.Response:
    reply = await save.send()
    save.later(save.send)
    return reply


async def _extra_write(save: Delivery) -> httpx.Response:
    reply = await save.send()
    await save.site.faults["wrong_record"](save.with_key(None))
    return reply


# name: (fault, the site's own fault that it is built on)
_GENERAL: dict[str, tuple[Fault, str | None]] = {
    "ok": (Delivery.send, None),
    "duplicate": (_duplicate, None),
    "double_click": (_double_click, None),
    "keyed_double_click": (_keyed_double_click, None),
    "timeout_after_commit": (_timeout_after_commit, None),
    "dropped_reply": (_dropped_reply, None),
    "session_expiry": (_session_expiry, None),
    "late_commit": (_late_commit, "no_persist"),
    "late_duplicate": (_late_duplicate, None),
    "extra_write": (_extra_write, "wrong_record"),
}


@dataclass
class _Rule:
    pattern: re.Pattern[str]
    fault: str
    times: int | None


class FaultPlan:
    """Which fault each save meets: `next` goes first, then `when`, then `always` or `random`."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = tuple(names)
        self._lock = threading.Lock()
        self._queue: deque[str] = deque()
        self._rules: list[_Rule] = []
        self._otherwise: Callable[[], str] = lambda: "ok"

    def always(self, fault: str) -> None:
        """Every save meets this fault."""
        self._check([fault])
        self._otherwise = lambda: fault

    def next(self, *faults: str) -> None:
        """The next saves meet these faults, one each."""
        self._check(faults)
        with self._lock:
            self._queue.extend(faults)

    def when(self, text: str, fault: str, *, times: int | None = None) -> None:
        """A save whose path or fields hold `text`, as whole words, meets this fault."""
        self._check([fault])
        with self._lock:
            self._rules.append(_Rule(re.compile(rf"(?<!\w){re.escape(text)}(?!\w)"), fault, times))

    def random(self, faults: Iterable[str], *, rate: float = 1.0, seed: int = 0) -> None:
        """A share `rate` of the saves meet one of these faults, in an order fixed by `seed`."""
        choices, dice = list(faults), random.Random(seed)
        self._check(choices)
        self._otherwise = lambda: dice.choice(choices) if dice.random() < rate else "ok"

    def clear(self) -> None:
        """Saves go through unharmed again."""
        with self._lock:
            self._queue.clear()
            self._rules.clear()
        self.always("ok")

    def choose(self, texts: Collection[str]) -> str:
        with self._lock:
            if self._queue:
                return self._queue.popleft()
            for rule in reversed(self._rules):
                if rule.times != 0 and any(map(rule.pattern.search, texts)):
                    rule.times = None if rule.times is None else rule.times - 1
                    return rule.fault
            return self._otherwise()

    def _check(self, faults: Iterable[str]) -> None:
        for fault in faults:
            if fault not in self.names:
                raise ValueError(f"There is no fault {fault!r}. Known: {', '.join(self.names)}.")
