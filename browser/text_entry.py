"""Typing into a plain field, an editor, or a date or a time that has sections."""

import re
from collections.abc import Awaitable

from playwright.async_api import ElementHandle

from ..core.errors import StepFailed
from .direct import Direct
from .gestures import INPUT, Gesture
from .reformatting import days_in, tokens
from .script import take
from .targets import Found


def typing(found: Found, value: str, keystrokes: bool) -> Gesture:
    value = value.replace("\r\n", "\n").replace("\r", "\n")
    takes_lines = found.about["type"] in ("textarea", "rich")
    if keystrokes and ("\t" in value or ("\n" in value and not takes_lines)):
        raise StepFailed("the value has a line break or tab, which as a key would leave the field")

    async def act(element: ElementHandle, limit: float) -> None:
        await element.fill("" if keystrokes else value, timeout=limit, force=found.forced)
        if not keystrokes:
            return
        # A mask fills the field with blanks, and may leave the caret behind them.
        if await element.evaluate("(field) => field.value"):
            await element.select_text(timeout=limit, force=found.forced)
        first, *more = value.split("\n")
        await element.type(first, timeout=limit)
        keyboard = found.frame.page.keyboard
        for line in more:
            # Not the Enter key, with which a comment box would send what it has so far.
            await keyboard.insert_text("\n")
            await keyboard.type(line)

    def directly(direct: Direct, _: float) -> Awaitable[bool]:
        return direct.type(found, value)

    is_plain = bool(value) and not keystrokes
    return Gesture(found, INPUT, act, value, typing=True, directly=directly if is_plain else None)


def typing_sections(found: Found, value: str) -> Gesture:
    sections = found.about["sections"]
    if sections[-1]["halves"]:
        value = _in_twelve_hours(value)
    texts = _for_sections(value, [section["part"] for section in sections])

    async def act(_: ElementHandle, limit: float) -> None:
        for section, text in zip(sections, texts, strict=True):
            element = await take(found.frame, id=section["id"], aside=True)
            if element is None:
                raise StepFailed("the field was replaced while it was being filled")
            await element.focus()
            # A kit learns which section has the focus only when it next draws.
            await element.evaluate(
                "(part) => (part.select?.(), new Promise(requestAnimationFrame))"
            )
            await found.frame.page.keyboard.type(text[0] if text.upper() in ("AM", "PM") else text)
            await element.dispose()

    return Gesture(found, INPUT, act, " ".join(texts), typing=True)


def _in_twelve_hours(value: str) -> str:
    """14:30 as 02:30 PM."""

    def halved(time: re.Match[str]) -> str:
        hour = int(time[1])
        return f"{hour % 12 or 12:02}{time[2]} {'PM' if hour >= 12 else 'AM'}"

    return re.sub(r"(?<![\d:])([01]?\d|2[0-3])((:\d\d){1,2})$", halved, value)


def _for_sections(value: str, parts: list[str | None]) -> list[str]:
    """What to type into each section. A date goes by their names, if it has one reading."""
    texts = tokens(value.replace("T", " ") if re.match(r"\d{4}-\d\d-\d\dT", value) else value)
    days = days_in(" ".join(texts[:3]))
    if len(days) == 1 and set(parts[:3]) == {"year", "month", "day"}:
        texts[:3] = [f"{getattr(days[0], str(part)):02}" for part in parts[:3]]
    if len(texts) != len(parts):
        raise StepFailed(
            f"the field has {len(parts)} sections, and the value has {len(texts)} parts. "
            "Write it as the field shows it, with `screen_format` for a date"
        )
    return texts
