import pytest
from prefect_readback.workflow.admission import admit
from prefect_readback.workflow.deployment import load_deployment
from prefect_readback.workflow.load import load_workflow
from support.files import NOTE, UNCHECKED, WHERE, edited, refusal, written

NO_SOURCE = WHERE[: WHERE.index("effects")]
SAME_SCREEN = (
    NO_SOURCE + "effects: {kind: onscreen, row_selector: tr, fields: {note: {selector: td}}}\n"
)
OTHER_SESSION = NO_SOURCE + (
    "effects:\n  kind: ui_readback\n  ui_readback: {record_url: 'http://127.0.0.1:1/', "
    "ready_selector: table, row_selector: tr, fields: {note: {selector: td}}}\n"
)
NO_IDENTITY = edited(
    NOTE, '      identity:\n        - {css: "#banner", shows: [$mrn, $patient]}\n', ""
)


@pytest.fixture
def load(tmp_path):
    return lambda text, **flags: load_deployment(written(tmp_path, "d.yaml", text), **flags)


def test_relative_paths_start_at_the_file(load, tmp_path):
    app = "app: {storage_state: state.json, browser: bin/chrome}\n"
    deployment = load(f"{app}ledger: sqlite:///data/ledger.db\ncertificate: c.json\n")
    assert deployment.ledger_url == f"sqlite:///{tmp_path}/data/ledger.db"
    assert deployment.app.storage_state == tmp_path / "state.json"
    assert deployment.app.browser == str(tmp_path / "bin/chrome")
    assert deployment.certificate == tmp_path / "c.json"
    assert load("ledger: sqlite:////var/ledger.db").ledger_url == "sqlite:////var/ledger.db"


def test_an_unset_ledger_variable_never_falls_back_to_an_empty_ledger(load, monkeypatch):
    assert "LEDGER_AT" in refusal(lambda: load("ledger_env: LEDGER_AT").ledger_url)
    monkeypatch.setenv("LEDGER_AT", "postgresql://u:p@127.0.0.1/ledger")
    assert load("ledger_env: LEDGER_AT").ledger_url == "postgresql://u:p@127.0.0.1/ledger"


@pytest.mark.parametrize(
    "text",
    [
        "app: {secrets: {password: hunter-2}}",
        "app: {secrets: {password: {value: hunter-2}}}",
        "app: {secrets: {password: {env: hunter-2}}}",
        "app: {url: 'http://u:hunter-2@127.0.0.1'}",
        "ledger: postgresql://u:hunter-2@127.0.0.1/ledger",
        "app: {secrets: {password: [hunter-2}}",
    ],
)
def test_a_credential_in_the_file_is_refused_and_not_repeated(load, text):
    message = refusal(load, text)
    assert "line 1" in message and "hunter" not in message


def test_problems_of_all_parts_come_at_once(load):
    text = (
        edited(WHERE, "records_path", "record_path")
        + "profle: demo\nsources: {b: {kind: sequel}}\n"
    )
    first, second, third = refusal(load, text).splitlines()
    assert "line 5" in first and "`records_path`?" in first
    assert "line 6" in second and "`profile`?" in second
    assert "line 7" in third and "no kind of source" in third


def test_flags_override_the_file(load):
    flags = {"app_name": "b", "profile": "demo", "effects_base_url": "http://127.0.0.1:2"}
    deployment = load(WHERE, **flags)
    source = deployment.sources["effects"]
    assert (deployment.app.name, deployment.app.url) == ("b", "http://127.0.0.1:1")
    assert (source.base_url, source.records_path) == ("http://127.0.0.1:2", "/records")
    assert deployment.profile == "demo"
    assert load(WHERE, effects_kind="none").sources == {}


def test_flags_need_no_file():
    deployment = load_deployment(None, effects_kind="rest", effects_base_url="http://127.0.0.1:2/r")
    assert deployment.sources["effects"].address == "http://127.0.0.1:2/r"
    assert "--app-name and --app-url" in refusal(deployment.require_app)
    assert refusal(load_deployment, None, app_url="nowhere").startswith("--app-url")
    assert "base_url" in refusal(load_deployment, None, effects_kind="rest")


def test_blocks_stay_names(load):
    deployment = load("effects: {block: rest-source/a}\nledger: {block: ledger/b}\n")
    assert (deployment.sources["effects"].block, deployment.ledger_block) == (
        "rest-source/a",
        "ledger/b",
    )
    assert deployment.names_blocks and not load(WHERE).names_blocks


@pytest.mark.parametrize("indent", ["", "  "])
def test_compensate_starts_at_its_source(load, indent):
    action = load(WHERE + indent + 'compensate: {url: "/records/${id}"}').compensate["effects"]
    assert (action.method, action.address) == ("DELETE", "http://127.0.0.1:1/records/${id}")
    assert "${id}" in refusal(load, WHERE + indent + "compensate: {url: /records}")


def test_regulated_never_shows_values(load):
    assert load(WHERE).review.show_values
    assert not load(WHERE + "review: {show_values: true}", profile="regulated").review.show_values


@pytest.fixture
def start(load, tmp_path):
    def start(workflow, where, profile, approve=False, **options):
        deployment = load(where, profile=profile)
        loaded = load_workflow(written(tmp_path, "w.yaml", workflow))
        admit(loaded, deployment, deployment.sources, approve_unverified=approve, **options)

    return start


@pytest.mark.parametrize(
    ("workflow", "where"), [(UNCHECKED, WHERE), (NOTE, NO_SOURCE), (NOTE, SAME_SCREEN)]
)
def test_a_save_without_proof_runs_only_under_demo_with_approval(start, workflow, where):
    start(workflow, where, "demo", approve=True)
    assert "--approve-unverified-writes" in refusal(start, workflow, where, "demo")
    for profile in ("standard", "regulated"):
        assert f"The {profile} profile refuses" in refusal(start, workflow, where, profile, True)


def test_what_each_profile_adds(start):
    start(NO_IDENTITY, WHERE, "demo")
    assert "no `identity` check" in refusal(start, NO_IDENTITY, WHERE, "standard")
    start(NOTE, OTHER_SESSION, "standard")
    assert "separate session" in refusal(start, NOTE, OTHER_SESSION, "regulated", rehearsal=True)
    start(NOTE, WHERE, "regulated", rehearsal=True)
    assert "certificate" in refusal(start, NOTE, WHERE, "regulated")


def test_names_must_be_known_to_both_files(start):
    assert "Did you mean `$mrn`?" in refusal(
        start, NOTE, edited(WHERE, "/records", "/r/${mnr}"), "demo"
    )
    signs_in = NOTE + "sign_in: [{fill: {label: Password, secret: password}}]\n"
    assert "no secret `password`" in refusal(start, signs_in, WHERE, "demo")
