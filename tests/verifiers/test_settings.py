"""What a source says of itself, and what it refuses to be."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest
from prefect_readback import verifiers
from prefect_readback.core.clock import Clock
from prefect_readback.verifiers import KINDS, parse_source
from prefect_readback.verifiers.polling import poll
from prefect_readback.workflow.deployment import load_deployment
from pydantic import ValidationError
from support.sources import cause, ids, read

EXAMPLES = Path(__file__).parents[2] / "examples" / "sources"
REST = {"kind": "rest", "base_url": "http://127.0.0.1:1", "records_path": "/notes?p=${mrn}"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "rset"}, "did you mean `rest`"),
        ({"kind": None}, "needs a `kind`"),
        ({"base_url": "clinic.example"}, "http://"),
        ({"base_url": "http://me:hunter2@127.0.0.1"}, "must not hold credentials"),
        ({"auth": {"bearer_env": "hunter2-x.y"}}, "name of an environment variable"),
        ({"auth": {"bearer_env": "A", "basic_env": "B"}}, "exactly one"),
        ({"auth": {"header": "X-Key"}}, "value_env"),
        ({"headers": {"X-Api-Key": "hunter2"}}, "under `auth`"),
        ({"records_path": "/loans/{loan}"}, "path_params"),
        ({"wide": {"record_path": "/all"}}, "`record_path` is unknown"),
        ({"wide": {"base_url": "http://127.0.0.1:2"}}, "`base_url` is unknown"),
        ({"wide": {"page_size": "many"}}, "wide.page_size"),
        ({"timezone": "Berlin"}, "no time zone"),
        ({"settle": "-1"}, "settle"),
        ({"timeout": "inf"}, "timeout"),
        ({"absent_status": [401]}, "only 204, 404 and 410"),
        ({"field_paths": {"a": "$.b[?"}}, "JSONPath"),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(settings, words):
    with pytest.raises(ValidationError) as raised:
        parse_source(REST | settings)
    assert words in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_scoped_source_without_wide_has_a_blind_spot():
    wide = parse_source(REST | {"wide": {"records_path": "/notes?ward=${ward}&since=${since}"}})
    assert wide.names() == {"mrn", "ward"}
    assert not wide.blind_spots()
    assert not parse_source(REST | {"records_path": "/notes"}).blind_spots()
    assert "`wide`" in parse_source(REST).blind_spots()[0]


def test_the_same_records_are_known_under_another_host_and_filter():
    moved = {"base_url": "https://127.0.0.1:2/", "auth": {"bearer_env": "A"}, "timeout": 5}
    assert parse_source(REST | moved).meaning() == parse_source(REST).meaning()
    filtered = parse_source(REST | moved | {"records_path": "notes?q=${id}"})
    assert filtered.meaning() != parse_source(REST).meaning()
    assert filtered.collection == parse_source(REST).collection == "rest:notes"


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_an_example_that_comes_back_from_its_definition(kind):
    source = load_deployment(EXAMPLES / f"{kind}.yaml").sources["effects"]
    again = parse_source(source.definition())
    assert source.kind == kind
    assert (again.definition(), again.names()) == (source.definition(), source.names())


def test_parsing_imports_no_library_that_only_reading_needs():
    code = f"""
import sys, pathlib
from prefect_readback.workflow.deployment import load_deployment
from prefect_readback.api import verify_run
for kind in {list(KINDS)}:
    load_deployment(pathlib.Path({str(EXAMPLES)!r}, kind + ".yaml")).sources["effects"].lens
print(sorted({{"httpx", "sqlalchemy", "playwright", "fhir", "prefect"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_an_installed_package_can_add_a_kind(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    point = importlib.metadata.EntryPoint("ini", "own_kind:Ini", verifiers.ENTRY_POINTS)
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [point])
    settings = {"kind": "ini", "path": tmp_path / "notes.ini"}
    assert "notes.ini" in cause(read(settings))
    settings["path"].write_text("[7]\npatient_id = P1\n")
    assert ids(read(settings)) == ["7"]


@pytest.mark.parametrize(
    ("takes", "arrives", "expected"), [(0, 0.5, True), (4, 9.9, True), (0, 11, False)]
)
async def test_polling_sees_whatever_arrives_within_the_timeout(takes, arrives, expected):
    now = 0.0

    async def sleep(seconds):
        nonlocal now
        now += seconds

    async def attempt():
        seen = now >= arrives
        await sleep(takes)
        return seen

    assert await poll(attempt, bool, 10, Clock(lambda: now, sleep)) is expected
    assert now <= max(arrives, 0) + 1 + 2 * takes
