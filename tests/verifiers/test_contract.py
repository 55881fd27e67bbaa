"""What every kind of source that reads the record itself must get right."""

import gzip
import itertools
import json
import logging

import pytest
from prefect_readback.api.verify_run import NoBaseline
from support.memory import traced_memory
from support.sources import DELETES, HOSTILE, said, verdict, verify_run
from support.stub import Reply
from support.systems import LOCAL, SERVED, Served, earlier_notes, note

OURS, THEIRS = earlier_notes()


@pytest.fixture
def system(request, tmp_path, monkeypatch):
    monkeypatch.setenv("READ_TOKEN", Served.token)
    made = request.param(tmp_path)
    made.hold(earlier_notes())
    yield made
    made.close()


def over(systems):
    return pytest.mark.parametrize("system", systems, indirect=True)


def after(system, change, **settings):
    run = verify_run(system.settings | settings, system.check, system.inputs())
    run.begin()
    system.hold([OURS, THEIRS, note(3)])
    change()
    return run.check()


TABLE = {
    "the right note": ([OURS, THEIRS, note(3)], "CONFIRMED"),
    "others work meanwhile": ([OURS, note(3), note(4, "P3", note="Rash.")], "CONFIRMED"),
    "on another patient": ([OURS, THEIRS, note(3, "P2")], "REFUTED wrong_record"),
    "on both patients": ([OURS, THEIRS, note(3), note(4, "P2")], "REFUTED wrong_record"),
    "over another patient's": ([OURS, note(2, "P2")], "REFUTED wrong_record"),
    "a neighbour is gone": ([THEIRS, note(3)], "REFUTED collateral"),
    "a neighbour is altered": ([OURS | {"note": "?"}, THEIRS, note(3)], "REFUTED collateral"),
    "twice": ([OURS, note(3), THEIRS, note(5, "P3", note="Rash."), note(4)], "REFUTED duplicate"),
    "and another": ([OURS, THEIRS, note(3), note(4, note="Fever.")], "INDETERMINATE unexplained"),
    "cut short": ([OURS, THEIRS, note(3, note="Dry")], "REFUTED wrong_values"),
    "nothing": ([OURS, THEIRS], "REFUTED absent"),
}


@over(SERVED + LOCAL)
@pytest.mark.parametrize("case", TABLE)
def test_each_row_of_the_judges_table(system, case):
    notes, expected = TABLE[case]
    change = lambda: system.hold(notes)  # noqa: E731
    assert verdict(system.settings, change, system.check, system.inputs()) == expected


@over(SERVED + LOCAL)
def test_records_without_the_where_field_are_not_read_as_none(system):
    check = {**system.check, "where": {"patient": "$mrn"}}
    with pytest.raises(NoBaseline, match="none has the `where` field patient"):
        verify_run(system.settings, check, system.inputs()).begin()


@over(SERVED + LOCAL)
@pytest.mark.parametrize(
    ("notes", "expected"), [([THEIRS], "CONFIRMED"), ([OURS, THEIRS], "REFUTED absent")]
)
def test_a_delete(system, notes, expected):
    check = DELETES | {"where": system.check["where"]}
    assert verdict(system.settings, lambda: system.hold(notes), check) == expected


@over(SERVED + LOCAL)
def test_hostile_text_is_compared_as_text(system):
    change = lambda: system.hold([OURS, THEIRS, note(3, note=HOSTILE)])  # noqa: E731
    inputs = system.inputs(note=HOSTILE)
    assert verdict(system.settings, change, system.check, inputs) == "CONFIRMED"


@over(SERVED + LOCAL)
def test_a_system_that_is_gone(system):
    result = after(system, system.vanish)
    assert said(result) == "INDETERMINATE unreadable"
    assert "cannot be reached" in result.message or "is not there" in result.message


