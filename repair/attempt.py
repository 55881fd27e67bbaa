"""One pass over the steps of a save: each target as the workflow has it, or else as repaired."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..browser.dom import DomSurface
from ..browser.drawn_lists import NoSuchOption
from ..core.errors import StepFailed
from ..core.steps import Click, Step, Target, bound
from ..core.templates import Values
from .book import Book
from .candidates import Candidate, Lost, candidates, confirming, rewordings
from .changes import SIGN_IN, Change, action_of, changes_in, is_a_secret, named_option, naming_of
from .fields import RowInputs
from .looks import Looks, what_is_new
from .pictures import Camera, MarkedPicture
from .presence import first_shown, first_there
from .search import CandidateSearch, Choice
from .traffic import Filter, Traffic

Perform = Callable[[Step, Values], Awaitable[Mapping[str, str]]]

_LAST_CHANCE = 1.0
"""Seconds for which a page that is at rest may still bring a target, before it counts as gone."""
_LOOKS_KEEP = 86_400.0


@dataclass(repr=False)
class RepairAttempt:
    surface: DomSurface
    keys: Mapping[int, str]
    traffic: Traffic
    filter: Filter
    proven: Mapping[str, Change]
    accepted: Mapping[str, Change]
    search: CandidateSearch | None
    learning_at: float | None
    """The time, if this attempt may be learnt from."""
    camera: Camera | None
    may_renew_looks: Callable[[], bool] = lambda: True
    """Asked before a look is taken. False while another row is about to teach the same."""

    used: dict[str, Change] = field(default_factory=dict)
    on_trial: dict[str, Change] = field(default_factory=dict)
    """Those of `used` that are not proven. From the first of them on, the page is held."""
    outdated: set[str] = field(default_factory=set)
    """The steps that have a repair, and whose old target is back."""
    missed: Choice | None = None
    """What only a click could show to be gone: an option of a drawn list, or a `confirm`."""
    looks: dict[str, Looks] = field(default_factory=dict)
    pictures: dict[str, MarkedPicture] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    _last: tuple[str, Step, Values] | None = None
    _before_the_box: frozenset[str] = frozenset()

    @property
    def book(self) -> Book:
        return self.traffic.book

    async def do(self, step: Step, values: Values, perform: Perform) -> Mapping[str, str]:
        if step.lookup or (key := self.keys.get(id(step), SIGN_IN)).startswith(SIGN_IN):
            self.traffic.step = None
            return await perform(step, values)
        try:
            read = await perform(await self.resolve(step, values), values)
        except NoSuchOption as missing:
            if not self._has_its_old_option(key, step, values, missing.offered):
                raise
            read = await perform(step, values)
        self.note_done(key)
        if self.on_trial:
            await self.require_no_stray()
        return read

    async def resolve(self, step: Step, values: Values) -> Step:
        """The step to do in this one's place, with its target brought into view."""
        key, traffic = self.keys[id(step)], self.traffic
        self._last, traffic.step = (key, step, values), key
        traffic.values = traffic.values.plus(values.text) if traffic.values.groups else values
        self.filter.in_a_changed_step = False
        async with self.surface.holding() as hold:
            hold.watch(traffic.note)
        if (action := action_of(step)) and (key.startswith(SIGN_IN) or not is_a_secret(step)):
            if change := await self._change_for(key, *action, values):
                self.used[key], step = change, change.step(step)
            if self._is_to_be_learnt(key):
                with suppress(StepFailed):  # the step itself will say what is wrong
                    await self._learn(key, step, values)
        if self.camera and is_a_secret(step):
            self.camera.has_typed_a_secret = True
        return await self._with_its_confirm(step)

    def note_done(self, key: str) -> None:
        """A step that has worked as it is written needs no repair."""
        if key not in self.used and self._waiting(key):
            self.outdated.add(key)

    async def gone(self) -> Choice | None:
        """The target that the last step has failed for want of, with its candidates."""
        if self.missed or not (lost := await self.lost()):
            return self.missed
        return Choice(*lost, await self._candidates(lost[1]))

    async def lost(self) -> tuple[str, Lost] | None:
        """The target of the last step, if it is gone and it is known what it looked like."""
        if self._last is None or (action := action_of(self._last[1])) is None:
            return None
        (key, _, values), (kind, target) = self._last, action
        ways = [target, *(change.target(target) for change in filter(None, [self.used.get(key)]))]
        if key not in self.book.looks or await self._there(kind, ways, values) is not None:
            return None
        return key, Lost(kind, target, self.book.looks[key], values)

    async def _candidates(self, lost: Lost, place: Candidate | None = None) -> list[Candidate]:
        async with self.surface.surveying() as surveyor:
            page = await surveyor.whole(bound(lost.target, lost.values.on_screen).frame)
            return await candidates(surveyor, page, lost, place)

    async def news(self) -> list[str]:
        """What the page has that no verified row has met. It may hold record values."""
        keys = (key for key in self.keys.values() if not key.startswith(SIGN_IN))
        known = [self.book.looks[key] for key in keys if key in self.book.looks]
        if not known or self._last is None:
            return []
        _, step, values = self._last
        with suppress(StepFailed):
            async with self.surface.surveying() as surveyor:
                frames = bound(step.target, values.on_screen).frame if step.target else ()
                return what_is_new(await surveyor.whole(frames), known, RowInputs.of(values))
        return []

    # A target that can be looked for before its step.

    async def _change_for(
        self, key: str, kind: str, target: Target, values: Values
    ) -> Change | None:
        known = self.accepted.get(key) or self.proven.get(key)
        if self.search and (choice := self.search.choice(key)):
            return await self._try(choice, values)
        if found := known or self._waiting(key):
            await self.surface.rest()
            ways = [target, known.target(target), *known.opening(target)] if known else [target]
            # With an opener, the step's own wait for a slow page would come too late.
            waits = known and known.openers and not self.search
            there = await self._there(kind, ways, values, self.surface.timeout if waits else 0)
            if there == 0 and not (found.drawn and found.naming == naming_of(target)):
                if await self._is_as_it_was(known, target, values):
                    self.outdated.add(key)
                return None
            if known and (there is not None or not self.search):
                if key in self.accepted:
                    await self._put_on_trial(key, known)
                await self._show(known, kind, target, values)
                return known
        if self.search is None:
            return None
        await self.surface.visible(bound(target, values.on_screen))  # this closes pop-ups
        await self.surface.rest()
        if await self._there(kind, [target], values, _LAST_CHANCE) is not None:
            return None
        if not ((choice := await self.gone()) and choice.left):
            raise StepFailed("the target is not on the page")
        self.search.choices.append(choice)
        return await self._try(choice, values)

    def _waiting(self, key: str) -> Change | None:
        return changes_in(self.book.having("waiting")).get(key)

    async def _is_as_it_was(self, known: Change | None, target: Target, values: Values) -> bool:
        """A section that was closed may have been left open, with the old target in it."""
        if known and known.openers and known.naming == naming_of(target) and not known.option:
            return await self._there("click", known.opening(target), values) is None
        return True

    async def _try(self, choice: Choice, values: Values) -> Change:
        lost, left = choice.lost, choice.left
        await self._put_on_trial(choice.key, left[0].change)
        while (place := left[0]).is_a_place:
            await self._open(place.change.opening(lost.target), values)
            found = await self._candidates(lost, place)
            left[1:] = sorted([*found, *left[1:]], key=lambda candidate: -candidate.score)
            if not found or left[1] is not found[0]:
                raise StepFailed("the target is not behind that")
            del left[0]
        change = self.on_trial[choice.key] = left[0].change
        await self._show(change, lost.kind, lost.target, values)
        return change

    async def _put_on_trial(self, key: str, change: Change) -> None:
        if not self.on_trial:
            async with self.surface.holding() as hold:
                await hold.begin(self.filter)
        self.on_trial[key], self.filter.in_a_changed_step = change, True

    async def _show(self, change: Change, kind: str, old: Target, values: Values) -> None:
        if change.openers and await self._there(kind, [change.target(old)], values) is None:
            await self._open(change.opening(old), values)

    async def _open(self, openers: Sequence[Target], values: Values) -> None:
        """From the innermost that is shown: to click an open one again would close it."""
        at = await self._there("click", openers[::-1], values)
        for opener in openers[0 if at is None else len(openers) - 1 - at :]:
            await self.surface.perform(bound(Step(click=Click(**dict(opener))), values.on_screen))
            await self.require_no_stray()

    async def require_no_stray(self) -> None:
        await self.surface.rest()
        if self.filter.strayed:
            raise StepFailed("it sends a request that no verified row has sent")

    async def _there(
        self, kind: str, targets: Sequence[Target], values: Values, patience: float = 0
    ) -> int | None:
        return await first_there(self.surface, kind, targets, values, patience)

    # A target that shows only after a click. Its candidates are for the next attempt.

    def _has_its_old_option(
        self, key: str, step: Step, values: Values, offered: Sequence[str]
    ) -> bool:
        """If a drawn list lacks the option under both wordings, this notes what it has."""
        old, used = step.select, self.used.get(key)
        if not (old and (option := named_option(old)) and key in self.book.looks):
            return False
        if used and used.drawn and key not in self.on_trial and option in offered:
            self.outdated.add(key)
            del self.used[key]
            return True
        if not (used and used.option and key in self.on_trial):
            lost = Lost("select", old, self.book.looks[key], values)
            self.missed = Choice(key, lost, rewordings(lost, used, offered))
        return False

    async def _with_its_confirm(self, step: Step) -> Step:
        if not (step.save and (old := step.save.confirm)):
            return step
        key = self.keys[id(old)]
        choice = self.search and self.search.choice(key)
        if change := choice.left[0].change if choice else self.accepted.get(key):
            await self._put_on_trial(key, change)
        if self.on_trial:
            async with self.surface.surveying() as surveyor:
                page = await surveyor.whole(bound(old, self.traffic.values.on_screen).frame)
            self._before_the_box = frozenset(c.id for c in page.controls if c.shown)
        if change := change or self.proven.get(key):
            self.used[key] = change
            save = step.save.model_copy(update={"confirm": change.target(old)})
            return step.model_copy(update={"save": save})
        return step

    async def has_lost_its_confirm(self) -> bool:
        """After a click that has sent nothing: whether another attempt could find the button."""
        assert self._last is not None
        first, step, values = self._last
        if not (step.save and (old := step.save.confirm) and first in self.book.looks):
            return False
        used = self.used.get(key := self.keys[id(old)])
        there = await self._there("click", [used.target(old), old] if used else [old], values)
        if key in self.on_trial or there == 0:
            return False
        if there:
            self.outdated.add(key)
            return True
        lost = Lost("click", old, self.book.looks[first].of_its_box(), values)
        async with self.surface.surveying() as surveyor:
            page = await surveyor.whole(bound(old, values.on_screen).frame)
            box = confirming(page, self._before_the_box)
            found = [c for c in await candidates(surveyor, box, lost) if not c.is_a_place]
        for at, candidate in enumerate(found if self.camera else ()):
            picture = self.camera and await self.camera.picture(candidate.element, page)
            found[at] = replace(candidate, picture=picture)
        self.missed = Choice(key, lost, found) if found else None
        return bool(found)

    # Learning.

    def _is_to_be_learnt(self, key: str) -> bool:
        if self.learning_at is None or key in self.looks:
            return False
        known = self.book.looks.get(key)
        stale = known is None or self.learning_at - known.at > _LOOKS_KEEP
        return (stale and self.may_renew_looks()) or bool(self.on_trial or self.outdated)

    async def _learn(self, key: str, step: Step, values: Values) -> None:
        action = action_of(step)
        shown = action and await first_shown(self.surface, action[0], [action[1]], values)
        if not (action and shown):
            return
        found = shown[1][0]
        async with self.surface.surveying() as surveyor:
            page = await surveyor.around(found)
        if control := page.control(found.id):
            inputs, option = RowInputs.of(values), named_option(action[1])
            self.looks[key] = Looks.of(control, page, inputs, self.learning_at or 0, option)
            self.captions[key] = control.name
            if self.camera and (picture := await self.camera.picture(found.id, page)):
                self.pictures[key] = picture
