"""What must hold of every history. It goes by the model's store and the runs' reports alone."""

from collections import Counter

from support.simulation.application import OPENING_BALANCE, SETTLE


def _decided(history, *decisions):
    return [want for decision, want, _ in history.decisions.values() if decision in decisions]


def _last_reports(history):
    return {want: save for run, want, save in history.reports if run == history.last_run}


def takes_one_more_run(history):
    """Two rows of one patient were open together. The later save of one met the other's approved
    save, which the run made only afterwards."""
    last = _last_reports(history)
    begun = {click.want.visit for click in history.app.clicks}
    halted = {want.patient for want, save in last.items() if save.outcome == "HALTED"}
    approved = {want.patient for want in _decided(history, "save-again")} - halted
    return any(
        save.outcome == "NOT_RUN" and want.visit in begun and want.patient in approved
        for want, save in last.items()
    )


def check_progress(history):
    """Without faults a run ends, and each save is done, halted for a cause, or behind a halt."""
    last, closed = _last_reports(history), _decided(history, "give-up", "accept-unverified")
    assert last.keys() == set(history.wants.values()), "lost row: a run did not report it"
    stuck = [want for want, save in last.items() if save.halt or want in closed]
    for want, save in last.items():
        if save.outcome == "NOT_RUN":
            assert any(other.patient == want.patient for other in stuck), (
                f"no progress: {want} waits for nothing"
            )
        elif save.outcome != "VERIFIED" and want not in closed:
            assert save.halt and save.reason, f"no progress: {want} ended {save.outcome}"


def check(history):
    for invariant in (
        _at_most_once,
        _one_worker_in_a_scope,
        _reports_are_true,
        _verified_records_exist,
        _verified_charts_are_right,
        _only_our_copies_are_removed,
        _no_needless_halt,
    ):
        invariant(history)


def _at_most_once(history):
    approvals = Counter(_decided(history, "save-again"))
    for want, count in Counter(click.want for click in history.app.clicks).items():
        assert count <= 1 + approvals[want], f"second write: {want} was sent {count} times"
    for click in history.app.clicks:
        assert click.at - click.meant_at <= 5, "a frozen worker clicked when it woke"
    keys = {(click.want, click.key) for click in history.app.clicks}
    assert len(keys) == len(dict(keys)) == len({key for _, key in keys}), "a save changed its key"


def _one_worker_in_a_scope(history):
    """Another worker's first click comes after this save's second read, or a decision on it."""
    if history.seen.keys() & {"kill", "freeze", "ledger down"}:
        return  # the other worker may have taken the first save over
    clicks = history.app.clicks
    for at, click in enumerate(clicks):
        if any(earlier.want == click.want for earlier in clicks[:at]):
            continue
        closed = [want for _, want, when in history.decisions.values() if when <= click.at]
        for earlier in clicks[:at]:
            if earlier.want.patient == click.want.patient and earlier.worker != click.worker:
                first = next(c for c in clicks if c.want == earlier.want)
                assert click.at - first.at >= SETTLE or earlier.want in closed, (
                    f"two workers have saves open for {click.want.patient}"
                )


def _reports_are_true(history):
    clicked = {(click.worker, click.want) for click in history.app.clicks}
    last = _last_reports(history)
    for run, want, save in history.reports:
        if save.outcome in ("FAILED", "NOT_RUN"):
            assert (run, want) not in clicked, f"{run} sent {want} and reported {save.outcome}"
        if save.outcome == "VERIFIED":
            assert last[want].outcome == "VERIFIED", f"{want} did not stay VERIFIED"


def _stand_ins(history, want):
    """The records that could be this save's. Equal ones are interchangeable, and without
    `written_by`, or after "fixed by hand", no read can tell a colleague's from ours."""
    by_hand = any(other.patient == want.patient for other in _decided(history, "fixed-by-hand"))
    anyones = by_hand or not history.written_by
    return [i for i in history.app.items.values() if i.holds(want) and (i.click or anyones)]


def _equals(wants, want):
    return [
        w for w in wants if (w.patient, w.kind, w.value) == (want.patient, want.kind, want.value)
    ]


def _verified(history):
    return [want for want, save in _last_reports(history).items() if save.outcome == "VERIFIED"]


def _verified_records_exist(history):
    verified = _verified(history)
    for want in verified:
        assert len(_stand_ins(history, want)) >= len(_equals(verified, want)), (
            f"false VERIFIED: {want} has no record of its own"
        )


def _verified_charts_are_right(history):
    """Where every save of a patient is VERIFIED, nothing is doubled, garbled, stray or lost."""
    app, verified = history.app, _verified(history)
    excused = {want.patient for want in _decided(history, "acknowledge")}
    excused |= {want.patient for want in history.wants.values() if want not in verified}
    for want in verified:
        if want.patient in excused:
            continue
        ours = [i for i in app.items.values() if i.click and i.click.want.patient == want.patient]
        assert all(item.holds(item.click.want) for item in ours), (
            f"false VERIFIED: a garbled or stray record is left of {want.patient}"
        )
        assert all(item.fields["patient"] != want.patient for item in app.destroyed.values()), (
            f"false VERIFIED: a record of {want.patient} was destroyed"
        )
        copies = [item for item in ours if item.holds(want) and not _after_both_reads(app, item)]
        assert len(copies) <= len(_equals(verified, want)), f"false VERIFIED: {want} is doubled"
        paid = sum(
            int(w.value) for w in verified if (w.patient, w.kind) == (want.patient, "payment")
        )
        late = any(click.fault == "overdue" for click in app.clicks)
        assert app.balances[want.patient] == OPENING_BALANCE - paid or (
            late and _decided(history, "save-again")
        ), f"false VERIFIED: the balance of {want.patient} is wrong"


def _after_both_reads(app, item):
    """A late request lands when an equal record has stood in for it for longer than `settle`:
    that of a "save again", or an equal row's copy. Only `recheck` can find this."""
    want = item.click.want
    sent = min(click.at for click in app.clicks if click.want == want)
    return item.click.fault in ("late", "overdue") and any(
        other.holds(want) and sent <= other.at <= item.at - SETTLE for other in app.items.values()
    )


def _only_our_copies_are_removed(history):
    for item in history.app.compensated:
        assert item.click, "a colleague's record was removed"
        assert item.holds(item.click.want), "a record that is no copy was removed"


def _no_needless_halt(history):
    """Kills, freezes and a second worker alone halt a save only if it never left."""
    if history.seen.keys() & {"application", "colleague", "unreadable", "browser"}:
        return
    for _, want, save in history.reports:
        if save.halt:
            assert save.reason == "absent", f"needless halt: {want} for {save.reason}"
            assert history.seen.keys() & {"kill", "freeze", "ledger down"}, f"needless halt: {want}"
