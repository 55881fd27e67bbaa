"""Each kind against a server that nobody here wrote."""

import shutil
import smtplib
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from email.message import EmailMessage

import httpx
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from prefect_readback.bench.roundup import Roundup
from prefect_readback.verifiers import ReadContext, parse_source
from support import servers
from support.postgres import Postgres, execute, free_port
from support.sources import CREATES, HOSTILE, SINCE, cause, fields, ids, read, said, verify_run
from support.systems import FHIR, note, observation

pytestmark = pytest.mark.slow

TOKEN = "s3cret"
NOTES = "CREATE TABLE notes (id %s PRIMARY KEY, patient_id text, type text, note text)"


@dataclass
class Real:
    source: dict
    write: object
    """Takes the scope and the note's text."""
    credential: str | None = TOKEN
    wrong_credential: str = "wr0ng"
    scopes: tuple = (HOSTILE, "P2")
    check: object = None


def datasette(stack, folder, token):
    def write(mrn, text):
        with closing(sqlite3.connect(folder / "app.db")) as db, db:
            db.execute("INSERT INTO notes VALUES (NULL, ?, 'Triage', ?)", (mrn, text))

    with closing(sqlite3.connect(folder / "app.db")) as db:
        db.execute(NOTES % "integer")
    url = stack.enter_context(servers.datasette(folder / "app.db", token))
    return url, write


def datasette_rest(stack, folder):
    url, write = datasette(stack, folder, TOKEN)
    reach = {"base_url": url, "auth": {"bearer_env": "CREDENTIAL"}}
    table = "/app/notes.json?_shape=array&_size=10"
    query = {"records_path": table + "&patient_id=${mrn}", "wide": {"records_path": table}}
    return Real({"kind": "rest", **reach, **query}, write)


def datasette_graphql(stack, folder):
    # The plugin asks Datasette for its rows as nobody, so it works only where no token is needed.
    url, write = datasette(stack, folder, None)
    query = """query ($after: String %s) { notes(after: $after %s) {
        nodes { id patient_id type note } totalCount pageInfo { hasNextPage endCursor } } }"""
    source = {
        "kind": "graphql",
        "base_url": f"{url}/graphql",
        "graphql_query": query % ("$mrn: String!", "filter: {patient_id: {eq: $mrn}}"),
        "graphql_records_path": "notes",
        "wide": {"graphql_query": query % ("", "")},
    }
    return Real(source, write, None)


def medplum(stack, folder):
    url = stack.enter_context(servers.medplum(TOKEN))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    client = stack.enter_context(httpx.Client(headers=headers, trust_env=False, timeout=60))

    def write(mrn, text):
        resource = observation(note("", mrn, note=text), identifier=[{"value": mrn}])
        del resource["id"]
        client.post(f"{url}/Observation", json=resource).raise_for_status()

    search = {
        "search_params": {"identifier": "$mrn", "_count": "10"},
        "wide": {"search_params": {"_lastUpdated": "ge${since}"}},
    }
    source = FHIR | search | {"base_url": url, "access_token_env": "CREDENTIAL"}
    return Real(source, write, scopes=("O'Brien & Söhne, ../x %2F", "P2"))


def postgresql(stack, folder):
    url = stack.enter_context(Postgres()).database()
    execute(url, NOTES % "serial")
    execute(url, "ALTER TABLE notes ADD changed timestamptz DEFAULT now()")
    source = {
        "kind": "sql",
        "url_env": "CREDENTIAL",
        "sql_query": "SELECT * FROM notes WHERE patient_id = :mrn",
        "wide": {"sql_query": "SELECT * FROM notes WHERE changed >= :since"},
    }
    insert = "INSERT INTO notes (patient_id, type, note) VALUES (%s, 'Triage', %s)"
    wrong = url.replace("//postgres:", "//postgres:wr0ng")
    return Real(source, lambda mrn, text: execute(url, insert, mrn, text), url, wrong)


def roundup(stack, folder):
    tracker = stack.enter_context(Roundup(issues=0))
    origin = {"Origin": tracker.proxy.url, "Referer": f"{tracker.url}/", "X-Requested-With": "rest"}
    login = ("robot", tracker.passwords["robot"])
    client = httpx.Client(auth=login, headers=origin, trust_env=False, timeout=60)
    stack.enter_context(client)

    def write(user, title):
        issue = {"title": title, "assignedto": user, "priority": "bug"}
        client.post(f"{tracker.url}/rest/data/issue", json=issue).raise_for_status()

    issues = "/issue?@fields=title,assignedto.username&@page_size=10"
    source = {
        "kind": "rest",
        "base_url": f"{tracker.url}/rest/data",
        "records_path": issues + "&assignedto=${mrn}",
        "records_key": "data.collection",
        "wide": {"records_path": issues + "&activity=${since};"},
        "since_format": "%Y-%m-%d.%H:%M:%S",
        "auth": {"basic_env": "CREDENTIAL"},
    }
    check = {"where": {"assignedto.username": "$mrn"}, "creates": {"title": "$note"}}
    credential = f"auditor:{tracker.passwords['auditor']}"
    return Real(source, write, credential, "auditor:wr0ng", ("colleague", "admin"), check)


