"""The steps that act on a page. Each finds its target, and goes by the sort of widget it is."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from playwright.async_api import ElementHandle, Error

from ..core import identity
from ..core.errors import IdentityMismatch, StepFailed
from ..core.steps import Click, Fill, Pick, Press, Select, Target, Upload
from .calendars import choose_day
from .drawn_lists import DrawnList, Fits, the_option
from .files import uploading
from .gestures import INPUT, KEYS, Gesture, Performer, clicking
from .long_lists import RowSearch
from .reformatting import days_in
from .script import call, take
from .targets import Found, relied_on
from .text_entry import typing, typing_sections
from .waiting import NotYet, is_changing

__all__ = ["Actions", "Gesture", "clicking"]


class Actions(Performer):
    # A step looks for its target many times, but searches a list, or opens one, only once.
    _search: RowSearch | None = None
    _list: DrawnList | None = None

    def begin_step(self) -> None:
        self._search = self._list = None

    async def find(self, target: Target, **flags: bool) -> Found:
        """One look for a step's element, once its row has been brought into view."""
        if self._search is None or self._search.target != target:
            self._search = RowSearch(self, target)
        return await self._search.one(**flags)

    async def _field(self, target: Target) -> Found:
        return await self.find(target, acting=True, field=True, typing=isinstance(target, Fill))

    async def _ready(self, target: Target, look: Callable[[], Awaitable[Found]]) -> Found:
        """Wait for an element as a gesture would, and do nothing to it."""

        async def planner() -> Gesture:
            return _nothing(await look())

        return _element_of(await self.carry_out(target, planner))

    async def plan(self, action: Target, *, wait: bool = True) -> Gesture:
        """One look for the element of a click, press, select or upload.

        With `wait`, the gesture includes waiting for a page that it opens.
        """
        if isinstance(action, Press):
            return await self._plan_press(action, wait)
        if isinstance(action, Select):
            return await self._plan_select(action)
        if isinstance(action, Upload):
            found = await self.find(action, acting=True, field=True, upload=True)
            return uploading(found, Path(action.file))
        return clicking(await self.find(action, acting=True), wait)

    async def _plan_press(self, press: Press, wait: bool) -> Gesture:
        found = await self.find(press, acting=True) if press.by else None

        def act(element: ElementHandle | None, limit: float) -> Awaitable[None]:
            if element is None:
                return self.tabs.page.keyboard.press(press.key)
            return element.press(press.key, timeout=limit, no_wait_after=not wait)

        return Gesture(found, KEYS, act)

    # Clicks and keys

    async def click(self, action: Click) -> None:
        """A click or a key. Either may leave the page, so the fields are read first."""
        await self.carry_out(action, lambda: self.plan(action), checking=True)
        self.fields.after("click")

    async def click_otherwise(self, action: Click, **how: object) -> None:
        async def planner() -> Gesture:
            return clicking(await self.find(action, acting=True), True, **how)

        await self.carry_out(action, planner, checking=True)
        self.fields.after("click")

    async def hover(self, target: Target) -> None:
        async def planner() -> Gesture:
            found = await self.find(target, acting=True)
            await call(found.frame, "makeRoomAround", found.id)
            return Gesture(
                replace(found, seals=()),
                (),
                lambda element, limit: element.hover(timeout=limit, force=found.forced),
            )

        frame = _element_of(await self.carry_out(target, planner)).frame
        # A click that came while the menu still slides in would scroll it from under the pointer.
        await self.rest()
        await self.settle(frame)

    # Choices

    async def choose(self, action: Select | Upload) -> None:
        await self._choose(action, lambda: self.plan(action))

    async def _choose(self, target: Target, planner: Callable[[], Awaitable[Gesture]]) -> None:
        plan = await self.carry_out(target, planner, checking=True)
        if plan.found and plan.leaves is not None and not self._list:
            cell = self.fields.edited_cell
            self.remember(target, cell or plan.found, plan.leaves, reading=cell and "cell")
        self.fields.after("choice")
        # A choice often has the form drawn anew, and what was typed meanwhile would be lost.
        await self.rest()
        if self._list and isinstance(target, Select):
            await self._read_choice(self._list, _element_of(plan), target.value)

    async def _plan_select(self, select: Select) -> Gesture:
        if self._list:
            return await self._plan_drawn(self._list, select)
        found = await self._field(select)
        if found.widget == "cell":
            found = await self._editor_of(found)
        if found.widget == "radios":
            radios = [found.part(about) for about in await call(found.frame, "radios", found.id)]
            radio = the_option(radios, [select.value], _named(select.value, select))
            return _ticking(replace(radio, seals=found.seals), "true")
        if found.widget == "text" and found.about["suggests"]:
            return typing(found, select.value, keystrokes=False)
        if found.widget == "select" and not found.about["hidden"]:
            return _selecting(found, select)
        await self.check_fields(found)
        self._list = DrawnList(self, select, found)
        return await self._plan_drawn(self._list, select)

    async def _plan_drawn(self, drawn: DrawnList, select: Select) -> Gesture:
        """The list is opened here, so that the gesture is only the click on its option."""
        box, name = drawn.box, select.value
        if box.widget == "select":
            # The hidden one may not have its options until the drawn one has fetched them.
            with suppress(NotYet):
                name = _selecting(box, select).leaves or name
        option = await drawn.option([name], _named(name, select), search=name)
        option = replace(option, seals=(*box.seals, *option.seals))
        return _nothing(option) if option.about["chosen"] else clicking(option)

    async def _read_choice(self, drawn: DrawnList, option: Found, value: str) -> None:
        try:
            await drawn.close()
            choice = await self.tabs.activity.until(
                lambda: drawn.shown_choice(option, value), self.options.timeout
            )
        except Error as error:
            if is_changing(error) or drawn.box.frame.is_detached():
                return  # the choice has led to another page
            raise
        if cell := self.fields.edited_cell:
            self.remember(
                drawn.target, cell, choice or " ".join(option.about["blocks"]), reading="cell"
            )
        elif choice is not None:
            self.remember(drawn.target, drawn.box, choice, reading="choice")
        self.fields.after("choice")

    async def tick(self, target: Target, ticked: bool) -> None:
        async def planner() -> Gesture:
            found = await self._field(target)
            if found.about["value"] not in ("true", "false", "mixed"):
                raise StepFailed("the target is not a checkbox, radio button or switch")
            return _ticking(found, str(ticked).lower())

        await self._choose(target, planner)

    async def pick(self, pick: Pick) -> None:
        def fits(blocks: list[str]) -> list[str] | None:
            return relied_on(pick.shows, blocks, pick)

        box = await self._ready(pick, lambda: self._field(pick))
        await self.check_fields()
        drawn = DrawnList(self, pick, await self._editor_of(box) if box.widget == "cell" else box)

        async def search() -> Gesture:
            drawn.box = drawn.box if box.widget == "cell" else await self._field(pick)
            await drawn.watch()
            return typing(drawn.box, pick.search, keystrokes=True)

        async def open_and_search() -> None:
            await drawn.open(lambda _: None)
            if not await drawn.type(pick.search):
                raise StepFailed("the target is not a field that takes text; use `select`")

        if drawn.box.widget == "text":
            await self.carry_out(pick, search)
        else:
            await self.tabs.activity.until(open_and_search, self.options.timeout)

        async def choose() -> Gesture:
            if pick.option is None:
                option = await drawn.option(pick.shows, fits, search=None)
                return _nothing(option) if option.about["chosen"] else clicking(option)
            options = pick.option.model_copy(update={"frame": pick.option.frame or pick.frame})
            shown = await self.finder.all(options, any_row=True, text=True, acting=True)
            return clicking(the_option(shown, pick.shows, fits))

        plan = await self.carry_out(Target(role="option"), choose, choosing=True)
        self.fields.after("choice")
        await self.rest()
        await self._read_pick(drawn, _element_of(plan), pick)

    async def _read_pick(self, drawn: DrawnList, option: Found, pick: Pick) -> None:
        if drawn.box.widget != "text" or drawn.box.about["opensAList"]:
            return await self._read_choice(drawn, option, pick.shows[0])
        with suppress(NotYet):
            for found in await self.finder.all(pick, any_row=True, acting=True, field=True):
                # Some pickers leave the choice in their field, and some show it elsewhere.
                if found.about["value"]:
                    self.remember(pick, found, found.about["value"])

    # Text

    async def fill(self, fill: Fill) -> None:
        value = fill.value or ""
        other: list[Found] = []

        async def planner() -> Gesture:
            found = await self._fillable(await self._field(fill), value)
            other.clear()
            if found.widget == "sections":
                return typing_sections(found, value)
            if found.widget == "text" and not _is_filled_by_clicks(found, value):
                return typing(found, value, fill.keystrokes)
            other.append(found)
            return _nothing(found)

        plan = await self.carry_out(fill, planner)
        if other:
            return await self._fill_by_clicks(fill, other[0])
        # A pop-up that came at that moment has taken the keys.
        if await self.close_pop_ups():
            plan = await self.carry_out(fill, planner)
        found = _element_of(plan)
        reading = "sections" if found.widget == "sections" else None
        self.remember(fill, found, plan.leaves or "", secret=fill.is_secret, reading=reading)

    async def _fillable(self, found: Found, value: str) -> Found:
        """The element that takes the value: an editor may keep it in a frame or a wrapper."""
        if found.widget == "frame" and (element := await take(found.frame, id=found.id)):
            inner = await element.content_frame()
            await element.dispose()
            if inner and (about := await call(inner, "editable")):
                return Found(inner, about)
        if found.widget == "list" and (about := await call(found.frame, "innerField", found.id)):
            return replace(found, about=about)
        if found.widget in ("other", "frame"):
            raise NotYet("the target is not a field that takes text")
        return found

    async def _fill_by_clicks(self, fill: Fill, found: Found) -> None:
        value, until = fill.value or "", self.tabs.activity.until
        if fill.is_secret:
            raise StepFailed("the target is not a field that takes text, which a secret needs")
        await self.check_fields(found)
        cell = found if found.widget == "cell" else None
        if cell:
            found = await until(lambda: self._open_cell(fill), self.options.timeout)
            cell = self.fields.edited_cell
        if found.widget == "sections":
            await self.make(typing_sections(found, value))
        elif found.widget != "text" or (found.about["readOnly"] and not days_in(value)):
            shared = {name: getattr(fill, name) for name in Target.model_fields}
            return await self.choose(Select.model_construct(**shared, value=value))
        elif not found.about["readOnly"] or not await until(
            lambda: choose_day(self, found, value), self.options.timeout
        ):
            await self.make(typing(found, value, fill.keystrokes))
        self.remember(fill, cell or found, value, reading="cell" if cell else None)

    async def _open_cell(self, target: Target) -> Found:
        found = await self._field(target)
        return await self._editor_of(found) if found.widget == "cell" else found

    async def _editor_of(self, cell: Found) -> Found:
        """Have a grid's cell become a field: by a double click, or else by F2."""

        async def editor() -> dict[str, Any] | None:
            await self.settle(cell.frame)
            return await call(cell.frame, "editor", cell.id)

        self.fields.edited_cell = cell
        if not (about := await call(cell.frame, "editor", cell.id)):
            await self.make(clicking(cell, click_count=2))
            if not (about := await editor()):
                await self.rest()
            if not (about := about or await editor()):
                await cell.frame.page.keyboard.press("F2")
            if not (about := about or await editor()):
                raise StepFailed("the cell does not become a field, by a double click or by F2")
        return cell.part(about)


