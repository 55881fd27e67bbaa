"""If one of these digests changed, every existing ledger would forget what it has entered."""

import pytest
from prefect_readback.core.checks import Check
from prefect_readback.core.intents import Intent, collection_key, scope_key
from prefect_readback.core.templates import Values
from prefect_readback.verifiers import parse_source

TYPES = {"amount": "decimal", "scan": "file"}
LINES = {"lines": (Values({"code": "B"}), Values({"code": "A"}))}


def intent(text, groups=None, names=None, place=("clinic", "triage-note", "save-note")):
    values = Values(text, types=TYPES, groups=groups or {})
    return Intent.of(*place, names or text, values)


@pytest.mark.parametrize(
    ("pinned", "made"),
    [
        ("d184197a562067c2729960d4db508124", intent({"visit": "V-1"})),
        ("f9ee77e4338f1bcc0c246a2f38c7ae99", intent({"visit": "Zoë 001", "day": "2026-03-01"})),
        ("b185cafd734ec59d9f4507db76ec8eba", intent({"amount": "12.50"})),
        (
            "1011363845d05ec3747a4691494e45a4",
            intent({"scan": "/a/b.pdf", "scan.sha256": "ab12"}, names=["scan"]),
        ),
        ("434d69340a3c77c85f40205aeb793978", intent({}, LINES, ["lines"])),
    ],
)
def test_intents_are_pinned(pinned, made):
    assert made.digest[:32] == pinned


def test_fingerprints_collections_and_scopes_are_pinned():
    values = Values({"visit": "V-1", "note": "Dry cough."})
    assert intent({"visit": "V-1"}).fingerprint(["note"], values) == {"note": "72790709c901897c"}
    query = {"kind": "rest", "base_url": "http://127.0.0.1:1", "records_path": "/notes?mrn=${mrn}"}
    collection = collection_key("clinic", parse_source(query, None).collection)
    assert collection == "06233d62152c2daed5bd8d2194098e85"
    scope = Check(where={"mrn": "A01234"}, deletes=True).expect(values)
    assert scope_key(collection, scope) == "f179a2c68879e898225f56e0eefee486"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (intent({"a": "1", "b": "2"}), intent({"b": "2", "a": "1"})),
        (intent({"visit": "Zo\u00eb"}), intent({"visit": " Zoe\u0308 "})),
        (intent({"amount": "12.50"}), intent({"amount": "12.5"})),
        (intent({}, LINES, ["lines"]), intent({}, {"lines": LINES["lines"][::-1]}, ["lines"])),
    ],
)
def test_what_a_resaved_file_changes_is_the_same_intent(one, other):
    assert one.digest == other.digest


def test_everything_else_is_another_intent():
    intents = [
        *(intent({"visit": text}) for text in ("001", "1", "1.0", "v-1", "V-1")),
        intent({"a": "1", "b": "23"}),
        intent({"a": "12", "b": "3"}),
        intent({"a": "3", "b": "12"}),
        *(intent({"visit": "V-1"}, place=place) for place in ("abc", "xbc", "axc", "abx")),
    ]
    assert len({one.digest for one in intents}) == len(intents)
