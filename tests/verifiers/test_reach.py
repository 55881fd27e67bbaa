"""The ways in which real APIs want to be asked, and in which they spell their answers."""

import base64
import json
from urllib.parse import unquote

import pytest
from prefect_readback.core.checks import Check
from prefect_readback.core.compare import matcher
from prefect_readback.verifiers import parse_source
from support.both_ways import CHECK, ROW
from support.memory import traced_memory
from support.sources import cause, fields, ids, read
from support.stub import Reply
from support.systems import bundle

NOTE = {"id": 1, "patient": "P1", "note": ROW["note"]}


@pytest.fixture(autouse=True)
def credentials(monkeypatch):
    for name, value in {"KEY": "k3y", "SECRET": "a+b%2Fc==", "USER": "us", "PAIR": "a:b"}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def saved(judged_by, stub):
    """`answer` gets the request and the notes, which are none until `note` is saved."""

    def judge(answer, note=NOTE, check=CHECK, row=(), before=(), **settings):
        notes = list(before)
        stub.answer = lambda asked: answer(asked, notes)
        source = {"kind": "rest", "base_url": stub.url, **settings}
        return judged_by(source, lambda: notes.append(note), check, **dict(row))

    return judge


def as_they_are(asked, notes):
    return notes


def test_an_empty_list_that_is_left_out(saved):
    def spring(asked, notes):
        listed = {"_embedded": {"notes": notes}} if notes else {}
        return listed | {"page": {"size": 20, "totalElements": len(notes)}}

    assert saved(spring, records_key="_embedded.notes") == "CONFIRMED"
    assert saved(spring, records_key="_embedded.nots") == "unreadable"


@pytest.mark.parametrize(
    "body",
    [
        '{"jsonrpc": "2.0", "params": ["${mrn}", 0]}',
        {"jsonrpc": "2.0", "params": ["$mrn", "0"]},
    ],
    ids=["text", "map"],
)
def test_json_rpc(saved, body):
    def server(asked, notes):
        assert asked.headers["Content-Type"] == "application/json"
        assert (asked.method, asked.json) == ("POST", {"jsonrpc": "2.0", "params": ['O"B\\', 0]})
        return {"jsonrpc": "2.0", "id": 1, "result": notes}

    note, row = NOTE | {"patient": 'O"B\\'}, {"mrn": 'O"B\\'}
    assert saved(server, note, row=row, method="POST", body=body) == "CONFIRMED"


@pytest.mark.parametrize("key", [None, "result"])
def test_a_json_rpc_error_with_status_200(stub, key):
    stub.answer = {"jsonrpc": "2.0", "id": 1, "result": [], "error": {"code": 0}}
    source = {"kind": "rest", "base_url": stub.url, "method": "POST", "records_key": key}
    assert "JSON-RPC" in cause(read(source))


def test_pages_in_a_body(stub):
    def server(asked):
        page = asked.json["params"][0]
        return [{"id": n} for n in range(5)][page.get("offset", 0) :][: page["limit"]]

    stub.answer = server
    source = {"kind": "rest", "base_url": stub.url, "method": "POST"}
    source["body"] = '{"params": [{"limit": 2}]}'
    assert "full page" in cause(read(source))
    assert ids(read(source | {"offset_param": "params.0.offset"})) == list("01234")


def test_a_body_goes_to_no_other_path(stub):
    onward = {"/a": "/a?p=2", "/a?p=2": "/b"}
    stub.answer = lambda a: {"data": [{"id": a.target}], "next": onward.get(a.target)}
    read({"kind": "rest", "base_url": f"{stub.url}/a", "method": "POST", "body": "{}"})
    assert [(a.method, a.body) for a in stub.asked] == [("POST", b"{}")] * 2 + [("GET", b"")]


