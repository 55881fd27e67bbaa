"""The script that runs inside every page, and calls into it."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from playwright.async_api import ElementHandle, Frame, Locator

_NAME = "__readback"
_LOOKING = ("tree", "text", "targets", "rows", "lists", "widgets", "options", "calendar")
_PARTS = (*_LOOKING, "activity", "guard", "direct", "api", "survey")

_CALL = f"([name, argument, given]) => window.{_NAME}?.answer(name, argument, given)"
_CALL_ON = f"(given, [name, argument]) => ({_CALL})([name, argument, given])"


def _joined(parts: tuple[str, ...]) -> str:
    folder = Path(__file__).with_name("static")
    return "\n".join(folder.joinpath(f"{part}.js").read_text("utf-8") for part in parts)


@cache
def page_script() -> str:
    """All parts in one scope. It adds one hidden name to a page, and is safe to run twice."""
    return f'(() => {{ const NAME = "{_NAME}"; if (window[NAME]) return;\n{_joined(_PARTS)}\n}})();'


def looking_script() -> str:
    """The parts that only look at a page, for the recorder to see it as a run does."""
    return _joined(_LOOKING)


async def call(
    frame: Frame,
    name: str,
    argument: Any = None,
    given: Locator | list[ElementHandle] | None = None,
) -> Any:
    """Call a function of `api.js`, with the elements that Playwright finds for `given`."""

    async def attempt() -> str | None:
        if isinstance(given, Locator):
            return await given.evaluate_all(_CALL_ON, [name, argument])
        return await frame.evaluate(_CALL, [name, argument, given])

    # A page that was open before we came to it has no script yet.
    while (reply := await attempt()) is None:
        await frame.evaluate(page_script())
    return json.loads(reply)


def expression_for(name: str) -> str:
    """A call of a function of `api.js`, for Chromium's own protocol."""
    return f"window.{_NAME}?.{name}()"


async def take(frame: Frame, **request: Any) -> ElementHandle | None:
    """The element that an id stands for, if it is still there. See `take` in `api.js`."""
    handle = await frame.evaluate_handle(f"(request) => window.{_NAME}?.take(request)", request)
    return handle.as_element()
