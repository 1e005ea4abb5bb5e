"""The one record of items, verdicts and answers. A change is on the disk whole, or not at all."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from noneof.errors import LedgerError, NoneofError

SCHEMA = 1
# Follows a column's name, and takes a list as its one parameter.
AMONG = "IN (SELECT value FROM json_each(?))"
_PATIENCE_SECONDS = 60
Record = sqlite3.Row


class Ledger:
    """Threads share one connection, and take turns at it. SQLite lets processes take turns."""

    def __init__(self, path: Path) -> None:
        self.path, self._turn = path, threading.RLock()
        with self._used():
            self._database = sqlite3.connect(
                path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
        self.close = weakref.finalize(self, self._database.close)
        self._database.row_factory = Record
        self._database.create_function("casefold", 1, str.casefold, deterministic=True)
        self.run("PRAGMA synchronous = FULL")
        self.run("PRAGMA secure_delete = ON")
        if (schema := self.value("PRAGMA user_version")) > SCHEMA:
            raise NoneofError(
                f"{path} has schema {schema}, and this noneof reads up to {SCHEMA}. Upgrade noneof."
            )

    @classmethod
    def create(cls, path: Path) -> "Ledger":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA journal_mode = WAL")
            schema = (files(__package__) / "schema.sql").read_text("utf-8")
            database.executescript(f"BEGIN; {schema} COMMIT;")
        return cls(path)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, or a part of the one that is open."""
        with self._used():
            if self._database.in_transaction:
                yield
                return
            self._database.execute("BEGIN IMMEDIATE")
            with self._database:
                yield

    def run(self, statement: str, *values: object) -> list[Record]:
        """A list, a tuple or a dictionary among the values goes in as JSON."""
        given = [json.dumps(v) if isinstance(v, list | tuple | dict) else v for v in values]
        with self._used():
            return self._database.execute(statement, given).fetchall()

    def column(self, statement: str, *values: object) -> list[Any]:
        return [record[0] for record in self.run(statement, *values)]

    def value(self, statement: str, *values: object) -> Any:
        return next(iter(self.column(statement, *values)), None)

    def insert(self, table: str, records: Sequence[Mapping[str, object]]) -> None:
        if records:
            names, marks = ", ".join(records[0]), ", ".join("?" * len(records[0]))
            statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
            with self._used():
                self._database.executemany(statement, [tuple(each.values()) for each in records])

    def change(self, table: str, number: int, **columns: object) -> None:
        settings = ", ".join(f"{name} = ?" for name in columns)
        self.run(f"UPDATE {table} SET {settings} WHERE number = ?", *columns.values(), number)

    def last(self, table: str) -> int:
        return int(self.value(f"SELECT max(number) FROM {table}") or 0)

    def items(self, numbers: Iterable[int]) -> list[Record]:
        wanted = list(numbers)
        found = self.run(f"SELECT * FROM items WHERE number {AMONG}", wanted)
        by_number = {item["number"]: item for item in found}
        return [by_number[number] for number in wanted]

    def note(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM notes WHERE key = ?", key) or "null")

    def set_note(self, key: str, value: object) -> None:
        self.run("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    def scrub(self) -> None:
        """Erased texts would otherwise linger in the write-ahead log."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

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
