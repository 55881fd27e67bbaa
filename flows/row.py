"""One row: each of its saves in turn, from wherever the ledger says that it has got to."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import BrowserGone, FieldMismatch, Mismatch, StepFailed, Stop
from ..core.intents import Intent, changed_inputs
from ..core.outcomes import Outcome
from ..core.states import FINISHED, UNSENT, State
from ..core.steps import Step, bound
from ..core.templates import Values
from ..ledger import entries
from ..ledger.entries import Entry
from ..ledger.worker import Order
from ..tasks.desk import Desk
from ..tasks.results import RowResult, SaveResult, result_of
from ..tasks.save import SaveRun, sentence
from ..tasks.sign_in import Session, SignInFailed
from ..tasks.steps import Rejected
from ..workflow.conditions import holds_for_inputs
from ..workflow.model import Workflow
from ..workflow.worklist import Job
from .legs import Leg, legs_of

_GO_ON = (State.CONFIRMED, State.VERIFIED, State.SKIPPED, State.UNVERIFIED)
_ATTEMPTS = 2
_ATTEMPTS_AFTER_LOSING_THE_BROWSER = 3


class _SessionEnded(StepFailed):
    pass


@dataclass(repr=False)
class Route:
    """What every row of a run follows."""

    workflow: Workflow
    desk: Desk
    app_url: str
    origin: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.legs, self.closing_steps = legs_of(self.workflow)

    def intent(self, leg: Leg, values: Values) -> Intent:
        names = self.workflow.once_per_names
        return Intent.of(self.desk.sources.app, self.workflow.name, leg.name, names, values)


class Row:
    def __init__(self, route: Route, job: Job) -> None:
        self.route = route
        self.job = job
        self.label = f"Row {job.row}"
        self.values = job.values
        self.saves: dict[str, SaveRun] = {}
        self.settling: list[asyncio.Task[None]] = []
        self.clicked: set[str] = set()
        self.unsent: tuple[Outcome, str | None, str] | None = None
        """Why the saves that were not sent were not."""
        self.aside = ""
        self._passed_over: set[str] = set()
        self._in_place = False
        """The screen is where the last leg of this row left it."""

    def _save_run(self, leg: Leg) -> SaveRun:
        workflow, values = self.route.workflow, self.job.values
        intent = self.route.intent(leg, values)
        origin = {**self.route.origin, "row": self.job.row, "line": self.job.line}
        return SaveRun(
            self.route.desk,
            Order(intent, values, intent.fingerprint(leg.inputs, values), origin),
            self.label if len(self.route.legs) == 1 else f"{self.label}, {leg.name}",
            leg.save.verify,
            once_per=workflow.once_per_names,
            drafts=workflow.drafts.records,
        )

    def recall(self, known: Mapping[str, Entry]) -> bool:
        """Take what is finished from these entries. True if that leaves nothing to do."""
        for leg in self.route.legs:
            if holds_for_inputs(leg.step.when, self.values) is False:
                self._passed_over.add(leg.name)
                continue
            run = self._save_run(leg)
            entry = known.get(run.order.intent.digest)
            if entry is None or entry.state not in FINISHED or entry.halt:
                return False
            if changed_inputs(entry.fingerprint, run.order.fingerprint):
                return False
            run.recall(entry)
            self.saves[leg.name] = run
            self.values = self.values.plus(entry.kept or {})
            if entry.state not in _GO_ON:
                break
        return True

    async def run(self, session: Session, *, wait: bool) -> None:
        """Go as far as the first verdict of the last save. Second reads go on in `settling`."""
        self.unsent, self._in_place = None, False
        for leg in self.route.legs:
            if holds_for_inputs(leg.step.when, self.values) is False:
                self._passed_over.add(leg.name)
                continue
            earlier = self.saves.get(leg.name)
            if earlier and earlier.entry and earlier.entry.state in _GO_ON and not earlier.changed:
                continue
            run = self.saves[leg.name] = self._save_run(leg)
            try:
                await self._leg(leg, run, session, wait=wait or self._in_place)
            finally:
                if run.clicked:
                    self.clicked.add(leg.name)
                run.release()
            entry = run.entry
            if leg.name in self._passed_over:
                continue
            if entry is None or entry.state not in _GO_ON or entry.halt or run.changed:
                return
            self.values = self.values.plus(entry.kept or {})
            if leg is self.route.legs[-1] and run.clicked:
                await self._close(run, session)
            if entry.state is State.CONFIRMED:
                self.settling.append(asyncio.create_task(run.settle()))

    async def _leg(self, leg: Leg, run: SaveRun, session: Session, *, wait: bool) -> None:
        await run.claim(wait=wait)
        in_place, self._in_place = self._in_place, False
        if not run.needs_click or run.entry is None:
            return
        # What this save changes may be what an earlier one of the row has yet to read again.
        if self.settling and not all(check.creates for check in leg.save.verify):
            await asyncio.wait(self.settling)
            if any(s.entry and s.entry.halt for s in self.saves.values() if s is not run):
                return
        values = self.values.plus({"idempotency_key": run.entry.key or ""})
        for attempt in range(1, _ATTEMPTS_AFTER_LOSING_THE_BROWSER + 1):
            walk = _Walk(self, leg, run, session, values, in_place, fresh=attempt > 1)
            try:
                await walk.to_the_save(wait=wait)
                self._in_place = run.clicked or (walk.on_screen and leg.name in self._passed_over)
                return
            except StepFailed as error:
                if run.clicked:
                    raise
                if not await self._worth_retrying(error, walk, attempt):
                    await self._give_up(error, walk)
                    return

    async def _worth_retrying(self, error: StepFailed, walk: "_Walk", attempt: int) -> bool:
        session = walk.session
        if isinstance(error, Rejected | Stop) or not walk.on_screen:
            return False
        if isinstance(error, BrowserGone):
            session.signed_in = False
        lost = isinstance(error, BrowserGone | _SessionEnded) or await session.has_ended(
            walk.values
        )
        if isinstance(error, _SessionEnded) and not self.route.workflow.sign_in:
            raise SignInFailed(
                "The saved session has ended. Sign in and save `storage_state` again."
            )
        if self.clicked or session.surface.unguarded_writes:
            return False
        if lost:
            return attempt < _ATTEMPTS_AFTER_LOSING_THE_BROWSER
        # A field can lose its value by chance. Whose record is on screen is not chance.
        by_chance = isinstance(error, FieldMismatch) or not isinstance(error, Mismatch)
        return by_chance and attempt < _ATTEMPTS

    async def _give_up(self, error: StepFailed, walk: "_Walk") -> None:
        run, surface = walk.run, walk.session.surface
        if isinstance(error, Rejected) and not run.verification:
            message = f"The application said no: {error.detail or '(no words)'}\nNothing was saved."
            self.unsent = Outcome.REJECTED, "rejected", message
            run.release(reason="rejected", message=str(error), words=error.detail)
            return
        reason = error.reason if isinstance(error, Stop | Mismatch) else None
        if walk.on_screen and surface.unguarded_writes and reason is None:
            reason = "unguarded_write"
            error.detail = "\n".join([error.detail, *surface.unguarded_writes]).strip("\n")
        elif reason is None and any(s.entry and s.entry.dispatched_at for s in self.saves.values()):
            reason = "unfinished"
        if reason is not None:
            await run.stop(error, reason, await surface.screenshot() if walk.on_screen else None)
            return
        lines = ["Failed before the save. Nothing was written.", sentence(str(error)), error.detail]
        self.unsent = Outcome.FAILED, "step", "\n".join(line for line in lines if line)
        run.release(reason="step", message=sentence(str(error)))

    async def _close(self, run: SaveRun, session: Session) -> None:
        """The steps after the last save. The record has decided, so they cannot fail the row."""
        before = self.values
        try:
            for step in self.route.closing_steps:
                self.values = await session.steps.run(step, self.values, self.label)
        except StepFailed as error:
            self.aside = f"A step after the save did not finish: {error}"
        if run.verification:
            run.verification.extra = {
                n: t for n, t in self.values.text.items() if n not in before.text
            }

    def refresh(self) -> None:
        """Another worker has taken a save over, so the ledger knows better than this row."""
        for run in self.saves.values():
            if run.entry:
                run.recall(entries.get(self.route.desk.worker.ledger, run.entry.id))

    def pass_over(self, leg: Leg) -> None:
        self._passed_over.add(leg.name)

    def result(self) -> RowResult:
        ledger = self.route.desk.worker.ledger
        saves: list[SaveResult] = []
        for leg in self.route.legs:
            run = self.saves.get(leg.name)
            entry = run and run.entry
            if leg.name in self._passed_over:
                continue
            if run and entry and (entry.state not in UNSENT or entry.halt):
                clicked = leg.name in self.clicked
                saves.append(result_of(ledger, entry, clicked=clicked, changed=run.changed))
                continue
            unsent = self.unsent or (
                Outcome.NOT_RUN,
                "waiting",
                "Not run: an earlier save stopped.",
            )
            if run and run.rehearsed:
                unsent = Outcome.NOT_RUN, "dry_run", "Ready to be saved. Nothing was written."
            saves.append(SaveResult(leg.name, unsent[0], None, unsent[1], unsent[2]))
        kept = {**self.values.text, **{k: v for save in saves for k, v in save.kept.items()}}
        outputs = {name: kept[name] for name in self.route.workflow.outputs if name in kept}
        if not saves and self.saves:
            # The screen chose not to save, and the screen never proves that nothing was needed.
            message = "Not run: the `when` of its save did not hold on the screen."
            return RowResult(self.job.row, Outcome.NOT_RUN, reason="when", message=message)
        return RowResult.of(self.job.row, saves, outputs, self.aside)


@dataclass(repr=False)
class _Walk:
    """One attempt at getting from the start of a leg to its save."""

    row: Row
    leg: Leg
    run: SaveRun
    session: Session
    values: Values
    in_place: bool
    fresh: bool
    on_screen: bool = False

    async def to_the_save(self, *, wait: bool) -> None:
        leg, run, steps = self.leg, self.run, self.session.steps
        self.on_screen = self.in_place
        for step in (*self._steps(), leg.step):
            await run.prepare(self.values, wait=wait or self.on_screen)
            if not run.needs_click:
                return
            if not (self.on_screen or step.lookup):
                await self._begin(step)
            if step is not leg.step:
                await self._do(step)
        if not await steps.applies(leg.step, self.values):
            self.row.pass_over(leg)
            return
        step = bound(leg.step, self.values.on_screen)
        assert step.save is not None
        try:
            await run.save(self.session.surface, step.save, self.values, step.rejected_if)
        except StepFailed:
            if not run.clicked:
                await steps.heed_rejection(leg.step, self.values)
            raise

    def _steps(self) -> Sequence[Step]:
        leg = self.leg
        if self.in_place or leg is self.row.route.legs[0]:
            return leg.steps
        if leg.own_way is not None:
            return leg.own_way
        # What the leg first waits for is the last save's banner, which will not come again.
        first = next((at for at, s in enumerate(leg.steps) if not s.wait_for), len(leg.steps))
        return leg.steps[first:]

    async def _do(self, step: Step) -> None:
        self.values = await self.session.steps.run(step, self.values, self.row.label)
        if step.open and await self.session.has_ended(self.values, certainly=True):
            raise _SessionEnded("the session has ended")

    async def _begin(self, first: Step) -> None:
        self.on_screen = True
        surface, leg = self.session.surface, self.leg
        await surface.begin_row(fresh=self.fresh)
        just_signed_in = await self.session.ensure(self.values)
        approach = () if first.open else leg.approach
        if not (just_signed_in or (approach[0] if approach else first).open):
            await self._do(Step(open=self.row.route.app_url.replace("$", "$$")))
        landmark = leg.landmark
        for step in approach:
            await self._do(step)
            if landmark and await surface.visible(bound(landmark, self.values.on_screen)):
                return
        if approach and landmark:
            raise StepFailed(
                f"the way to {landmark.describe()} goes through an earlier save, which is not "
                f"repeated. Begin the steps of {leg.name} with an `open`, or finish it by hand"
            )
