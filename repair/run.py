"""What the rows of one run share of repairs: the book, and whose turn it is to try one."""

import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from ..core.errors import Refused, StepFailed
from ..core.profiles import Profile
from ..ledger import entries
from ..ledger.entries import Entry
from ..save.after_click import finish
from ..save.context import SaveContext
from ..workflow.model import Workflow
from .attempt import RepairAttempt
from .book import Book, Shelf
from .changes import SIGN_IN, Change, Repair, Status, changes_in, keys_of
from .pictures import MarkedPicture

WAITS = "waits for a person: see the console, or `readback repairs`"
_PATIENCE = 600.0


@dataclass(repr=False)
class RunRepairs:
    workflow: Workflow
    context: SaveContext
    shelf: Shelf
    app: str
    auto: bool
    takes_pictures: bool
    notify: Callable[[str], None]
    gets_reviews: bool = False
    """A repair that waits will be given a review run, which sends the notice."""
    has_proposed: bool = False
    book: Book = field(default_factory=Book)
    stop: str | None = None
    """Why the run is to go no further."""
    hopeless: set[str] = field(default_factory=set)
    """The searches that have found nothing, which the next row need not make again."""
    looking: dict[str, int] = field(default_factory=dict)
    """By save, the receipt that has begun to look at its targets and is yet to be verified."""
    signed_in_with: Mapping[str, Change] = field(default_factory=dict)
    session: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    def __post_init__(self) -> None:
        self.keys = keys_of(self.workflow)
        self._told: set[str] = set()

    async def begin(self) -> None:
        await (self.refresh() if self.context.dry_run else self.edit(lambda book: book))
        decided = self.of_this_file("accepted", "proven")
        if decided and self.context.profile is Profile.REGULATED:
            raise Refused(
                f"The repair {decided[0].id} changes {self.workflow.name}, so the regulated "
                "profile needs a new certificate. Run `readback repairs --write`, then `readback "
                "qualify` on a test system and `readback certify`."
            )

    def of_this_file(self, *statuses: Status) -> list[Repair]:
        """An engineer may have edited the steps since."""
        keys = set(self.keys.values())
        return [r for r in self.book.having(*statuses) if not keys.isdisjoint(r.changes)]

    def proven(self) -> dict[str, Change]:
        return changes_in(self.of_this_file("proven"))

    def accepted(self, steps: Collection[str]) -> dict[str, Change]:
        """The changes to these steps that a person has accepted, and no row has proven."""
        proven, changes = self.proven(), changes_in(self.of_this_file("accepted"))
        return {key: c for key, c in changes.items() if key in steps and proven.get(key) != c}

    def waiting_for_a_person(self, step: str) -> Repair | None:
        found = (r for r in self.of_this_file("waiting") if step in r.changes)
        return next((r for r in found if r.doubts or not self.auto), None)

    def trial_of(self, save: str, changes: Mapping[str, Change]) -> Repair:
        """These changes as a repair, with the decision of whoever has accepted them."""
        learnt = self.book.saves.get(save)
        held = bool(learnt and learnt.can_be_held)
        for known in self.of_this_file("accepted"):
            if changes.items() <= known.changes.items():
                return known.but(changes=dict(changes), doubts=(), held=held and known.held)
        now = self.shelf.ledger.now()
        return Repair(save=save, changes=dict(changes), status="accepted", held=held, found_at=now)

    def tell_of_the_proof(self, repair: Repair) -> None:
        proof = "The sign-in" if repair.save == SIGN_IN else f"Receipt {repair.receipt}"
        self.tell(
            f"The application has changed, and {self.workflow.name} was repaired: "
            f"{repair.in_words()}. {proof} has proven the repair {repair.id}."
        )

    def tell(self, message: str, about: str = "", *, notice: bool = True) -> None:
        """Once in a run for each subject."""
        if (subject := about or message) not in self._told:
            self._told.add(subject)
            self.context.announce(message)
            if notice:
                self.notify(message)

    async def refresh(self) -> None:
        self.book = await self.context.offload(self.shelf.read)

    async def edit(self, change: Callable[[Book], Book]) -> None:
        self.book = await self.context.offload(lambda: self.shelf.edit(change))

    async def wait_for_trials(self, entry: Entry, *, take_the_turn: bool) -> None:
        """Until no other row has a repair on trial. One that was killed in it is verified here."""
        clock, ledger = self.context.clock, self.shelf.ledger
        began, ours = clock.now(), None
        if take_the_turn:
            ours = await self.context.offload(lambda: self.shelf.turn_for(entry.id))

        def take(book: Book) -> Book:
            if book.turn and book.turn.receipt != entry.id:
                return book
            return book.but(turn=ours)

        while True:
            await self.edit(take)
            if (turn := self.book.turn) is None or turn.receipt == entry.id:
                return
            if clock.now() - began > _PATIENCE:
                raise StepFailed(f"a repair is still on trial, with receipt {turn.receipt}")
            other = await self.context.offload(lambda turn=turn: entries.get(ledger, turn.receipt))
            if other.holder != self.context.worker.holder:
                await finish(self.context, other, "A repair's first save")
            await clock.sleep(0.3)

    async def put_to_the_proof(self, entry: Entry, repair: Repair | None) -> None:
        """Before its click. The repair is proven if this entry becomes VERIFIED with no halt."""

        def put(book: Book) -> Book:
            if book.turn is None or book.turn.receipt != entry.id:
                raise StepFailed("another row has taken over the trial of a repair")
            return book.but(turn=book.turn.model_copy(update={"repair": repair}))

        await self.edit(put)

    async def end_turn(self, entry: Entry) -> None:
        def end(book: Book) -> Book:
            return book.but(turn=None) if book.turn and book.turn.receipt == entry.id else book

        await self.edit(end)

    async def drop_repairs_of(self, steps: Collection[str]) -> None:
        def drop(book: Book) -> Book:
            for repair in book.having("waiting", "accepted", "proven"):
                if not repair.changes.keys().isdisjoint(steps):
                    book = book.plus(repair.but(status="dropped"))
                    dropped.append(repair)
            return book

        dropped: list[Repair] = []
        await self.edit(drop)
        for repair in dropped:
            self.tell(f"The repair {repair.id} is dropped: the old target is on the page again.")

    async def keep_pictures(self, repair: Repair, new: Mapping[str, MarkedPicture]) -> None:
        def keep() -> None:
            for key in repair.changes:
                for age, picture in ("old", self.shelf.picture(key)), ("new", new.get(key)):
                    if picture:
                        self.shelf.keep_picture(f"{repair.id} {key} {age}", picture)

        await self.context.offload(keep)

    async def learn(self, attempt: RepairAttempt, with_the_save: Callable[[Book], Book]) -> None:
        def learnt(book: Book) -> Book:
            return with_the_save(book).but(
                app=self.app,
                workflow=self.workflow.name,
                path=str(self.workflow.path),
                looks=book.looks | attempt.looks,
                sends=attempt.traffic.learnt_sends(book.sends),
            )

        if learnt(self.book) != self.book:  # after the first rows, it seldom is
            await self.edit(learnt)
        for key, picture in attempt.pictures.items():
            await self.context.offload(partial(self.shelf.keep_picture, key, picture))

    async def propose(self, repair: Repair, pictures: Mapping[str, MarkedPicture]) -> str:
        """Leave a repair to a person, and stop the run. Gives the reason."""
        waiting = repair.but(status="waiting", regulated=self.context.profile is Profile.REGULATED)
        await self.keep_pictures(waiting, pictures)
        await self.edit(lambda book: book.plus(waiting))
        return self.tell_of_the_review(waiting)

    def tell_of_the_review(self, repair: Repair) -> str:
        self.has_proposed, message = True, self.ask_for_a_review(repair)
        self.tell(message, notice=not self.gets_reviews)
        return message

    def ask_for_a_review(self, repair: Repair) -> str:
        why = "".join(f" Note that {doubt}." for doubt in repair.doubts)
        self.stop = (
            f"The application has changed: {repair.in_words()}.{why} "
            f"The repair {repair.id} {WAITS}."
        )
        return self.stop
