"""What a person can do with a repair: see it, accept it, reject it, or write it into its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import Refused
from ..ledger.database import Ledger
from ..workflow.document import read_text
from ..workflow.load import parse_workflow
from ..workflow.writing import write_text
from .book import Book, Shelf
from .changes import SIGN_IN, Repair, changes_in, keys_of
from .pictures import MarkedPicture
from .rewriting import diff, rewritten

_LIVE = ("waiting", "accepted", "proven")
_LONGEST_REASON = 1000

HEADLINE = "The application has changed"
CHOICES = {
    "accept": ("Accept", "lets the next run prove it on one row, and then go on."),
    "reject": ("Reject", "keeps it from ever being used or proposed again."),
}
_STATES = {
    "accepted": "The next run proves it on one row, and then goes on.",
    "proven": "It has been proven, and all rows use it.",
    "rejected": "It is never used or proposed again.",
    "dropped": "The old page is back, so it is no longer used.",
    "written": "It is in the workflow file now.",
}


@dataclass(frozen=True, repr=False)
class ShownChange:
    words: str
    pictures: Sequence[tuple[str, MarkedPicture | None]]
    """The old target and the new one, each under its title."""


@dataclass(frozen=True, repr=False)
class ListedRepair:
    shelf: Shelf
    book: Book
    repair: Repair

    def summary(self) -> str:
        repair = self.repair
        if repair.status == "accepted" and repair.regulated:
            return "It must now be written into the workflow file, which needs a new certificate."
        if repair.status != "waiting":
            return _STATES[repair.status]
        stops = f"Runs of {self.book.workflow} stop until this is decided."
        if repair.doubts:
            return f"The robot has found a way that it cannot vouch for. {stops}"
        what = "signs in" if repair.save == SIGN_IN else "saves"
        return (
            f"The robot has found a way that {what} with the same request as before. That request "
            f"was held back, so nothing was written. {stops}"
        )

    def advice(self) -> str:
        sure = "If you are not sure, try it by hand first. " * bool(self.repair.doubts)
        return f"Accept it if a person would now use the new target that is marked. {sure}".strip()

    def choices(self) -> Sequence[str]:
        others = {"waiting": tuple(CHOICES), "rejected": ("accept",)}
        return others.get(self.repair.status, ("reject",) * (self.repair.status in _LIVE))

    def is_asked_by(self, run: str) -> bool:
        return self.repair.review_run == run and not self.repair.is_answered

    def changes(self) -> list[ShownChange]:
        def pictures(key: str) -> list[tuple[str, MarkedPicture | None]]:
            titles = {"old": "Before the release", "new": "Now"}
            picture = self.shelf.picture
            return [(title, picture(f"{self.repair.id} {key} {n}")) for n, title in titles.items()]

        said = ((key, str(change)) for key, change in self.repair.changes.items())
        return [ShownChange(words[0].upper() + words[1:], pictures(key)) for key, words in said]

    def diff(self) -> str:
        """The change to the file as it is now, or why that cannot be shown."""
        if self.repair.status not in _LIVE:
            return ""
        path = Path(self.book.path)
        try:
            text = read_text(path)
            new = rewritten(text, parse_workflow(text, path), self.repair.changes)
        except Refused as refusal:
            return f"({refusal})"
        return diff(text, new, path.name) or f"({path.name} no longer has these steps)"

    def to_json(self) -> dict[str, Any]:
        repair = self.repair
        return {
            "id": repair.id,
            "status": repair.status,
            "app": self.book.app,
            "workflow": self.book.workflow,
            "file": self.book.path,
            "save": repair.save,
            "changes": [*map(str, repair.changes.values())],
            "doubts": repair.doubts,
            "decided_by": repair.decided_by,
            "reason": repair.reason,
            "receipt": repair.receipt,
            "diff": self.diff(),
        }


def listed(ledger: Ledger) -> list[ListedRepair]:
    books = [(shelf, shelf.read()) for shelf in Shelf.all_in(ledger)]
    return [ListedRepair(shelf, book, repair) for shelf, book in books for repair in book.repairs]


def with_the_id(ledger: Ledger, id: str) -> list[ListedRepair]:
    """Workflows with the same steps meet the same change. Those that it is still of use to."""
    found = [one for one in listed(ledger) if one.repair.id == id]
    found.sort(key=lambda one: one.repair.status != "waiting")
    return [one for one in found if one.choices()] or found


def decide(
    ledger: Ledger,
    id: str,
    *,
    accept: bool,
    by: str,
    why: str = "",
    regulated: bool = False,
    shown_as: str | None = None,
) -> Repair:
    """The command, the console and Prefect's dialog all decide here.

    A proven repair can still be rejected, and a rejected one accepted after all. `shown_as` is the
    status that the person saw. If it has another by now, their answer changes nothing.
    """
    if not (found := with_the_id(ledger, id)):
        raise Refused(f"There is no repair {id}. `readback repairs` lists them.")
    if (regulated or found[0].repair.regulated) and not (by.strip() and why.strip()):
        raise Refused("Under the regulated profile a decision needs a name and a reason.")
    if len(why) > _LONGEST_REASON:
        raise Refused(f"A reason has at most {_LONGEST_REASON:,} characters.")
    said = {"decided_by": by.strip(), "reason": why.strip(), "is_answered": True}

    def change(book: Book) -> Book:
        repair = book.repair(id)
        if repair is None or repair.status in ("dropped", "written"):
            raise Refused(f"The repair {id} is {repair.status if repair else 'gone'} already.")
        if shown_as not in (None, repair.status):
            raise Refused(
                f"The repair {id} is {repair.status} by now. Your answer changed nothing."
            )
        if accept and repair.status == "proven":
            return book
        return book.plus(repair.but(status="accepted" if accept else "rejected", **said))

    meant = [one for one in found if shown_as in (None, one.repair.status)] or found
    decided = [one.shelf.edit(change).repair(id) for one in meant]
    assert decided[0] is not None
    return decided[0]


def note_review(one: ListedRepair, run: str) -> bool:
    """This Prefect run now asks about the repair. False if another process has said so already."""
    is_new: list[bool] = []

    def note(book: Book) -> Book:
        if (repair := book.repair(one.repair.id)) is None or repair.review_run == run:
            return book
        is_new.append(True)
        return book.plus(repair.but(review_run=run, is_answered=False))

    one.shelf.edit(note)
    return bool(is_new)


def write(ledger: Ledger, *, unproven: bool) -> list[tuple[Path, str]]:
    """Put the proven repairs into their files, and give each file with its diff.

    With `unproven`, also the accepted ones, which are then never held and compared.
    """
    statuses = ("proven", "accepted") if unproven else ("proven",)
    written = []
    for shelf in Shelf.all_in(ledger):
        book = shelf.read()
        if not (repairs := book.having(*statuses)):
            continue
        text = read_text(path := Path(book.path))
        workflow = parse_workflow(text, path)
        keys = set(keys_of(workflow).values())
        if not (repairs := [r for r in repairs if not keys.isdisjoint(r.changes)]):
            continue
        new = rewritten(text, workflow, changes_in(repairs))
        write_text(path, new)
        shelf.edit(lambda book, repairs=repairs: _as_written(book, repairs))
        written.append((path, diff(text, new, path.name)))
    return written


def _as_written(book: Book, repairs: Sequence[Repair]) -> Book:
    for repair in repairs:
        book = book.plus(repair.but(status="written"))
    return book


def page(repairs: Sequence[ListedRepair]) -> str:
    """One HTML file that needs nothing else, with each old and new target marked."""
    from jinja2 import Environment, FileSystemLoader

    folder = FileSystemLoader(Path(__file__).with_name("templates"))
    template = Environment(loader=folder, autoescape=True).get_template("repairs.html")
    return template.render(repairs=[one.to_json() | {"changes": one.changes()} for one in repairs])
