"""The connection to a ledger's SQLite file. A transaction is on the disk whole, or not at all."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from noneof.errors import LedgerError, NoneofError

# Follows a column's name, and takes a list as its one parameter.
AMONG = "IN (SELECT value FROM json_each(?))"
_OLDEST_SQLITE = 3, 35
_PATIENCE_SECONDS = 60
_READER_SECONDS = 3
Record = sqlite3.Row


class Database:
    """Runs statements.

    Threads share one connection, and take turns at it. SQLite lets processes take turns.
    """

    def __init__(self, path: Path | None) -> None:
        """Without a `path` it is in memory."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise NoneofError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and noneof needs 3.35 or later. "
                "Use a Python that brings its own, such as one from uv or conda."
            )
        self.path, self._turn = path, threading.RLock()
        with self._used():
            self._connection = sqlite3.connect(
                path or ":memory:", _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
        self.close = weakref.finalize(self, self._connection.close)
        self._connection.row_factory = Record
        self.run("PRAGMA synchronous = FULL")
        self.run("PRAGMA secure_delete = ON")

    def in_memory(self) -> Self:
        """A copy, for work that must leave no trace."""
        copy = type(self)(None)
        with self._used():
            self._connection.backup(copy._connection)
        return copy

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, or a part of the one that is open."""
        with self._used():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def run(self, statement: str, *values: object) -> list[Record]:
        """Runs one statement, and gives its rows.

        A list, a tuple or a dictionary among the values goes in as JSON.
        """
        with self._used():
            return self._connection.execute(statement, list(map(_stored, values))).fetchall()

    def column(self, statement: str, *values: object) -> list[Any]:
        return [record[0] for record in self.run(statement, *values)]

    def value(self, statement: str, *values: object) -> Any:
        return next(iter(self.column(statement, *values)), None)

    def put(
        self, table: str, records: Sequence[Mapping[str, object]], verb: str = "INSERT"
    ) -> None:
        if records:
            names, marks = ", ".join(records[0]), ", ".join("?" * len(records[0]))
            rows = [list(map(_stored, record.values())) for record in records]
            with self.writing():
                self._connection.executemany(
                    f"{verb} INTO {table} ({names}) VALUES ({marks})", rows
                )

    def change(self, table: str, number: int, **columns: object) -> None:
        settings = ", ".join(f"{name} = ?" for name in columns)
        self.run(f"UPDATE {table} SET {settings} WHERE number = ?", *columns.values(), number)

    def last(self, table: str) -> int:
        return int(self.value(f"SELECT max(number) FROM {table}") or 0)

    def note(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM notes WHERE key = ?", key) or "null")

    def set_note(self, key: str, value: object) -> None:
        if self.note(key) != value:
            self.run("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    def scrub(self) -> bool:
        """Empties the write-ahead log, where erased texts linger. Another reader can prevent that."""
        with self._used():
            self.run(f"PRAGMA busy_timeout = {1000 * _READER_SECONDS}")
            try:
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.run(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")

    @contextmanager
    def _used(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise LedgerError(
                f"{self.path} cannot be used ({error}), so this step was not taken. If the disk is "
                "full, free some space and try again. If the file is damaged, restore it."
            ) from error


def _stored(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value
