"""Whatever a source sends, it is read whole or is unreadable, with a cause that says why.

`tests/fuzz_readers.py` does more of the same, under a cap on memory and time.
"""

import json
import os
import random

import pytest
from prefect_readback.core.compare import same
from prefect_readback.core.markup import html_text
from prefect_readback.core.snapshots import Unreadable
from prefect_readback.verifiers.records import parse_json
from support.damage import damaged
from support.damaged_sources import (
    KINDS,
    MAIL,
    NOTES,
    read_and_judged,
    with_each_part_replaced,
)
from support.sources import cause, fields, ids, read


@pytest.fixture
def given(stub, tmp_path):
    return lambda kind, text: read_and_judged(KINDS[kind], text.encode(), stub, tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_seeded_damage(given, kind):
    assert fields(given(kind, KINDS[kind].sample))
    for seed in range(20):
        given(kind, damaged(KINDS[kind].sample, random.Random(seed), largest=5000))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["rest", "graphql", "fhir"])
def test_each_part_of_an_answer_may_have_any_type(given, kind):
    answers = with_each_part_replaced(json.loads(KINDS[kind].sample))
    assert {type(given(kind, json.dumps(answer))) is Unreadable for answer in answers} == {0, 1}


@pytest.mark.parametrize("kind", ["rest", "fhir", "report", "document", "xml", "pdf", "mail"])
def test_what_is_cut_short_is_unreadable(given, kind):
    sample = KINDS[kind].sample
    # A message that ends before its Content-Type has no end to miss.
    start = sample.find("--part") if kind == "mail" else 0
    for length in (*random.Random(1).sample(range(start, len(sample)), 15), len(sample) - 1):
        assert cause(given(kind, sample[:length]))


@pytest.mark.parametrize(
    "link",
    [
        '</more> rel="next"',
        "</more>;; rel=next",
        '</more>; title="a"b; rel=next',
        '</notes>; rel="first" </more>; rel="next"',
        '</notes>; title="<a>, rel=next"; rel=first, </more>; REL="last Next"',
    ],
)
def test_a_carelessly_written_link_is_followed(given, stub, link):
    assert ids(given("link", link)) == ["1", "2", "3"]
    assert stub.asked[-1].path == "/more"


@pytest.mark.parametrize("link", ['/more?page=2; rel="next"', '</notes>; rel=first, rel="next"'])
def test_a_next_link_with_no_address_is_not_the_end(given, link):
    assert "`Link` header" in cause(given("link", link))


def test_a_count_may_be_written_as_a_float_and_a_sum_is_no_count(given):
    answer = {"records": NOTES, "totalCount": 30.0}
    assert "counts 30 records and gave 2" in cause(given("rest", json.dumps(answer)))
    assert ids(given("rest", json.dumps({"records": NOTES, "total": 30.0}))) == ["1", "2"]


@pytest.mark.parametrize(
    ("sent", "held"), [("a\ud83d", "a\ufffd"), ("😀\ude00", "😀\ufffd"), ("\\ud83d", "\\ud83d")]
)
def test_half_an_emoji_becomes_a_lost_character(given, sent, held):
    (note,) = fields(given("rest", json.dumps({"records": [NOTES[0] | {"note": sent}]})))
    assert note["note"] == held


def test_halves_in_utf8_are_joined():
    assert parse_json('"\ud83d\ude00 \ud83d"'.encode(errors="surrogatepass")) == "😀 \ufffd"


def test_a_file_whose_name_is_not_utf8_has_an_id_that_can_be_stored(tmp_path):
    (tmp_path / os.fsdecode(b"M\xfcller.pdf")).write_text("x")
    assert ids(read({"kind": "document-hash", "root": tmp_path, "quiet": 0})) == [r"M\xfcller.pdf"]


def test_xml_whose_nesting_multiplies_its_text_is_refused(given):
    assert "`max_bytes`" in cause(given("xml", "<a>x" * 200 + "y" * 400_000 + "</a>" * 200))


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("<1@example.org>", "<>"),
        ("Desk <desk@example.org>", '"'),
        ("Desk", "=?utf-8?q?a=0Ab?="),
        ("2026", "9" * 30),
        ('"utf-8"', "undefined"),
        ("filename*=utf-8''a%20b.pdf", "filename*"),
        ("<p>", "<![x]>"),
        ("ward:", "a@example.org, " * 500),
    ],
    ids=lambda text: text[:20],
)
def test_one_odd_header_leaves_the_message_readable(given, usual, odd):
    (message,) = fields(given("mail", MAIL.replace(usual, odd)))
    assert message["to"][0] == "phil@example.org"
    assert (message["subject"], message["text"].strip()) == ("Receipt P1", "P1 & Belfordé")
    assert [file["size"] for file in message["attachments"]] == [9]


def test_a_header_without_end_names_its_file(given):
    said = cause(given("mail", MAIL.replace("Desk", "." * 70_000)))
    assert "the file of 70," in said and "a header of more than" in said


def test_markup_that_python_does_not_know_is_compared_like_a_comment():
    assert html_text("a<![CDATA[b]]>c") == "ac"
    assert same("Dry cough.", "<p>Dry <![x]>cough.</p>", ["html_text"])