def test_a_form_and_a_number_take_inputs_as_data(stub):
    stub.answer, source = [], {"kind": "rest", "base_url": stub.url, "method": "POST"}
    form = {"headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": "p=${p}"}
    read(source | form, p="a&b=c")
    read(source | {"body": "[${p}]"}, p="7")
    assert "must be a number" in cause(read(source | {"body": "[${p}]"}, p="7, 8"))
    assert [asked.body for asked in stub.asked] == [b"p=a%26b%3Dc", b"[7]"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"body": "{}"}, "goes with `method: POST`"),
        ({"method": "POST", "body": "{'a': 1}"}, "not JSON"),
        ({"method": "POST", "body": '["${auth.body}"]'}, "body_env"),
        ({"method": "DELETE"}, "GET"),
        ({"auth": {"bearer_env": "A", "basic_env": "B"}}, "exactly one"),
    ],
)
def test_requests_that_are_refused_at_load(keys, words):
    with pytest.raises(ValueError, match=words):
        parse_source({"kind": "rest", "base_url": "http://127.0.0.1", **keys})


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"records_path": "/n?$filter=p eq '${mrn}'&x=${mrn}"}, "/n?$filter=p eq 'O''B'&x=O'B"),
        ({"records_path": "/n?$$filter=p eq %27${mrn}%27"}, "/n?$filter=p eq 'O''B'"),
        ({"records_path": "/P('${mrn}')/n", "quoting": "odata"}, "/P('O''B')/n"),
        ({"records_path": "/q?q=WHERE p = '${mrn}'", "quoting": "soql"}, "/q?q=WHERE p = 'O\\'B'"),
    ],
    ids=["$filter", "$$filter", "key", "soql"],
)
def test_an_apostrophe_in_a_query_language(saved, stub, settings, sent):
    note = NOTE | {"patient": "O'B"}
    assert saved(as_they_are, note, row={"mrn": "O'B"}, **settings) == "CONFIRMED"
    assert unquote(stub.asked[0].target) == sent


def test_an_unquoted_input_cannot_extend_a_filter(stub):
    source = {"kind": "rest", "base_url": stub.url, "records_path": "?$filter=id eq ${n}"}
    assert "quotes" in cause(read(source, n="1 or true"))
    assert not stub.asked


@pytest.mark.parametrize("zone", [None, "America/Los_Angeles"])
@pytest.mark.parametrize("rules", [[], ["date"]], ids=str)
@pytest.mark.parametrize(("day", "fits"), [("2026-04-03", True), ("2026-04-02", False)])
def test_a_date_in_milliseconds(day, fits, rules, zone):
    assert matcher(day, rules, zone)("/Date(1775174400000)/") is fits


@pytest.mark.parametrize(
    ("typed", "stored", "rule", "expected"),
    [
        ("2026-04-03", "/Date(1775174400000)/", "date", "CONFIRMED"),
        ("Dry cough.", "[Portal] Dry cough.", {"prefix": "[Portal]"}, "CONFIRMED"),
        ("Dry cough.", "[Portal] Dry cou", {"prefix": "[Portal]"}, "wrong_values"),
    ],
    ids=str,
)
def test_values_that_the_application_rewrites(saved, typed, stored, rule, expected):
    check = CHECK | {"compare": {"note": rule}}
    assert saved(as_they_are, NOTE | {"note": stored}, check, {"note": typed}) == expected


@pytest.mark.parametrize(
    ("stored", "fits"),
    [
        ("[09:30] Dry cough. (by Kim)", True),
        ("[09:30] No Dry cough. (by Kim)", False),
        ("[09:30] Dry cough. Dry cough. (by Kim)", False),
        ("[09:30] cough. (by Kim)", False),
        ("[09:30] Dry cough. (by K", False),
    ],
)
def test_wrapping_that_varies(stored, fits):
    check = Check(**CHECK, compare={"note": {"prefix": "[*]", "suffix": "(by *)"}})
    assert matcher("Dry cough.", check.compare["note"])(stored) is fits
    with pytest.raises(ValueError, match="would hide"):
        Check(**CHECK, compare={"note": {"suffix": "*"}})


def test_two_credentials_at_once(saved):
    def server(asked, notes):
        sent = asked.headers["X-Key"], asked.headers["Authorization"]
        return notes if sent == ("k3y", "Bearer us") else Reply(status=401)

    auth = {"header": "X-Key", "value_env": "KEY", "bearer_env": "USER"}
    assert saved(server, auth=auth) == "CONFIRMED"


