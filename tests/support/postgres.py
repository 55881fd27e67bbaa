"""A throwaway PostgreSQL cluster on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda p: p.parts[4])
    found = shutil.which(name) or (debian and debian[-1])
    assert found, "these tests need PostgreSQL: apt-get install postgresql"
    return str(found)


class Postgres:
    """`with Postgres() as server:`. `server.database()` makes a new one and gives its URL."""

    def __enter__(self):
        self.port, self.password = free_port(), secrets.token_hex(12)
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        (self.folder / "password").write_text(self.password)
        # PostgreSQL does not run as root.
        self._account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._account:
            shutil.chown(self.folder, "nobody")
        options = ["--pwfile=password", "--auth=password", "-U", "postgres", "-E", "UTF8"]
        try:
            self._run("initdb", "-D", "data", "--no-sync", "--locale=C", *options)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c timezone=UTC"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-t", "120", "-o", options)

    def stop(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-D", "data", "-m", "fast", "-w", "-t", "120")

    def url(self, database="postgres"):
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{database}"

    def database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        execute(self.url(), f'CREATE DATABASE "{name}"')
        return self.url(name)

    def _run(self, program, *arguments):
        done = subprocess.run(
            [_program(program), *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            **self._account,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def execute(url, statement, *values):
    """Run and commit one statement, with `%s` for each value, and give its rows as dicts."""
    with psycopg.connect(url, autocommit=True, row_factory=psycopg.rows.dict_row) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
