import base64
import json
import subprocess
import sys
import uuid
from importlib.metadata import entry_points

import pytest
from prefect.blocks.core import Block
from prefect.blocks.system import Secret
from prefect_readback import blocks
from prefect_readback.blocks.sources import resolve_deployment
from prefect_readback.core.errors import Refused
from prefect_readback.verifiers import KINDS, ReadContext
from prefect_readback.workflow.deployment import load_deployment
from pydantic import ValidationError
from support.sources import INPUTS, aread, ids, read, workflow_text
from support.stub import Stub

URL = "http://127.0.0.1:1"
SECRET = "hunter2"
OAUTH = {"token_url": URL, "client_id": "us"}
LISTING = {"row_selector": "tr", "fields": {"note": "td"}}
SOURCES = [
    blocks.RestSource(base_url=URL, **OAUTH, client_secret=SECRET, options={"page_param": "p"}),
    blocks.GraphQlSource(
        base_url=URL, token=SECRET, graphql_query="{ a }", graphql_records_path="a"
    ),
    blocks.FhirSource(base_url=URL, resource_type="Patient", **OAUTH, private_key=SECRET),
    blocks.SqlSource(url=f"postgresql://us:{SECRET}@127.0.0.1:1/db", sql_query="SELECT :mrn"),
    blocks.FileSource(root="/drop", newest=True),
    blocks.DocumentSource(root="/drop", extract={"text": "(?P<a>.)"}),
    blocks.DocumentHashSource(root="/drop", pattern="${mrn}/*", wide={"pattern": "*/*"}),
    blocks.EmailSource(root="/drop"),
    blocks.UiReadbackSource(
        **LISTING,
        record_url="/${mrn}",
        ready_selector="table",
        sign_in=[{"fill": {"label": "Password", "secret": "password"}}],
        secrets={"password": SECRET},
        settle=1,
        options={"total_selector": "p", "max_pages": 3},
    ),
    blocks.OnScreenSource(**LISTING),
]
EVERY = [
    *SOURCES,
    blocks.Application(name="clinic", url=URL, secrets={"password": SECRET}),
    blocks.Ledger(url=f"postgresql://us:{SECRET}@127.0.0.1:1/ledger"),
]


def each(instances):
    return pytest.mark.parametrize("block", instances, ids=lambda block: type(block).__name__)


def test_every_kind_has_a_block_that_prefect_finds():
    assert sorted(block.to_source().kind for block in SOURCES) == sorted(KINDS)
    assert entry_points(group="prefect.collections")["prefect_readback"].load() is blocks
    for block in EVERY:
        assert Block.get_block_class_from_key(block.get_block_type_slug()) is type(block)


@each(EVERY)
def test_a_block_explains_itself_and_hides_its_secrets(block):
    assert block.get_description()
    assert f'{type(block).__name__}.load("BLOCK_NAME")' in block.get_code_example()
    assert all(field.description for field in type(block).model_fields.values())
    assert SECRET not in repr(block) + block.model_dump_json()


@each(SOURCES)
def test_a_blocks_source_holds_no_secret_in_sight(block):
    source = block.to_source()
    assert SECRET not in repr(source) + json.dumps(source.definition())
    assert not source.secret_blocks()


@pytest.mark.parametrize(
    ("fields", "header", "value"),
    [
        ({"token": SECRET}, "Authorization", f"Bearer {SECRET}"),
        ({"token": SECRET, "header": "X-Key"}, "X-Key", SECRET),
        (
            {"username": "us", "password": "pw"},
            "Authorization",
            f"Basic {base64.b64encode(b'us:pw').decode()}",
        ),
    ],
)
def test_a_blocks_secret_reaches_the_server(fields, header, value):
    with Stub([]) as stub:
        read(blocks.RestSource(base_url=stub.url, **fields).to_source())
    assert stub.asked[0].headers[header] == value


def test_misspelt_and_wrong_settings_are_refused():
    with pytest.raises(ValidationError, match="no field `record_key`"):
        blocks.RestSource(base_url=URL, record_key="notes")
    with pytest.raises(Refused, match="page_parm"):
        blocks.RestSource(base_url=URL, options={"page_parm": "p"}).to_source()


@pytest.fixture
def name(prefect_server):
    return f"test-{uuid.uuid4().hex[:12]}"


def deployment(folder, **keys):
    (folder / "deployment.yaml").write_text(json.dumps(keys))
    return load_deployment(folder / "deployment.yaml")


async def test_a_deployment_of_blocks_comes_back_from_prefect(name, tmp_path):
    for block in EVERY:
        await block.model_copy().asave(name)
    sources = {b.KIND: {"block": f"{b.get_block_type_slug()}/{name}"} for b in SOURCES}
    app = {"block": f"readback-application/{name}", "sessions": 2}
    written = deployment(
        tmp_path, app=app, sources=sources, ledger={"block": f"readback-ledger/{name}"}
    )
    assert written.ledger_url is None
    resolved = await resolve_deployment(written)
    for block in SOURCES:
        assert resolved.sources[block.KIND].definition() == block.to_source().definition()
    assert (resolved.app.name, resolved.app.sessions, resolved.app.block) == ("clinic", 2, None)
    assert resolved.app.secrets["password"].value.get_secret_value() == SECRET
    assert resolved.ledger_url == EVERY[-1].url.get_secret_value()

    with pytest.raises(Refused, match="is not a source"):
        await resolve_deployment(deployment(tmp_path, effects={"block": app["block"]}))
    with pytest.raises(Refused, match="no such block"):
        await resolve_deployment(deployment(tmp_path, app={"block": app["block"] + "x"}))


async def test_a_secret_block_signs_a_read(name):
    await Secret(value=SECRET).asave(name)
    with Stub([{"id": 1}]) as stub:
        source = {"kind": "rest", "base_url": stub.url, "auth": {"bearer_block": name}}
        assert ids(await aread(source, ReadContext(blocks.secret_block))) == ["1"]
    assert stub.asked[0].headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.slow
def test_verify_run_reads_a_source_that_is_a_block(name, tmp_path):
    (tmp_path / "workflow.yaml").write_text(workflow_text())
    deployment(tmp_path, effects={"block": f"readback-rest-source/{name}"})
    given = [part for pair in INPUTS.items() for part in ("--input", "=".join(pair))]
    files = ["workflow.yaml", "--deployment", "deployment.yaml", "--baseline", "b.json", "--json"]
    with Stub([]) as stub:
        blocks.RestSource(base_url=stub.url, token=SECRET).save(name)
        command = [sys.executable, "-m", "prefect_readback.cli", "verify-run", "begin"]
        out = subprocess.check_output([*command, *files, *given], cwd=tmp_path)
    assert json.loads(out)["action"] == "go"
    assert stub.asked[0].headers["Authorization"] == f"Bearer {SECRET}"
