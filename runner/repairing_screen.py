"""The way to a save that learns from each verified row, and repairs a target that is gone.

a step fails as always ─ its target is gone ─ candidates ─ steps again, held ─ DISPATCHED
                                                   │                               │
                      the next one ─ taken back ───┴──── no ─ the learnt request? ─┘
                                                                      │ yes
                   proven ─ VERIFIED ─ read-back ─ it leaves ─ auto ──┴── review ─ a person
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ..browser.dom import DomSurface
from ..browser.surface import Permit, Sent
from ..core.errors import BrowserGone, HeldBack, Mismatch, Rejected, StepFailed, Stop
from ..core.states import State
from ..core.steps import Save, bound, walk
from ..ledger.database import LedgerUnavailable
from ..ledger.entries import Note
from ..repair.attempt import RepairAttempt
from ..repair.changes import Change, Repair, id_of
from ..repair.identity_hints import identity_hints
from ..repair.late_hold import hold_late
from ..repair.learning import learn_from
from ..repair.noticing import changes_of_shape
from ..repair.pictures import Camera, MarkedPicture
from ..repair.run import RunRepairs
from ..repair.search import CandidateSearch
from ..repair.traffic import Filter, Traffic
from ..save.screen import FilledForm, GoOn
from .section_screen import SectionScreen

_NOT_HELD = "its save cannot be held and compared, so only its looks speak for it"
_WRITES_MORE = "its click sends a second writing request, which was dropped"
_NO_CONFIRM = "the button that confirms the save is not on the page"


class NeedsAPerson(StepFailed):
    """The candidates lead to a save that cannot be tried."""


@dataclass(repr=False)
class Failure:
    """How the row ends if no repair is found."""

    error: StepFailed
    screenshot: bytes | None
    search: str = ""
    second_best: tuple[Repair, Mapping[str, MarkedPicture]] | None = None


@dataclass(repr=False)
class RepairingScreen(SectionScreen):
    repairs: RunRepairs = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        assert isinstance(self.session.surface, DomSurface)
        self._page, section, keys = self.session.surface, self.section, self.repairs.keys
        steps = list(walk((*section.approach, *section.steps)))
        self._steps_keys = [keys[id(step)] for step in steps]
        self._key = keys[id(section.step)]
        confirm = section.save.confirm
        self._confirm = keys[id(confirm)] if confirm else None
        self._secrets = [step.fill.secret for step in steps if step.fill and step.fill.secret]
        self._calls_python = any(step.kind == "call" for step in steps)
        self._pass: RepairAttempt | None = None
        self._search: CandidateSearch | None = None
        self._failure: Failure | None = None
        self._trial: Repair | None = None
        self._save: Save | None = None
        self._has_the_turn = self._is_approved = False

    async def fill_in(self, go_on: GoOn) -> FilledForm | None:
        repairs, run = self.repairs, self.run
        await self._page.discard_a_held_page()
        await self._take_up_repairs()
        self._is_approved, self._trial = run.entry.state is State.APPROVED, None
        self._save, name = None, self.section.name
        accepted = self._accepted() if self._has_the_turn else {}
        secrets = partial(self.session.doorkeeper.secrets.known, self._secrets)
        traffic = Traffic(repairs.book, repairs.session, secrets=secrets)
        may_write = repairs.auto or not self._search
        attempt = self._pass = RepairAttempt(
            self._page,
            repairs.keys,
            traffic,
            Filter(traffic, self._steps_keys, may_write),
            repairs.proven(),
            accepted,
            self._search,
            learning_at=None if run.context.dry_run else run.context.worker.ledger.now(),
            camera=Camera(self._page, run.entry.id) if repairs.takes_pictures else None,
            may_renew_looks=lambda: repairs.looking.setdefault(name, run.entry.id) == run.entry.id,
        )
        self.session.steps.through = attempt.do
        if (form := await super().fill_in(go_on)) is None:
            return None
        step = await attempt.resolve(self.section.step, form.values)
        form = replace(form, save=bound(step, form.values.on_screen).save)
        self._save = form.save
        if attempt.on_trial:
            await self._prepare_the_trial(attempt, form)
        return form

    def _accepted(self) -> Mapping[str, Change]:
        return self.repairs.accepted([*self._steps_keys, self._key, self._confirm or ""])

    async def _take_up_repairs(self) -> None:
        repairs, book = self.repairs, self.repairs.book
        if self.run.context.dry_run or self._has_the_turn:
            return
        if book.turn or repairs.of_this_file("waiting", "accepted", "proven"):
            await repairs.wait_for_trials(self.run.entry, take_the_turn=False)
        if self._accepted() and not self._calls_python:
            await repairs.wait_for_trials(self.run.entry, take_the_turn=True)
            self._has_the_turn = True

    async def _prepare_the_trial(self, attempt: RepairAttempt, form: FilledForm) -> None:
        repairs, changes, held = self.repairs, attempt.on_trial, attempt.filter
        known = repairs.book.repair(id_of(changes))
        if known and known.status == "rejected":
            raise StepFailed("a person has rejected this repair")
        self._trial = trial = repairs.trial_of(self.section.name, changes)
        button = changes.get(self._confirm or "") or changes.get(self._key)
        held.expect(trial, button, auto=repairs.auto)
        if not (trial.held or held.accepted):
            await self._page.gate(form.save.identity)
            await self._page.aim(form.save)
            raise NeedsAPerson(_NOT_HELD)
        await repairs.put_to_the_proof(self.run.entry, trial if held.may_save else None)

    async def _reread(self) -> None:
        await super()._reread()
        if self._pass and (used := {**self.repairs.signed_in_with, **self._pass.used}):
            proven = self.repairs.of_this_file("proven")
            relied_on = [r for r in proven if any(used.get(k) == c for k, c in r.changes.items())]
            names = [repair.id for repair in (*relied_on, self._trial) if repair]
            changes = "; ".join(map(str, used.values()))
            self.run.notes.append(Note("repairs", {"repairs": names, "changes": changes}))

    async def click(self, form: FilledForm, permit: Permit) -> Sent:
        attempt, trial = self._pass, self._trial
        assert attempt is not None
        learnt, held = self.repairs.book.saves.get(self.section.name), attempt.filter
        attempt.traffic.click()
        frames = None
        with suppress(StepFailed):
            async with self._page.holding() as hold:
                frames = hold.socket_frames
                if trial and trial.held and learnt:
                    held.shape = learnt.request
                elif trial:
                    await hold.release()
        sent = await super().click(form, permit)
        if self._confirm and attempt.traffic.of_the_save:
            attempt.note_done(self._confirm)
        if held.shape and not held.went:
            held.closed = True
            with suppress(StepFailed):
                if not (held.compared or await attempt.has_lost_its_confirm()):
                    await self._note_what_is_new(attempt)
            # If it is not certain that nothing has left, the record decides as always.
            if await self._page.discard_a_held_page() and not self._is_approved:
                raise HeldBack("; ".join(map(str, held.differences)) or "it was only a trial")
        elif learnt and not trial:
            may_be_lost = self._confirm and learnt.can_be_held
            if may_be_lost and await hold_late(attempt, sent, frames, self._may_try_again):
                raise HeldBack(_NO_CONFIRM)
            return await self._with_what_has_changed(attempt, sent)
        return sent

    async def _note_what_is_new(self, attempt: RepairAttempt, to: StepFailed | None = None) -> None:
        if not (error := to or (self._failure and self._failure.error)):
            return
        lines = [f"  new  {line}" for line in await attempt.news()]
        lines += await identity_hints(self._page, self._save) if self._save else ()
        for line in lines:
            if line not in error.detail:
                _with_a_line(error, line)

    async def _with_what_has_changed(self, attempt: RepairAttempt, sent: Sent) -> Sent:
        learnt = self.repairs.book.saves[self.section.name]
        changes = changes_of_shape(attempt.traffic, learnt, self.repairs.workflow.digest)
        if changes and attempt.traffic.of_the_save:
            self.run.notes.append(Note("request changed", values={"changes": changes}))
            name = self.section.name
            self.repairs.tell(f"The request of {name} has changed: {changes}.", about=name)
        # A notice's words may be about the record, and `trouble` holds no values.
        news = [line for line in await attempt.news() if "field" in line[:20]] if changes else []
        trouble = [sent.trouble, *(f"the page has something new, {line}" for line in news)]
        return replace(sent, trouble="; ".join(filter(None, trouble)) or None)

    async def after_failure(self, error: StepFailed) -> StepFailed | None:
        if (attempt := self._pass) is None:  # it gave up waiting for another row's trial
            return error
        if self._search and self._failure:
            return await self._after_a_trial(attempt, self._search, self._failure, error)
        if isinstance(error, HeldBack):
            return await self._after_a_held_click(attempt, error)
        if (final := await super().after_failure(error)) is None:
            return None
        if isinstance(final, Rejected | Stop | BrowserGone) or self.surface is None:
            return final
        if not self.session.signed_in or await self._page.is_down():
            return final
        await self._note_what_is_new(attempt, final)
        with suppress(StepFailed):
            return await self._begin_a_search(attempt, final)
        return final

    async def _after_a_held_click(
        self, attempt: RepairAttempt, held: HeldBack
    ) -> StepFailed | None:
        """Outside a search: the `confirm` has changed, or an accepted repair no longer fits."""
        if self._confirm in attempt.outdated:
            return await self.repairs.drop_repairs_of(attempt.outdated)
        name = self._trial.id if self._trial else ""
        error = StepFailed(f"the repair {name} sends another request, which was dropped: {held}")
        if attempt.missed:
            with suppress(StepFailed):
                return await self._begin_a_search(attempt, error := StepFailed(_NO_CONFIRM))
        return error

    async def _begin_a_search(self, attempt: RepairAttempt, error: StepFailed) -> StepFailed | None:
        repairs, run, save = self.repairs, self.run, self.section.save
        failed_the_gate = (
            self._at_the_save and isinstance(error, Mismatch) and not save.action.in_row
        )
        if failed_the_gate or not self._may_try_again() or not (gone := await attempt.gone()):
            return error
        await repairs.wait_for_trials(run.entry, take_the_turn=True)
        self._has_the_turn = True
        if (repairs.proven(), self._accepted()) != (attempt.proven, attempt.accepted):
            return None  # another row or a person has seen to it meanwhile
        if waiting := repairs.waiting_for_a_person(gone.key):
            return _for_review(error, repairs.ask_for_a_review(waiting))
        search = repr((gone.key, [candidate.change for candidate in gone.left]))
        if not gone.left or search in repairs.hopeless:
            return error
        self._search = CandidateSearch([gone] if attempt.missed else [])
        self._failure = Failure(error, await self.screenshot(), search)
        return None

    def _may_try_again(self) -> bool:
        page = self._page
        wrote = page.unguarded_writes or page.sent_a_draft or self.run.entry.wrote
        return not (wrote or self._calls_python or self._is_approved or self.run.context.dry_run)

    async def _after_a_trial(
        self, attempt: RepairAttempt, search: CandidateSearch, failure: Failure, error: StepFailed
    ) -> StepFailed | None:
        held, trial = attempt.filter, self._trial
        if not isinstance(error, HeldBack | NeedsAPerson):
            await self._note_what_is_new(attempt)
        await self._page.discard_a_held_page()
        if isinstance(error, Rejected | Stop):
            return error
        if trial and isinstance(error, NeedsAPerson):
            return await self._propose(trial.but(doubts=(_NOT_HELD,)), attempt.pictures, failure)
        if trial and (held.is_right or held.differs_only_by(attempt.captions.get(self._key))):
            proposal = held.with_its_doubts(trial), self._pictures(attempt)
            if not proposal[0].doubts:
                return await self._propose(*proposal, failure)
            failure.second_best = failure.second_best or proposal
        if self._may_try_again() and (
            search.take_up(attempt.missed)
            if attempt.missed and attempt.missed.left
            else search.go_on(list(attempt.on_trial), held.differences)
        ):
            return None
        if failure.second_best:
            return await self._propose(*failure.second_best, failure)
        if isinstance(error, HeldBack):  # any other cause may be this row's alone
            self.repairs.hopeless.add(failure.search)
        why = f" The last: {error}." if not isinstance(error, HeldBack) or held.differences else ""
        return _with_a_line(failure.error, f"No repair was found. Trials: {search.trials}.{why}")

    def _pictures(self, attempt: RepairAttempt) -> dict[str, MarkedPicture]:
        choices = self._search.choices if self._search else ()
        earlier = {c.key: picture for c in choices if (picture := c.left[0].picture)}
        return earlier | attempt.pictures

    async def _propose(
        self, repair: Repair, pictures: Mapping[str, MarkedPicture], failure: Failure
    ) -> StepFailed:
        return _for_review(failure.error, await self.repairs.propose(repair, pictures))

    async def screenshot(self) -> bytes | None:
        """The page of a trial is gone by now, and is not what the row has failed on."""
        return self._failure.screenshot if self._failure else await super().screenshot()

    async def leave(self) -> Mapping[str, str]:
        attempt, repairs = self._pass, self.repairs
        self.session.steps.through = None
        if attempt is None:
            return await super().leave()
        sent = self.run.clicks > self._earlier_clicks
        if attempt.on_trial:
            await self._end_the_trial(attempt, sent)
        attempt.traffic.step = None
        if self._has_the_turn and not (sent and self._trial):
            await repairs.end_turn(self.run.entry)
        if attempt.outdated and not self.run.context.dry_run:
            await repairs.drop_repairs_of(attempt.outdated)
        return await super().leave()

    async def _end_the_trial(self, attempt: RepairAttempt, sent: bool) -> None:
        held, trial = attempt.filter, self._trial
        with suppress(StepFailed):
            if held.went:
                await self._page.rest()
            if held.went and not held.writes_more:
                async with self._page.holding() as hold:
                    await hold.release()
        await self._page.discard_a_held_page()
        if sent and trial and held.writes_more:
            trial = trial.but(status="waiting", doubts=(_WRITES_MORE,), held=False)
            with suppress(StepFailed):  # it has halted, which ends the trial as well
                await self.repairs.put_to_the_proof(self.run.entry, trial)
            self.repairs.tell_of_the_review(trial)
        if sent and trial and not held.accepted:
            await self.repairs.keep_pictures(trial, self._pictures(attempt))

    async def learn(self) -> None:
        attempt, repairs, entry, name = self._pass, self.repairs, self.run.entry, self.section.name
        if attempt and attempt.traffic.of_the_save is not None and attempt.learning_at is not None:
            with suppress(LedgerUnavailable):  # this row is done, and the next will say so
                await learn_from(repairs, attempt, name, entry, self._trial)
        if repairs.looking.get(name) == entry.id:
            del repairs.looking[name]


def _for_review(error: StepFailed, message: str) -> StepFailed:
    """The repair has its review, so the row is not to halt and get another."""
    return _with_a_line(StepFailed(str(error), error.detail), message)


def _with_a_line(error: StepFailed, line: str) -> StepFailed:
    error.detail = f"{error.detail}\n{line}".lstrip("\n")
    return error