def aiosmtpd(stack, folder):
    server = Controller(Mailbox(folder / "box"), "127.0.0.1", free_port(), ready_timeout=60)
    server.start()
    stack.callback(shutil.rmtree, folder / "box")
    stack.callback(server.stop)

    def write(address, text):
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = "us@example.org", address, text
        message.set_content(text)
        with smtplib.SMTP("127.0.0.1", server.port, local_hostname="localhost") as client:
            client.send_message(message)

    check = {"where": {"to": "$mrn"}, "creates": {"subject": "$note", "text": "$note"}}
    scopes = ("o'brien@example.org", "other@example.org")
    return Real({"kind": "email", "root": folder / "box"}, write, None, "", scopes, check)


@pytest.mark.parametrize(
    "start", [datasette_rest, datasette_graphql, medplum, postgresql, roundup, aiosmtpd]
)
def test_right_wrong_absent_and_unreadable(start, tmp_path, monkeypatch):
    numbers = iter(range(100))

    def verdict(change):
        text = f"{next(numbers)}: {HOSTILE}"
        inputs = {"visit": "V-1", "mrn": ours, "note": text}
        run = verify_run(real.source | {"read_timeout": 120}, real.check or CREATES, inputs)
        run.begin()
        change(text)
        result = run.check()
        assert "wr0ng" not in result.message
        return said(result)

    with ExitStack() as stack, monkeypatch.context() as patch:
        real = start(stack, tmp_path)
        monkeypatch.setenv("CREDENTIAL", real.credential or "")
        ours, theirs = real.scopes
        for number in range(23):
            real.write(ours, f"Earlier note {number}")

        assert verdict(lambda text: real.write(ours, text)) == "CONFIRMED"
        assert verdict(lambda text: None) == "REFUTED absent"
        assert verdict(lambda text: real.write(ours, text[:-1])) == "REFUTED wrong_values"
        assert verdict(lambda text: real.write(theirs, text)) == "REFUTED wrong_record"
        assert verdict(lambda text: [real.write(ours, text) for _ in "ab"]) == "REFUTED duplicate"

        def expire(text):
            real.write(ours, text)
            patch.setenv("CREDENTIAL", real.wrong_credential)

        if real.credential:
            assert verdict(expire) == "INDETERMINATE unreadable"
            patch.undo()
        assert verdict(lambda t: (real.write(ours, t), stack.close())) == "INDETERMINATE unreadable"


def test_roundups_notes_are_read_by_their_ids(monkeypatch):
    with Roundup(issues=2) as tracker:
        monkeypatch.setenv("LOGIN", f"auditor:{tracker.passwords['auditor']}")
        source = {
            "kind": "rest",
            "base_url": f"{tracker.url}/rest/data",
            "records_path": "/issue/${number}/messages",
            "records_key": "data.data",
            "shared_fields": {"issue": "data.id"},
            "each_path": "/msg/${item.id}?@verbose=3&@fields=content",
            "each_key": "data.attributes",
            "auth": {"basic_env": "LOGIN"},
            "read_timeout": 120,
        }
        (found,) = fields(read(source, number="2"))
    assert (found["issue"], found["content"]) == ("2", "Reported by phone.")


@pytest.fixture(scope="module")
def cluster():
    with Postgres() as started:
        yield started


@pytest.fixture
def database(cluster, monkeypatch):
    monkeypatch.setenv("DATABASE", url := cluster.database())
    execute(url, NOTES % "serial")
    execute(url, "INSERT INTO notes (note) VALUES ('kept')")
    return url


def select(query, **more):
    return {"kind": "sql", "url_env": "DATABASE", "sql_query": query, **more}


@pytest.mark.parametrize("call", ["wipe()", "nextval('notes_id_seq')"])
def test_postgresql_itself_refuses_a_write(database, call):
    execute(
        database,
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM notes RETURNING 1' LANGUAGE sql",
    )
    assert "read-only transaction" in cause(read(select(f"SELECT {call}")))
    assert len(execute(database, "SELECT * FROM notes")) == 1


def test_postgresql_takes_text_for_any_type_and_gives_types_back(database):
    query = "SELECT id, 1.10 AS sum, :day::date AS day, '5%' AS rate FROM notes WHERE id = :id"
    (row,) = fields(read(select(query), id="1", day="2030-01-02"))
    assert (row["id"], str(row["sum"]), row["day"].year, row["rate"]) == (1, "1.10", 2030, "5%")
    assert "Brien" not in cause(read(select(query), id=HOSTILE, day="2030-01-02"))


def test_postgresql_has_limits_of_time_and_size(database):
    assert "timeout" in cause(read(select("SELECT pg_sleep(600)", read_timeout=1)))
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n"
    assert "max_records" in cause(read(select(endless, max_records=5000)))


async def test_postgresql_is_seen_afresh_on_one_connection_and_after_a_restart(database, cluster):
    name = database.rpartition("/")[2]
    execute(
        database, f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'"
    )
    source = parse_source(select("SELECT id, pg_backend_pid() AS pid FROM notes"))
    reader = source.reader(ReadContext())
    first = fields(await reader.read({}, SINCE))
    execute(database, "INSERT INTO notes (note) VALUES ('new')")
    assert [row["pid"] for row in fields(await reader.read({}, SINCE))] == [first[0]["pid"]] * 2
    cluster.stop()
    assert "cannot be reached" in cause(await reader.read({}, SINCE))
    cluster.start()
    assert ids(await reader.read({}, SINCE)) == ["1", "2"]
    await reader.aclose()