def _element_of(plan: Gesture) -> Found:
    assert plan.found is not None
    return plan.found


def _nothing(found: Found, leaves: str | None = None) -> Gesture:
    return Gesture(replace(found, seals=()), (), lambda *_: asyncio.sleep(0), leaves)


def _is_filled_by_clicks(found: Found, value: str) -> bool:
    return found.about["readOnly"] and (found.about["opensAList"] or bool(days_in(value)))


def _named(name: str, target: Target) -> Fits:
    return lambda blocks: blocks if identity.is_exactly(name, blocks, target.compare) else None


def _ticking(found: Found, wanted: str) -> Gesture:
    if found.about["value"] == wanted:
        return _nothing(found, wanted)
    return replace(clicking(found), leaves=wanted)


def _selecting(found: Found, select: Select) -> Gesture:
    """A choice in the browser's own list, by an option's label or else by its value."""
    options = list(enumerate(found.about["options"]))
    for key in ("label", "value"):
        fitting = [
            (index, option)
            for index, option in options
            if identity.normal(option[key]) == identity.normal(select.value)
            or (key == "label" and identity.is_exactly(select.value, [option[key]], select.compare))
        ]
        if len({option["value"] for _, option in fitting}) > 1:
            seen = [option["label"] for _, option in fitting]
            raise IdentityMismatch("several options have that name", select.value, seen)
        for index, option in fitting:
            if not option["disabled"]:
                return _selecting_index(found, index, option["label"])
    offered = identity.nearest([select.value], [[option["label"]] for _, option in options], 8)
    raise NotYet(
        "the list does not offer that option",
        f"  looked for  {select.value}\n  it offers   {'; '.join(offered)}",
    )


def _selecting_index(found: Found, index: int, label: str) -> Gesture:
    async def act(box: ElementHandle, limit: float) -> None:
        if found.forced:
            await call(found.frame, "selectIndex", {"id": found.id, "index": index})
        else:
            await box.select_option(index=index, timeout=limit)

    return Gesture(found, INPUT, act, label, directly=lambda direct, _: direct.select(found, index))
