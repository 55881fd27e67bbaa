"""Reading a dispatched save's sources, and putting the readings before the judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ..core.judge import judge_save
from ..core.profiles import Strength
from ..core.snapshots import Reading
from ..core.verdicts import Judgement, Leniency, Other, Verdict, worst
from ..ledger import ownership
from ..ledger.entries import Entry
from ..ledger.ownership import Claim, Place, StoredCheck
from ..verifiers import Source
from ..verifiers.reading import read_each
from .desk import Desk


@dataclass(frozen=True, repr=False)
class Look:
    """One read of a save's sources, judged."""

    checks: Sequence[StoredCheck]
    sources: Sequence[Source]
    readings: Sequence[Reading]
    judgements: Sequence[Judgement]
    claims: Sequence[Claim]

    @property
    def worst(self) -> Judgement:
        return worst(self.judgements)

    @property
    def confirmed(self) -> bool:
        return self.worst.verdict is Verdict.CONFIRMED

    @property
    def complete(self) -> bool:
        """Every source was read. Otherwise there may be faults beyond those that it names."""
        return all(judgement.reason != "unreadable" for judgement in self.judgements)


class ReadBack:
    """The checks of one dispatched save, with their readers."""

    def __init__(
        self, desk: Desk, entry: Entry, checks: Sequence[StoredCheck] | None = None
    ) -> None:
        self.desk = desk
        stored = ownership.checks_of(desk.worker.ledger, entry.id) if checks is None else checks
        self.parts = {
            position: (check, desk.sources.reader_for(entry, check))
            for position, check in enumerate(stored)
        }
        inputs = entry.inputs or {"text": {}}
        self.values = {**inputs["text"], **(entry.kept or {}), "idempotency_key": entry.key or ""}
        self.since = datetime.fromisoformat(entry.origin["since"])

    @property
    def sources(self) -> list[Source]:
        return [reader.source for _, reader in self.parts.values()]

    @property
    def timeout(self) -> float:
        return max((source.timeout for source in self.sources), default=0)

    @property
    def settle(self) -> float:
        return max((source.settle for source in self.sources), default=0)

    @property
    def outlasts_the_screen(self) -> bool:
        return any(source.strength > Strength.SAME_SCREEN for source in self.sources)

    def leave_the_screen(self) -> bool:
        """Drop the checks on the same screen, which can be read only right after the click.
        True if there were any."""
        count = len(self.parts)
        self.parts = {
            position: (check, reader)
            for position, (check, reader) in self.parts.items()
            if reader.source.strength > Strength.SAME_SCREEN
        }
        return len(self.parts) < count

    async def look(self, entry: Entry, leniency: Leniency, *, since: float | None = None) -> Look:
        """Read and judge. The saves that were open after `since` are taken into account."""
        readers = [reader for _, reader in self.parts.values()]
        readings = await read_each(readers, self.values, self.since)
        # The ledger is asked after the source, so it knows every save whose record was read.
        checks = [check for check, _ in self.parts.values()]
        neighbours = self.desk.worker.neighbours
        since = (entry.baseline_at or 0) if since is None else since
        others = [neighbours.active(entry, check.collection, since) for check in checks]
        mine = ownership.owned_by(self.desk.worker.ledger, entry.id)
        asked = [set(mine.get(position, ())) for position in self.parts]
        while True:
            judgements = judge_save(
                [(c.expectation, c.baseline, r) for c, r in zip(checks, readings, strict=True)],
                [list(known.values()) for known in others],
                owned=[mine.get(position, frozenset()) for position in self.parts],
                leniency=leniency,
            )
            each = zip(checks, judgements, others, asked, strict=True)
            if not any([self._meet_owners(entry, *of_check) for of_check in each]):  # noqa: C419
                break
        claims = [
            Claim(check.collection, position, list(judgement.records), known)
            for position, check, judgement, known in zip(
                self.parts, checks, judgements, others, strict=True
            )
            if check.expectation.kind == "creates" and judgement.reason != "unreadable"
        ]
        return Look(checks, self.sources, readings, judgements, claims)

    def _meet_owners(
        self,
        entry: Entry,
        check: StoredCheck,
        judgement: Judgement,
        known: dict[Place, Other],
        asked: set[str],
    ) -> bool:
        """Add the older saves that own a record which the judge used. True if there were any."""
        used = {finding.key for finding in judgement.findings if finding.before is None}
        if check.expectation.kind == "creates":
            used |= judgement.records.keys()
        owners = self.desk.worker.neighbours.owners(entry, check.collection, used - asked)
        asked |= used
        added = False
        for place, owner in owners.items():
            was = known.get(place)
            if was is None or was.baseline is None:
                known[place] = Other(owner.expectation, owner.owned | (was or owner).owned)
                added = True
        return added
