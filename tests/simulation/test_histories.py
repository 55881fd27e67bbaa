"""The real runner, judge and ledger against a model application, over seeded histories."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from prefect_readback.core.states import Event
from prefect_readback.ledger.worker import Worker
from prefect_readback.tasks import compensate, save
from prefect_readback.tasks.reading import ReadBack
from support.simulation.history import simulator

TROUBLES = {"kill", "freeze", "application", "colleague", "second worker", "ledger down"}
HALTS = {"absent", "duplicate", "wrong_values", "wrong_record", "unexplained", "unreadable"}
DECISIONS = {"read-again", "fixed-by-hand", "acknowledge", "save-again"}
RARE = {"collateral", "give-up", "accept-unverified", "removal"}


def play(seeds):
    seen = Counter()
    with simulator() as history_of:
        for seed in seeds:
            seen += history_of(seed).seen
    return seen


def test_a_few_hundred_histories_keep_every_invariant():
    assert play(range(250)).keys() >= TROUBLES | HALTS | DECISIONS


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 10_000, 1000))
def test_ten_thousand_histories_keep_every_invariant(first):
    assert play(range(first, first + 1000)).keys() >= TROUBLES | HALTS | DECISIONS | RARE


def test_a_seed_always_gives_the_same_history():
    with simulator() as history_of:
        assert all(history_of(seed).story == history_of(seed).story for seed in range(8))


def test_it_fails_if_the_commit_comes_after_the_click(monkeypatch):
    move, after_click = Worker.move, save.after_click

    def move_later(worker, entry, event, *notes, **columns):
        commit = partial(move, worker, entry, event, *notes, **columns)
        if event is not Event.DISPATCH:
            return commit()
        worker.commit = commit
        return replace(entry, origin=columns.get("origin", entry.origin))

    async def commit_now(verification, *arguments):
        verification.entry = verification.desk.worker.commit()
        await after_click(verification, *arguments)

    monkeypatch.setattr(Worker, "move", move_later)
    monkeypatch.setattr(save, "after_click", commit_now)
    with pytest.raises(AssertionError, match="second write"):
        play(range(1000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "name", "broken", "complaint"),
    [
        (ReadBack, "settle", 0, "false VERIFIED"),
        (Worker, "hold", lambda _, entry, *a, **k: entry, "two workers|needless halt|false VER"),
        (compensate, "_provably_ours", lambda *_: True, "a colleague's record was removed"),
        (save, "SEND_WITHIN", 1e6, "a frozen worker clicked"),
    ],
    ids=["no settle", "no holds", "removes any copy", "no deadline"],
)
def test_it_fails_without_each_other_guard(monkeypatch, owner, name, broken, complaint):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match=complaint):
        play(range(5000))