@over(SERVED + LOCAL)
@pytest.mark.parametrize("limit", ["max_records", "max_bytes"])
def test_an_answer_above_the_limits(system, limit):
    if limit == "max_bytes" and system.settings["kind"] == "document-hash":
        limit = "max_records"  # Files are hashed as a stream, so their size needs no limit.
    many = [note(number, "P3", note="x" * 3000) for number in range(10, 400)]
    settings = {limit: 10 if limit == "max_records" else 8000}
    result = after(system, lambda: system.hold([OURS, THEIRS, note(3), *many]), **settings)
    assert said(result) == "INDETERMINATE unreadable"
    assert limit in result.message


@over(LOCAL)
def test_damaged_or_half_written_storage(system):
    result = after(system, system.damage)
    assert said(result) == "INDETERMINATE unreadable"
    assert "failed with" not in result.message


@over(SERVED)
def test_refused_credentials_are_named_and_never_shown(system, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    result = after(system, lambda: monkeypatch.setenv("READ_TOKEN", "expired-t0ken"))
    assert said(result) == "INDETERMINATE unreadable"
    assert "refuses the credentials" in result.message
    assert not any(text in result.message + caplog.text for text in ("t0ken", Served.token))


def cut_short(system, asked):
    reply = system.answer(asked)
    whole = json.dumps(getattr(reply, "body", reply)).encode()
    return Reply(iter([whole[:-9]]), headers={"Content-Length": str(len(whole))})


def drip(system, asked):
    def spaces():
        while not system.stub.closing.wait(0.02):
            yield b" "

    return Reply(spaces())


def new_pages_for_ever(system, asked):
    start = system.start(asked)
    return system.page(asked, [note(1000 + start, "P3", note="x")], start + 1)


def one_page_for_ever(system, asked):
    return system.page(asked, [OURS, THEIRS, note(3)], 2)


def a_later_page_fails(system, asked):
    return Reply(status=500) if system.start(asked) else system.answer(asked)


BROKEN = {
    "sign-in page": (lambda *_: "<!doctype html><title>Sign in</title>", "HTML"),
    "redirect": (lambda *_: Reply(status=302, headers={"Location": "/login"}), "redirects"),
    "forbidden": (lambda *_: Reply([], 403), "403"),
    "not found": (lambda *_: Reply([], 404), "404"),
    "no body": (lambda *_: b"", "not JSON"),
    "not JSON": (lambda *_: b'{"notes": [{"id"', "not JSON"),
    "nested without end": (lambda *_: b"[" * 100_000, "not JSON"),
    "another shape": (lambda *_: {"hello": "world"}, "the answer"),
    "from a cache": (lambda *_: Reply([], headers={"Age": "3600"}), "cache"),
    "cut short": (cut_short, "closed the connection"),
    "a later page fails": (a_later_page_fails, "500"),
    "one page for ever": (one_page_for_ever, "never end"),
    "new pages for ever": (new_pages_for_ever, "max_pages"),
    "busy for an hour": (lambda *_: Reply(status=429, headers={"Retry-After": "3600"}), "busy"),
}


@over(SERVED)
@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_answer_has_its_cause(system, case):
    answer, words = BROKEN[case]
    spoil = lambda: setattr(system.stub, "answer", lambda asked: answer(system, asked))  # noqa: E731
    result = after(system, spoil, max_pages=10)
    assert said(result) == "INDETERMINATE unreadable"
    assert words in result.message


@over(SERVED)
def test_an_answer_that_never_ends_runs_out_of_time(system):
    system.stub.answer = lambda asked: drip(system, asked)
    with pytest.raises(NoBaseline, match="read_timeout"):
        verify_run(system.settings | {"read_timeout": 0.2}).begin()


@over(SERVED)
@pytest.mark.parametrize("packing", [None, "gzip", "gzip, gzip"])
def test_an_endless_body_is_dropped_within_bounded_memory(system, packing):
    block = b" " * 2**20
    body = itertools.repeat(block) if packing is None else gzip.compress(block * 30, 1)
    system.stub.answer = Reply(body, headers={"Content-Encoding": packing} if packing else {})
    run = verify_run(system.settings | {"max_bytes": 2**20, "read_timeout": 120})
    with traced_memory() as memory, pytest.raises(NoBaseline, match=r"max_bytes|compressed"):
        run.begin()
    assert memory.peak < (100 if packing else 20) * 2**20
