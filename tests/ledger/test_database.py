import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from prefect_readback.core.errors import Refused
from prefect_readback.ledger import database, entries, schema
from prefect_readback.ledger.database import Ledger, LedgerUnavailable
from sqlalchemy import inspect
from support.saves import claimed, order, worker


def test_the_migrations_add_up_to_the_models(ledger):
    options = {"version_table": "ledger_version", "compare_server_default": True}
    with ledger.reading() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []
        for name, table in schema.metadata.tables.items():  # Alembic does not compare these
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


def test_the_list_of_versions_is_that_of_the_migrations():
    scripts = ScriptDirectory(str(Path(database.__file__).with_name("migrations")))
    assert [s.revision for s in scripts.walk_revisions()][::-1] == list(database.VERSIONS)


def test_workers_that_start_together_make_one_ledger(url):
    def open_it(_):
        with Ledger.open(url) as ledger:
            return ledger.id, ledger.created

    with ThreadPoolExecutor(4) as pool:
        ids, created = zip(*pool.map(open_it, range(4)), strict=True)
    assert len(set(ids)) == 1 and all(ids)
    assert sum(created) == 1


@pytest.mark.parametrize("how", [{"create": False}, {"expect_id": "another"}])
def test_no_ledger_is_made_where_one_is_expected(url, how):
    for _ in range(2):
        with pytest.raises(Refused, match="There is no ledger"):
            Ledger.open(url, **how)


def test_another_ledger_than_the_deployed_one_is_refused(ledger, url):
    Ledger.open(url, expect_id=ledger.id).close()
    with pytest.raises(Refused, match="not the one that this was deployed with"):
        Ledger.open(url, expect_id="another")


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("update ledger_version set version_num = '9999'", "later version"),
        ("drop table ledger_version", "another program's tables"),
    ],
)
def test_tables_that_are_not_understood_are_left_alone(ledger, url, statement, complaint):
    with ledger.writing() as connection:
        connection.exec_driver_sql(statement)
    with pytest.raises(Refused, match=complaint):
        Ledger.open(url)


def test_a_transaction_that_fails_leaves_nothing(ledger):
    with pytest.raises(KeyError), ledger.writing() as connection:
        connection.execute(schema.marks.insert(), {"name": "half", "value": "done"})
        raise KeyError
    assert ledger.mark("half") is None


def test_any_text_comes_back_as_it_went_in(ledger):
    note = "Zoë 😀 ' \" \\ %s :name \n\x00 \ud800"
    entry = worker(ledger, "a").claim(order(note=note), "task", {})
    assert entries.get(ledger, entry.id).values.text["note"] == note


def test_entries_are_listed_across_pages_and_filtered(ledger, monkeypatch):
    one = worker(ledger, "a")
    made = [claimed(one, f"V-{n}", scope=f"A{n}") for n in range(3)]
    monkeypatch.setattr(entries, "_BATCH", 2)
    monkeypatch.setattr(entries, "_PAGE", entries._PAGE.limit(2))
    assert [entry.id for entry in entries.each(ledger, app="clinic")] == [e.id for e in made]
    assert [entry.id for entry in entries.each(ledger, since=made[2].updated_at)] == [made[2].id]
    assert list(entries.each(ledger, app="other")) == list(entries.each(ledger, states=[])) == []
    assert entries.find(ledger, [e.intent for e in made]).keys() == {e.intent for e in made}


@pytest.mark.parametrize("bad", ["ledger.db", "sqlite://", "sqlite:///:memory:", "mysql://h/db"])
def test_what_cannot_keep_a_ledger_is_refused(bad):
    with pytest.raises(Refused):
        Ledger.open(bad)


def test_a_sqlite_ledger_is_private_and_does_not_come_back_empty(tmp_path):
    path = tmp_path / "new folder" / "ledger.db"
    with Ledger.open(f"sqlite:///{path}") as ledger:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        path.unlink()
        with pytest.raises(LedgerUnavailable):
            worker(ledger, "a")
    assert not path.exists()


def test_a_file_that_is_no_database_is_named_and_kept(tmp_path):
    path = tmp_path / "ledger.db"
    path.write_text(text := "visit,mrn\n" * 200)
    with pytest.raises(LedgerUnavailable, match=r"ledger\.db cannot be used"):
        Ledger.open(f"sqlite:///{path}")
    assert path.read_text() == text


@pytest.mark.slow
def test_a_wrong_password_is_not_shown(postgres):
    with pytest.raises(LedgerUnavailable) as raised:
        Ledger.open(postgres.url().replace(postgres.password, "not-this-one"))
    assert "not-this-one" not in str(raised.value)


@pytest.mark.slow
def test_time_is_the_databases_whatever_a_machines_clock_says(postgres):
    with Ledger.open(postgres.database()) as ledger:
        behind = Ledger(ledger.engine, "", lambda: ledger.now() - 86_400)
        behind.prepare(create=False)
        assert behind.now() == pytest.approx(ledger.now(), abs=60)
