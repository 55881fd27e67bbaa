"""The requests of one attempt: noted for learning and, on trial, let out only if learnt."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..browser.outgoing import Outgoing
from ..browser.writes import Role
from ..core.templates import Values
from .book import Book, LearntSave, Sends
from .changes import Change, Repair
from .fields import RowInputs, address_of, fields_of, is_static
from .requests import ENOUGH_ROWS, OTHER_VALUE, Difference, RequestShape

_MOST_READS = 60
_MOST_WRITES = 12
_MOST_FIELDS = 300
_READS_MORE = "it makes a request that no verified row has made"


@dataclass(repr=False)
class Traffic:
    book: Book
    session: str
    step: str | None = None
    """The key of the step that is at work."""
    values: Values = field(default_factory=lambda: Values({}))
    before_the_save: list[tuple[str, Outgoing, Role]] = field(default_factory=list)
    of_the_save: list[Outgoing] | None = None
    """The writing requests since the click."""
    secrets: Callable[[], Mapping[str, str]] = dict
    """Gives those that the steps have typed."""

    @property
    def inputs(self) -> RowInputs:
        return RowInputs.of(self.values, self.secrets())

    def click(self) -> None:
        """What the click reads has a key of its own. It may be the save, if that goes by a link,
        so a candidate that only opens the way to the button must not be allowed to send it."""
        self.step, self.of_the_save = f"{self.step} click", []

    def has_only_read_as_always(self) -> bool:
        """Since the click."""
        known, inputs = self.book.sends.get(self.step or "", Sends()).reads, self.inputs
        since = [(r, role) for step, r, role in self.before_the_save if step == self.step]
        usual = all(role == "read" and address_of(r, inputs) in known for r, role in since)
        return usual and not self.of_the_save

    def note(self, request: Outgoing, role: Role) -> None:
        if self.step is None or role == "aside" or is_static(request):
            return
        if self.of_the_save is not None and role == "write":
            if all(request.fingerprint != other.fingerprint for other in self.of_the_save):
                self.of_the_save.append(request)
        elif not self.of_the_save or role == "beacon":
            self.before_the_save.append((self.step, request, role))

    def learnt_sends(self, known: Mapping[str, Sends]) -> dict[str, Sends]:
        inputs, learnt = self.inputs, dict(known)
        for step, request, role in self.before_the_save:
            sends, address = learnt.get(step, Sends()), address_of(request, inputs)
            if role in ("read", "beacon"):
                if address not in sends.reads and len(sends.reads) < _MOST_READS:
                    learnt[step] = Sends(reads=sends.reads | {address}, writes=sends.writes)
            elif address in sends.writes or len(sends.writes) < _MOST_WRITES:
                shape, fields = (
                    sends.writes.get(address, RequestShape()),
                    fields_of(request, inputs),
                )
                if fields and len(shape.fields) < _MOST_FIELDS:
                    writes = {**sends.writes, address: shape.after(fields, inputs, self.session)}
                    learnt[step] = Sends(reads=sends.reads, writes=writes)
        return learnt

    def learnt_save(self, known: LearntSave | None, workflow_digest: str) -> LearntSave:
        if known is None or known.workflow_digest != workflow_digest:
            known = LearntSave(workflow_digest=workflow_digest)
        inputs, requests = self.inputs, self.of_the_save or ()
        fields = known.whole and len(requests) == 1 and fields_of(requests[0], inputs)
        new = fields.keys() - known.request.fields.keys() if fields else ()
        # Fields that are named after their record would be new in every row, for ever.
        renumbered = known.renumbered + 1 if any(re.search(r"\d", name) for name in new) else 0
        if not fields or renumbered >= ENOUGH_ROWS:
            return LearntSave(whole=False, workflow_digest=workflow_digest)
        request = known.request.after(fields, inputs, self.session)
        return known.model_copy(update={"request": request, "renumbered": renumbered})


@dataclass(repr=False)
class Filter:
    """What may leave the browser while a repair is on trial. Everything else is dropped."""

    traffic: Traffic
    steps: Sequence[str]
    """The keys of the steps that lead to the save."""
    may_write: bool
    """Whether a step may send the drafts and other writing requests that were learnt for it."""
    in_a_changed_step: bool = False
    strayed: bool = False
    """A step wanted to write, or to open a page, as no verified row has."""
    reads_more: bool = False
    """A changed step wanted to read something new, and a request that only reads can write."""
    closed: bool = False

    # From the click on.
    shape: RequestShape | None = None
    button: str = ""
    plain_caption: str | None = None
    allowed: Collection[str] = ()
    may_save: bool = False
    accepted: bool = False
    """A person has accepted the repair, and its doubts with it."""
    compared: bool = False
    differences: Sequence[Difference] = ()
    caption: str | None = None
    """What the clicked button has sent as its value."""
    went: Outgoing | None = None
    writes_more: bool = False

    def expect(self, trial: Repair, button: Change | None, *, auto: bool) -> None:
        """Before the click. `button` is the change to what is clicked last, if it has one."""
        self.accepted, self.allowed = trial.decided_by is not None, trial.differences
        self.may_save, self.button = self.accepted or auto, button.sends if button else ""
        self.plain_caption = button and button.caption

    @property
    def is_right(self) -> bool:
        """The click's request was the learnt one, whether or not it was let out."""
        return self.compared and not (self.strayed or self.differences)

    def differs_only_by(self, caption: str | None) -> bool:
        """A button that sends its own caption changes the request by being renamed. So does one
        that now does something else. Unless its words are plain, only a person can tell which."""
        only = [(d.field, d.words) for d in self.differences] == [(self.button, OTHER_VALUE)]
        return only and not self.strayed and self.caption == caption

    def with_its_doubts(self, trial: Repair) -> Repair:
        """For a person to decide on."""
        said = tuple(map(str, self.differences))
        doubts = [_READS_MORE] * self.reads_more + [f"in its request, {words}" for words in said]
        return trial.but(doubts=tuple(doubts), differences=said)

    def __call__(self, request: Outgoing, role: Role) -> bool:
        if self.closed or role == "aside":
            return False
        if self.went:
            return self._after_the_save(request, role)
        if self.shape and role == "write":
            return self._the_save(request, self.shape)
        if is_static(request):
            return True
        if self._was_learnt(request, role):
            # What a known page goes on to read is its own doing, whatever has led there.
            self.in_a_changed_step &= not request.is_form
            return role in ("read", "search") or (role != "beacon" and self.may_write)
        if role in ("write", "draft") or request.is_form:
            self.strayed = True
        else:
            self.reads_more |= self.in_a_changed_step
        return False

    def _was_learnt(self, request: Outgoing, role: Role) -> bool:
        traffic, steps = self.traffic, [*self.steps, self.traffic.step or ""]
        if role == "write":  # it may come a moment after its step
            at = steps.index(steps[-1])
            steps = steps[max(at - 1, 0) : at + 1]
        inputs = traffic.inputs
        address = address_of(request, inputs)
        known = [traffic.book.sends[step] for step in steps if step in traffic.book.sends]
        if role in ("read", "beacon"):
            return any(address in sends.reads for sends in known)
        fields = fields_of(request, inputs)
        shapes = [sends.writes[address] for sends in known if address in sends.writes]
        return fields is not None and any(
            shape.can_be_compared and not shape.differences(fields, inputs, traffic.session)
            for shape in shapes
        )

    def _the_save(self, request: Outgoing, shape: RequestShape) -> bool:
        """The first writing request after the click decides. If it is dropped, so is all else."""
        inputs = self.traffic.inputs
        if (fields := fields_of(request, inputs)) is None:
            found = [Difference("the body", "is not shown whole")]
        else:
            found = shape.differences(fields, inputs, self.traffic.session, button=self.button)
            self.caption = next(iter(sent := fields.get(self.button, ())), None)
            if self.plain_caption and sent == [self.plain_caption]:
                found = [d for d in found if d != Difference(self.button, OTHER_VALUE)]
        self.compared, self.differences = True, [d for d in found if str(d) not in self.allowed]
        doubt = self.strayed or (self.reads_more and not self.accepted)
        if self.may_save and not self.differences and not doubt:
            self.went = request
        self.closed = self.went is None
        return not self.closed

    def _after_the_save(self, request: Outgoing, role: Role) -> bool:
        assert self.went is not None
        if role in ("read", "search") or request.fingerprint == self.went.fingerprint:
            return True  # a repeat is held back as every save's is
        self.writes_more |= role == "write" or not self._was_learnt(request, role)
        return False
