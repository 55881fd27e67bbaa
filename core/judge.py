"""The one judge: a pure function of a check, two reads, and the ledger's other saves.

Every record that changed is first given the reason why it speaks against the save, if it does.
The verdict is then the first row of this table that fits:

    the read failed or cannot be shown complete           INDETERMINATE  unreadable
    our values are new outside the scope                  REFUTED        wrong_record
    something protected is gone or altered                REFUTED        collateral
    more records with our values than expected            REFUTED        duplicate
    the right change, and another new record in scope     INDETERMINATE  unexplained
    a value is wrong, cut short or missing                REFUTED        wrong_values
    nothing changed in the scope                          REFUTED        absent
    the expected change and nothing else                  CONFIRMED
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from .baseline import Baseline, Keyed, fill_slots, kept, number_text, untouched, usable
from .changes import Changes, differences, without_others
from .checks import Expectation, Fields
from .compare import as_number, same
from .snapshots import Reading, Record, Snapshot, Unreadable, value_of
from .verdicts import (
    STRICT,
    Finding,
    Judgement,
    Leniency,
    Other,
    Reason,
    Verdict,
    worst,
)

__all__ = ["Judgement", "Verdict", "judge", "judge_save", "worst"]

_TABLE: tuple[tuple[Reason, Verdict, str], ...] = (
    ("wrong_record", Verdict.REFUTED, "The save also or instead reached another scope: {count}."),
    ("collateral", Verdict.REFUTED, "Something else is gone or altered: {count}{fields}."),
    ("duplicate", Verdict.REFUTED, "It was entered more than once: {count} too many."),
    (
        "unexplained",
        Verdict.INDETERMINATE,
        "The save is there, beside {count} that it did not ask for.",
    ),
    ("wrong_values", Verdict.REFUTED, "A value is wrong, cut short or missing: {count}{fields}."),
)


def judge_save(
    checks: Sequence[tuple[Expectation, Baseline, Reading]],
    others: Sequence[Sequence[Other]] | None = None,
    *,
    owned: Sequence[frozenset[str]] | None = None,
    leniency: Leniency = STRICT,
) -> list[Judgement]:
    """Judge each check of one save. `others` and `owned` have an item for each check."""
    has_work = not all(_needs_no_change(e, baseline) for e, baseline, _ in checks)
    judgements = []
    for index, (expectation, baseline, reading) in enumerate(checks):
        siblings = [
            Other(e, baseline=b, open=True, sibling=True)
            for at, (e, b, _) in enumerate(checks)
            if at != index and e.source == expectation.source
        ]
        judgement = judge(
            expectation,
            baseline,
            reading,
            [*siblings, *(others[index] if others else ())],
            owned=owned[index] if owned else frozenset(),
            leniency=leniency,
        )
        if judgement.reason == "absent" and has_work and _needs_no_change(expectation, baseline):
            judgement = replace(
                judgement,
                verdict=Verdict.CONFIRMED,
                reason=None,
                message="This part needed no change, and has none.",
                needed_no_change=True,
            )
        judgements.append(judgement)
    return judgements


def _needs_no_change(expectation: Expectation, baseline: Baseline) -> bool:
    """An update whose values held before, or a creation for each of no lines."""
    return not expectation.records if expectation.kind == "creates" else baseline.found == "done"


def judge(
    expectation: Expectation,
    baseline: Baseline,
    reading: Reading,
    others: Sequence[Other] = (),
    *,
    owned: frozenset[str] = frozenset(),
    leniency: Leniency = STRICT,
) -> Judgement:
    """Judge one check. `owned` has the keys of the records that an earlier read found ours."""
    after = usable(expectation, reading)
    if isinstance(after, Unreadable):
        return _unreadable(after.cause)
    if expectation.kind != "creates" and baseline.target is None:
        return _unreadable("the read before did not show exactly one record to change")
    changes = without_others(expectation, differences(expectation, baseline, after), others, owned)
    case = _Case(expectation, baseline, changes, owned, leniency)
    effect = case.effect()
    findings = [*effect.findings, *case.new_records(effect), *case.old_records()]
    findings = [f for f in findings if not case.excused(f, effect, others)]

    def verdict_of(verdict: Verdict, reason: str | None, message: str) -> Judgement:
        values = kept(expectation, next(iter(effect.records.values()), None))
        return Judgement(verdict, reason, message, tuple(findings), effect.records, values)

    for reason, verdict, message in _TABLE:
        if named := [finding for finding in findings if finding.reason == reason]:
            return verdict_of(verdict, reason, _worded(message, named))
    if effect.complete:
        if expectation.kind == "deletes" and not (after.records or after.wide or after.answered):
            return _unreadable("it lists nothing at all, which alone does not prove a delete")
        return verdict_of(Verdict.CONFIRMED, None, "The record shows the change, exactly once.")
    if changes.contested:
        message = "A new record fits, but it may be another save's."
        return verdict_of(Verdict.INDETERMINATE, "unexplained", message)
    if effect.partial:
        count = f"{len(effect.records)} of {len(expectation.records)}"
        return verdict_of(Verdict.REFUTED, "wrong_values", f"Only {count} records are there.")
    if any(expectation.is_wanted(item.record.fields) for item in changes.new):
        message = (
            "A new record has these values, but not the author in `written_by`. Either a "
            "colleague has entered it, or `written_by` is not how the application names us."
        )
        return replace(verdict_of(Verdict.REFUTED, "absent", message), by_another_author=True)
    return verdict_of(Verdict.REFUTED, "absent", _absent(baseline, after))


def _unreadable(cause: str) -> Judgement:
    message = f"The source could not be read: {cause.rstrip('.')}."
    return Judgement(Verdict.INDETERMINATE, "unreadable", message)


def _absent(baseline: Baseline, after: Snapshot) -> str:
    if baseline.had_records or after.records or after.wide:
        return "The record does not show the save."
    return (
        "The record does not show the save. The source has never returned a record for this "
        "query, so check that the query works before saving again."
    )


def _worded(message: str, findings: Sequence[Finding]) -> str:
    names = {name for finding in findings for name in finding.fields}
    if findings[0].reason == "collateral":
        # These names are the record's, not the check's, and the keys of a map may be anyone's data.
        names = {name.partition(".")[0] for name in names}
    return message.format(
        count=f"{len(findings)} record{'s' if len(findings) != 1 else ''}",
        fields=f", in {', '.join(sorted(names)[:8])}" if names else "",
    )


@dataclass
class _Effect:
    """How much of the intended change is there."""

    complete: bool
    records: dict[str, Record] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    partial: bool = False
    missing: Sequence[Fields] = ()


@dataclass
class _Case:
    expectation: Expectation
    baseline: Baseline
    changes: Changes
    owned: frozenset[str]
    leniency: Leniency

    def __post_init__(self) -> None:
        self.by_us = self.expectation.fitting(self.expectation.written_by)

    def is_ours(self, item: Keyed) -> bool:
        return self.by_us(item.record.fields) or (self.leniency.any_author and item.in_scope)

    def is_a_colleagues(self, item: Keyed) -> bool:
        # A record with no author is nobody's: it may be half of ours.
        fields, names = item.record.fields, self.expectation.written_by
        return not self.is_ours(item) and not any(same("", value_of(fields, n)) for n in names)

    def wrong_fields(self, wanted: Fields, record: Record) -> tuple[str, ...]:
        fitting = self.expectation.fitting
        return tuple(n for n, text in wanted.items() if not fitting({n: text})(record.fields))

    def effect(self) -> _Effect:
        if self.expectation.kind == "creates":
            return self._creation()
        return self._update() if self.expectation.kind == "updates" else self._deletion()

    def _creation(self) -> _Effect:
        wanted = self.expectation.records
        ours = [item for item in self.changes.new if item.in_scope and self.is_ours(item)]
        ours.sort(key=lambda item: item.key not in self.owned)
        matched = fill_slots(self.expectation, [item.record for item in ours])
        return _Effect(
            complete=bool(matched) and len(matched) == len(wanted),
            records={ours[at].key: ours[at].record for _, at in sorted(matched.items())},
            partial=bool(matched),
            missing=[fields for slot, fields in enumerate(wanted) if slot not in matched],
        )

    def _deletion(self) -> _Effect:
        target, before = self.changes.target, self.baseline.seen[self.baseline.target or ""]
        if target is None:
            # A record that only moved to another scope is in `altered`, where the source shows it.
            return _Effect(complete=True)
        if self.baseline.mask(target.digest) == before.digest:
            return _Effect(complete=False)
        finding = Finding("wrong_values", target.key, target.digest, before.record, target.record)
        return _Effect(complete=False, findings=[finding])

    def _update(self) -> _Effect:
        expectation, baseline, target = self.expectation, self.baseline, self.changes.target
        key = baseline.target or ""
        before = baseline.seen[key]
        if target is None:
            return _Effect(False, findings=[Finding("collateral", key, None, before.record, None)])

        def finding(reason: Reason, names: Sequence[str]) -> Finding:
            place = target.key, target.digest
            return Finding(reason, *place, before.record, target.record, tuple(sorted(names)))

        now = {n: baseline.mask(text) for n, text in untouched(expectation)(target.record).items()}
        was = baseline.target_fields
        touched = [name for name in {*now, *was} if now.get(name) != was.get(name)]
        wrong = list(self.wrong_fields(expectation.sets, target.record))
        for name, end in baseline.moved_to.items():
            number = as_number(value_of(target.record.fields, name))
            if number is None or baseline.mask(number_text(number)) != end:
                wrong.append(name)
        effect = _Effect(not wrong and baseline.found != "done")
        if not wrong:
            effect.records[target.key] = target.record
        if touched:
            effect.findings.append(finding("collateral", touched))
        if wrong and baseline.mask(target.digest) != before.digest:
            effect.findings.append(finding("wrong_values", wrong))
        return effect

    def new_records(self, effect: _Effect) -> Iterator[Finding]:
        expectation = self.expectation
        allowed = [expectation.fitting(fields) for fields in expectation.allow_new]
        for item in self.changes.new:
            if item.key in effect.records or self.is_a_colleagues(item):
                continue
            fields = item.record.fields
            copy = expectation.has_our_values(fields) or expectation.is_wanted(item.record.fields)
            reason: Reason
            wrong: tuple[str, ...] = ()
            if item.in_scope and copy and self.is_ours(item) and self._is_surplus(item):
                reason = "duplicate"
            elif any(fits(fields) for fits in allowed):
                continue
            elif not item.in_scope:
                if not (copy or (expectation.written_by and self.is_ours(item))):
                    continue
                reason = "wrong_record"
            elif effect.complete:
                reason = "unexplained"
            else:
                reason = "wrong_values"
                misses = (
                    self.wrong_fields(wanted | expectation.written_by, item.record)
                    for wanted in effect.missing
                )
                wrong = min(misses, key=len, default=())
            yield Finding(reason, item.key, item.digest, None, item.record, wrong)

    def _is_surplus(self, item: Keyed) -> bool:
        return self.expectation.kind != "creates" or self.expectation.is_wanted(item.record.fields)

    def old_records(self) -> Iterator[Finding]:
        everything = self.expectation.protect == "all"
        for seen, item in self.changes.altered:
            took_our_values = not seen.had_our_values and self.expectation.has_our_values(
                item.record.fields
            )
            reason: Reason
            if not item.in_scope and took_our_values and not self._colleague_updated(item):
                reason = "wrong_record"
            elif seen.in_scope or item.in_scope or everything:
                reason = "collateral"
            else:
                continue
            yield Finding(reason, item.key, item.digest, seen.record, item.record)
        for key, seen in self.changes.gone:
            if seen.in_scope or everything:
                yield Finding("collateral", key, None, seen.record, None)

    def _colleague_updated(self, item: Keyed) -> bool:
        """`written_by` names who last changed a record only if our own change shows it."""
        target = self.changes.target
        return bool(target and self.is_ours(target) and self.is_a_colleagues(item))

    def excused(self, finding: Finding, effect: _Effect, others: Sequence[Other]) -> bool:
        """Whether a person has taken, or will take, this finding off the save's account."""
        of_our_record = finding.key in self.owned or (
            finding.reason == "wrong_values" and finding.before is not None
        )
        if finding.reason == "duplicate" or (of_our_record and finding.reason != "collateral"):
            return False
        if finding.token in self.leniency.acknowledged:
            return True
        if self.leniency.only is not None and finding.key not in self.leniency.only:
            return True
        if not effect.complete:
            return False
        if finding.reason != "wrong_record":
            return any(_happened_under(other, finding) for other in others)
        # With our values it may be our copy. Without them, only its author speaks against us.
        stray = finding.after
        if stray is None or self.expectation.has_our_values(stray.fields):
            return False
        return any(_answers_for(other, finding.key, stray) for other in others)


def _answers_for(other: Other, key: str, record: Record) -> bool:
    """Whether a save that is still open will have this new record on its own account."""
    if not other.open or other.long_halted or other.baseline is None or other.baseline.of(key):
        return False
    theirs = other.expectation
    return theirs.in_scope(record.fields) or theirs.has_our_values(record.fields)


def _happened_under(other: Other, finding: Finding) -> bool:
    """Whether a later save saw the scope without this change, and is halted over it."""
    if not other.halted_since or other.baseline is None:
        return False
    seen = other.baseline.of(finding.key)
    if finding.before is None:
        return seen is None and bool(
            finding.after and other.expectation.in_scope(finding.after.fields)
        )
    return seen is not None and seen.in_scope and seen.digest != finding.digest