def test_a_wait_that_is_longer_than_the_time_limit(saved, monkeypatch):
    monkeypatch.setattr("prefect_readback.verifiers.Source.time_limit", 0.9)
    busy = [Reply(status=429, headers={"Retry-After": "1"})]
    assert saved(lambda asked, notes: busy.pop() if notes and busy else notes) == "CONFIRMED"
    assert not busy


def oauth(stub, **more):
    keys = {"token_url": f"{stub.url}/token", "client_id": "us", "client_secret_env": "SECRET"}
    return {"oauth": keys | more}


@pytest.mark.parametrize("expects", ["a%2Bb%252Fc%3D%3D", "a+b%2Fc=="])
def test_the_client_secret_is_form_encoded_first_and_else_sent_as_it_is(saved, stub, expects):
    secrets = []

    def server(asked, notes):
        if asked.path != "/token":
            return notes
        secrets.append(base64.b64decode(asked.headers["Authorization"][6:]).decode()[3:])
        return {"access_token": "t"} if secrets[-1] == expects else Reply(status=401)

    assert saved(server, auth=oauth(stub)) == "CONFIRMED"
    assert secrets[0] == "a%2Bb%252Fc%3D%3D"


def test_a_refresh_token_that_is_replaced_at_each_use(saved, stub, tmp_path):
    valid = ["k3y"]

    def server(asked, notes):
        if asked.path != "/token":
            return notes
        if asked.form != {"grant_type": "refresh_token", "refresh_token": valid[-1]}:
            return Reply({"error": "invalid_grant"}, 400)
        valid.append(f"successor-{len(valid)}")
        return {"access_token": "t", "expires_in": 1e-9, "refresh_token": valid[-1]}

    auth = oauth(stub, grant="refresh_token", refresh_token_env="KEY")
    assert saved(server, auth=auth) == saved(server, auth=auth) == "CONFIRMED"
    kept = b"".join(path.read_bytes() for path in (tmp_path / "home/tokens").iterdir())
    assert kept
    assert b"successor" not in kept


@pytest.mark.parametrize("way", ["basic", "client", "password", "body"])
def test_a_refused_password_is_tried_twice_in_a_run(saved, stub, way):
    settings = {
        "basic": {"auth": {"basic_env": "PAIR"}},
        "client": {"auth": oauth(stub)},
        "password": {
            "auth": oauth(stub, grant="password", username_env="USER", password_env="KEY")
        },
        "body": {"auth": {"body_env": "KEY"}, "method": "POST", "body": '["${auth.body}"]'},
    }[way]
    denied = {"jsonrpc": "2.0", "error": {"message": "Access Denied"}}
    refusal = denied if way == "body" else Reply(status=401)
    wide = {"records_path": "/all"}
    outcome = saved(lambda *_: refusal, row={"rows": 3}, timeout=0.15, wide=wide, **settings)
    assert (outcome, len(stub.asked)) == ("no baseline", 2)


def test_the_systems_authorities_are_trusted(monkeypatch):
    import truststore
    from prefect_readback.verifiers.http.connection import _trusting

    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    assert isinstance(context := _trusting(), truststore.SSLContext)
    assert context.check_hostname


FHIR = {"kind": "fhir", "resource_type": "Basic", "field_paths": {"patient": "subject.reference"}}
OF_PATIENT = {"where": {"patient": "Patient/${mrn}"}, "creates": {"code.text": "$note"}}


def basic(reference, id="new", text=ROW["note"]):
    subject = {"reference": reference}
    return {"resourceType": "Basic", "id": id, "subject": subject, "code": {"text": text}}


