"""What differs between a baseline and a later snapshot, less what other saves explain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from .baseline import Baseline, Keyed, Seen, fill_slots, is_flat, relevant
from .checks import Expectation
from .snapshots import Record, Snapshot
from .verdicts import Other


@dataclass(repr=False)
class Changes:
    new: list[Keyed] = field(default_factory=list)
    altered: list[tuple[Seen, Keyed]] = field(default_factory=list)
    gone: list[tuple[str, Seen]] = field(default_factory=list)
    target: Keyed | None = None
    """The target of an update or a delete as it is now, changed or not."""
    contested: bool = False
    """Another save has taken a new record that would have fitted this one."""


def differences(expectation: Expectation, baseline: Baseline, after: Snapshot) -> Changes:
    changes = Changes()
    present: set[str] = set()
    moved = _moved_away(expectation, baseline) if expectation.kind == "deletes" else None
    for item in relevant(expectation, _less_the_unchanged(baseline, after, present), moved):
        if (key := baseline.mask(item.key)) in present:
            continue
        present.add(key)
        seen = baseline.seen.get(key)
        if seen is None:
            changes.new.append(item)
        elif key == baseline.target and item.in_scope:
            changes.target = item
        elif seen.digest != baseline.mask(item.digest) or seen.in_scope != item.in_scope:
            changes.altered.append((seen, item))
    changes.gone = [
        (key, seen)
        for key, seen in baseline.seen.items()
        if key not in present and key != baseline.target
    ]
    if expectation.kind == "updates" and changes.target is None:
        # With no id, a changed record looks like one that left and one that came.
        nameless = [item for item in changes.new if item.in_scope and item.record.id is None]
        if len(nameless) == 1:
            changes.target = nameless[0]
            changes.new.remove(nameless[0])
    return changes


def _less_the_unchanged(baseline: Baseline, after: Snapshot, present: set[str]) -> Snapshot:
    """Most of a large scope is to the letter as it was, which is far quicker seen than a digest is
    made. The keys of those records go into `present`."""
    rest = []
    for record in after.records:
        seen = baseline.seen.get(key := f"id:{record.id}")
        if seen and seen.in_scope and key != baseline.target and _is_a_copy(record, seen.record):
            present.add(key)
        else:
            rest.append(record)
    return replace(after, records=rest)


def _is_a_copy(record: Record, old: Record | None) -> bool:
    """A reader may keep its records and change them in place, so the two must share nothing."""
    if old is None or old.fields is record.fields:
        return False
    return old == record and is_flat(record.fields)


def _moved_away(expectation: Expectation, baseline: Baseline) -> Callable[[Record], bool]:
    """A test for the target of a delete that has only gone to someone else's scope."""
    whose = {
        name: text for name, text in expectation.where.items() if name not in expectation.fixed
    }
    is_still_theirs = expectation.fitting(whose)
    return lambda record: (
        baseline.mask(f"id:{record.id}") == baseline.target and not is_still_theirs(record.fields)
    )


def without_others(
    expectation: Expectation, changes: Changes, others: Sequence[Other], owned: frozenset[str]
) -> Changes:
    """Take out what another dispatched save explains: it neither confirms nor alarms."""
    if not others:
        return changes
    owners = {key: other for other in others for key in other.owned}
    taken = {item.key for item in changes.new if _owns(owners.get(item.key), expectation, item)}
    for other in others:
        if other.baseline is not None:
            free = [item for item in changes.new if item.key not in taken and item.key not in owned]
            taken |= _accounts_for(other, other.baseline, expectation, free)
    targets = [other.baseline for other in others if other.baseline and other.baseline.target]

    def is_a_target(key: str) -> bool:
        # A sealed baseline's gone records are known by their masks alone.
        return key not in owned and any(b.target in (key, b.mask(key)) for b in targets)

    return Changes(
        new=[item for item in changes.new if item.key not in taken and not is_a_target(item.key)],
        altered=[(seen, item) for seen, item in changes.altered if not is_a_target(item.key)],
        gone=[(key, seen) for key, seen in changes.gone if not is_a_target(key)],
        target=changes.target,
        contested=any(
            item.key in taken
            and expectation.is_wanted(item.record.fields)
            and not _made_later(owners.get(item.key))
            for item in changes.new
        ),
    )


def _made_later(owner: Other | None) -> bool:
    """A save that read its own baseline and then proved its record leaves nothing in doubt."""
    return owner is not None and owner.baseline is not None


def _owns(owner: Other | None, expectation: Expectation, item: Keyed) -> bool:
    if owner is None or not owner.expectation.in_scope(item.record.fields):
        return False
    if owner.baseline is None and item.record.id is None:
        return False  # the key of a record with no id is only a position, and positions recur
    # Databases give a lost record's id out again: a record that is ours to the letter, and not
    # its owner's, is a new one.
    return owner.expectation.is_wanted(item.record.fields) or not expectation.is_wanted(
        item.record.fields
    )


def _accounts_for(
    other: Other, baseline: Baseline, expectation: Expectation, free: list[Keyed]
) -> set[str]:
    """The records, owned by nobody so far, that the other save may have made."""
    theirs = other.expectation
    new_to_it = [
        item
        for item in free
        if theirs.in_scope(item.record.fields)
        and baseline.of(item.key) is None
        and not (other.sibling and expectation.is_wanted(item.record.fields))
    ]
    effects = [theirs.fitting(fields) for fields in theirs.allow_new]
    if other.open:
        effects += theirs.slots
        if theirs.sets and (baseline.target or "").startswith("#"):
            effects.append(theirs.fitting(theirs.sets))
    # Records with our values could be our own stray copies, so those go only to a save that
    # still lacks one, and only as many as it lacks.
    keys = {
        item.key
        for item in new_to_it
        if not (
            expectation.has_our_values(item.record.fields)
            or expectation.is_wanted(item.record.fields)
        )
        and any(fits(item.record.fields) for fits in effects)
    }
    if not other.owned:
        matched = fill_slots(theirs, [item.record for item in new_to_it])
        keys |= {new_to_it[index].key for index in matched.values()}
    return keys
