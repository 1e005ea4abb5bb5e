"""The ledger as a whole: its tables, and how it is made and opened."""

from importlib.resources import files
from pathlib import Path
from sqlite3 import complete_statement
from typing import Self

from noneof.errors import NoneofError
from noneof.workspace.ledger import schema_1
from noneof.workspace.ledger.claims import Claims
from noneof.workspace.ledger.classes import ClassTable
from noneof.workspace.ledger.database import Database
from noneof.workspace.ledger.decisions import Decisions
from noneof.workspace.ledger.items import ItemTable
from noneof.workspace.ledger.keys import Keys
from noneof.workspace.ledger.links import Links
from noneof.workspace.ledger.queries import Queries
from noneof.workspace.ledger.search import SearchIndex
from noneof.workspace.ledger.tallies import Tallies
from noneof.workspace.ledger.versions import VersionTable

SCHEMA = 2


class Ledger:
    """The one record of items, decisions and connectors. An empty or an older file is brought up to date."""

    def __init__(self, database: Database) -> None:
        self.database, self.writing, self.close = database, database.writing, database.close
        self.note, self.set_note = database.note, database.set_note
        self.items, self.classes = ItemTable(database), ClassTable(database)
        self.tallies, self.queries = Tallies(database), Queries(database)
        self.decisions = Decisions(database, self.classes, self.tallies)
        self.versions, self.search = VersionTable(database), SearchIndex(database)
        self.keys, self.claims = Keys(database), Claims(database)
        if (schema := database.value("PRAGMA user_version")) > SCHEMA:
            raise NoneofError(
                f"{database.path} has schema {schema}, and this noneof reads up to {SCHEMA}. "
                "Upgrade noneof."
            )
        if schema < SCHEMA:
            self._migrate()

    @classmethod
    def at(cls, path: Path | None, *, is_local: bool = False) -> Self:
        """A write-ahead log is quicker, but works on a local disk only."""
        database = Database(path)
        if is_local:
            database.run("PRAGMA journal_mode = WAL")
        return cls(database)

    @classmethod
    def copy_of(cls, path: Path | None) -> Self:
        """In memory, for work that must leave no trace. It is empty if there is no such file."""
        return cls(Database(path).in_memory() if path and path.is_file() else Database(None))

    def store(self, connector: str) -> Links:
        return Links(self.database, connector)

    def _migrate(self) -> None:
        """In one transaction, so a kill leaves the file as it was."""
        database = self.database
        with self.writing():
            if (schema := database.value("PRAGMA user_version")) == SCHEMA:
                return  # Another process was first.
            if schema == 1:
                schema_1.set_aside(database)
            statement = ""
            for line in (files(__package__) / "schema.sql").read_text("utf-8").splitlines(True):
                if complete_statement(statement := statement + line):
                    database.run(statement)
                    statement = ""
            if schema == 1:
                schema_1.take_over(database, self.classes, self.decisions)
                self.search.refresh(range(1, self.items.last() + 1))
            database.run(f"PRAGMA user_version = {SCHEMA}")