@pytest.mark.parametrize(
    ("reference", "is_ours"),
    [
        ("Patient/P1/_history/3", True),
        ("{}/Patient/P1", True),
        ("https://behind.example/fhir/Patient/P1/_history/3", True),
        ("https://other.example/fhir/Patient/P1", False),
        ("Patient/P11", False),
    ],
)
def test_fhir_references_compare_by_meaning(saved, stub, reference, is_ours):
    def server(asked, notes):
        entries = [{"fullUrl": "https://behind.example/fhir/Basic/1", "resource": n} for n in notes]
        return bundle([]) | {"entry": entries}

    ours = basic(reference.format(stub.url))
    assert saved(server, ours, OF_PATIENT, **FHIR) == ("CONFIRMED" if is_ours else "wrong_record")
    if is_ours:
        check = OF_PATIENT | {"already": {"code.text": "$note"}}
        assert saved(server, ours, check, before=[ours], **FHIR) == "SKIPPED"


@pytest.mark.parametrize("count", [10, 20, 25])
def test_a_fhir_server_with_no_totals_and_a_round_number_of_records(saved, count):
    old = [basic("Patient/P1", str(n), "Old") for n in range(count - 1)]

    def server(asked, notes):
        return bundle(notes[: int(asked.query.get("_count", count))])

    assert saved(server, basic("Patient/P1"), OF_PATIENT, before=old, **FHIR) == "CONFIRMED"


@pytest.mark.parametrize(
    ("severity", "accepted", "expected"),
    [
        ("warning", "suppressed", "CONFIRMED"),
        ("warning", [], "no baseline"),
        ("error", "suppressed", "no baseline"),
    ],
)
def test_accepted_issues(saved, severity, accepted, expected):
    issue = {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": severity, "code": "suppressed"}],
    }
    source = FHIR | {"accept_issues": accepted}
    assert (
        saved(lambda _, notes: bundle([*notes, issue]), basic("Patient/P1"), OF_PATIENT, **source)
        == expected
    )


@pytest.mark.parametrize("key", [None, "may_change", "ignore_fields"])
@pytest.mark.parametrize("amount", [5, 6])
def test_a_path_through_a_list(judged_by, stub, key, amount):
    stub.answer = [NOTE | {"note": "", "lines": [{"amount": 5, "updated_at": "Monday"}]}]
    after = [NOTE | {"lines": [{"amount": amount, "updated_at": "Tuesday"}]}]
    check = {"where": CHECK["where"], "updates": {"note": "$note"}}
    source = {"kind": "rest", "base_url": stub.url}
    {"may_change": check, "ignore_fields": source, None: {}}[key][key] = ["lines.updated_at"]
    outcome = judged_by(source, lambda: setattr(stub, "answer", after), check)
    changed = ["lines.amount"] * (amount != 5) + ["lines.updated_at"] * (key is None)
    assert outcome == ("collateral" if changed else "CONFIRMED")
    assert not changed or f"may_change: {json.dumps(changed)}" in outcome.message


@pytest.mark.parametrize(("last", "expected"), [(0, "CONFIRMED"), (1, "collateral")])
def test_a_record_with_a_long_list_is_compared_by_its_digest(judged_by, stub, last, expected):
    def answer(end, *more):
        return json.dumps([NOTE | {"id": 0, "note": "", "a": [[0] * 200_000, end]}, *more]).encode()

    stub.answer, after = answer(0), answer(last, NOTE)
    source = {"kind": "rest", "base_url": stub.url}
    assert judged_by(source, lambda: setattr(stub, "answer", after)) == expected


def test_a_long_list_gets_no_name_for_each_value():
    from prefect_readback.core.baseline import plain
    from prefect_readback.core.snapshots import Record

    record = Record("1", {"id": 1, "a": [0] * 200_000})
    with traced_memory() as memory:
        names = list(plain(record))
    assert (names, memory.peak < 10_000_000) == (["id", "a"], True)


def test_what_windows_leaves_in_a_folder_is_no_record(tmp_path):
    for name in ("Thumbs.db", "desktop.ini", "Desktop.ini", "scan.pdf"):
        (tmp_path / name).write_bytes(b"\xff")
    found = fields(read({"kind": "document-hash", "root": tmp_path, "quiet": 0}))
    assert [record["name"] for record in found] == ["scan.pdf"]
