import pytest
from prefect_readback.core.identity import display, is_exactly, nearest, same_address, shows


@pytest.mark.parametrize(
    ("values", "blocks"),
    [
        (["Belford, Phil"], ["x", " Belford,\u00a0 Phil "]),
        *((["Belford, Phil"], [f"a {s} Belford, Phil {s} b"]) for s in "|—–·•:;()[]-"),
        (["Belford, Phil", "P1"], ["Belford, Phil P1"]),
        (["Belford, Phil", "P1"], ["MRN P1, Belford, Phil"]),
        (["Belford, Phil", "P1"], ["P1Belford, Phil"]),
        (["Phil", "Belford"], ["Belford, Phil"]),
        (["P1"], ["MRN P1 active"]),
        (["P1"], ["P10 #P1, P2"]),
        (["P1", "P1"], ["P1"]),
        (["Zoë"], ["Zoe\u0308"]),
        (["Lee", "Lee"], ["Lee", "Lee"]),
    ],
)
def test_values_that_stand_whole(values, blocks):
    assert shows(values, blocks)


@pytest.mark.parametrize(
    ("values", "blocks"),
    [
        (["Belford, Phil"], ["Belford, Philip", "Belford, Phil Jr", "Hale-Belford, Phil"]),
        (["Belford, Phil"], ["Belford, Phil, Jr", "Belford, Phil -Ann", "belford, phil"]),
        (["Belford, Phil"], ["Belford,", "Phil"]),
        (["P1"], ["P10", "P1-A", "P1.2", "XP1", "P1/2", "P1\u200b0", "Р1", "P１"]),
        (["234.00"], ["1,234.00"]),
        (["12", "34"], ["1234"]),
        (["Lee", "Lee"], ["Lee", "Ann"]),
        (["Ann", "Lee"], ["Mary Ann Lee"]),
        (["Ann", "Lee"], ["Ann Leeds", "Lee"]),
        (["P1", " "], ["P1"]),
        ([], ["P1"]),
    ],
)
def test_values_that_do_not(values, blocks):
    assert not shows(values, blocks)


def test_declared_rules_loosen_only_what_they_name():
    assert shows(["Belford, Phil"], ["BELFORD, PHIL (A1)"], ["ignore_case"])
    assert not shows(["Belford, Phil"], ["BELFORD, PHIL JR"], ["ignore_case"])
    assert shows(["2025550101"], ["Phone: (202) 555-0101"], ["digits"])
    assert not shows(["A123"], ["B123"], ["digits"])
    assert not shows(["5550101"], ["202 555 0101"], ["digits"])


def test_is_takes_all_of_the_text():
    assert is_exactly("Phil MRN A1", ["Phil", "MRN  A1"])
    assert not is_exactly("A1", ["MRN A1"])
    assert not is_exactly("", [])


def test_addresses():
    assert same_address("http://h/p/A%201/*", "http://h:80/p/A 1/new/?tab=2#top")
    assert same_address("http://h/#/p/A1", "http://h/#/p/A1?tab=2")
    for wrong in ("http://h/p/A10?id=1", "http://g/p/A1?id=1", "http://h/p/A1?id=1&id=2"):
        assert not same_address("http://h/p/A1?id=1", wrong)


def test_a_person_is_shown_the_nearest_rows_and_what_cannot_be_seen():
    rows = [["B7", "Okafor"], ["A10", "Philip"]]
    assert nearest(["A1", "Phil"], rows, 1) == ["A10 | Philip"]
    assert display(["A1\u200b"]) == "A1<U+200B>"
