"""The clinic's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# "CLIN": tells our file from someone else's database. The schema's version is in user_version.
_APPLICATION_ID = 0x434C494E
_VERSION = 1


def stamp(moment: datetime | None = None) -> str:
    """A time as the clinic stores it: UTC, in a form that sorts as text."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Store:
    """One connection, shared by the server's thread and the thread that steers it.

    Names of tables and columns always come from the code, and values are always bound.
    """

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
        self._db.row_factory = sqlite3.Row
        try:
            self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: Path) -> None:
        empty = not self.rows("SELECT name FROM sqlite_master")
        (marks,) = self.rows("SELECT * FROM pragma_application_id, pragma_user_version")
        if not empty and tuple(marks.values()) != (_APPLICATION_ID, _VERSION):
            raise ValueError(f"{path} is not a database of this version of the clinic.")
        # WAL, so that a reader outside never holds up a save.
        self._db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")
        if empty:
            data = Path(__file__).parent / "data"
            script = [(data / name).read_text("utf-8") for name in ("schema.sql", "seed.sql")]
            self._db.executescript(
                f"BEGIN; {''.join(script)} PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {_VERSION}; COMMIT;"
            )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        with self._lock:
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
            except BaseException:
                keep = False
                raise
            finally:
                self._db.execute("COMMIT" if keep else "ROLLBACK")

    def rows(self, sql: str, *values: object) -> list[Row]:
        with self._lock:
            return [dict(row) for row in self._db.execute(sql, values)]

    def find(self, table: str, **where: object) -> list[Row]:
        tests = "".join(f" AND {column} IS ?" for column in where)
        return self.rows(f"SELECT * FROM {table} WHERE 1{tests} ORDER BY id", *where.values())

    def first(self, table: str, **where: object) -> Row | None:
        return next(iter(self.find(table, **where)), None)

    def columns(self, table: str) -> list[str]:
        return [row["name"] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)]

    def next_id(self, table: str) -> int:
        used = self.rows("SELECT seq FROM sqlite_sequence WHERE name = ?", table)
        return used[0]["seq"] + 1 if used else 1

    def insert(self, table: str, **values: object) -> Row:
        now = stamp()
        values = {"created_at": now, "updated_at": now} | values
        marks = ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks}) RETURNING *"
        return self.rows(sql, *values.values())[0]

    def update(self, table: str, row_id: object, /, **values: object) -> None:
        values = {"updated_at": stamp()} | values
        settings = ", ".join(f"{column} = ?" for column in values)
        self.rows(f"UPDATE {table} SET {settings} WHERE id = ?", *values.values(), row_id)

    def delete(self, table: str, row_id: object) -> bool:
        return bool(self.rows(f"DELETE FROM {table} WHERE id = ? RETURNING id", row_id))
