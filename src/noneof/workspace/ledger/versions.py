"""The table of a workspace's versions."""

import time

from noneof.workspace.ledger.database import Database, Record


class VersionTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self) -> int:
        return self._database.last("versions")

    def at_work(self) -> Record:
        return self._database.run("SELECT * FROM versions WHERE at_work")[0]

    def kept(self) -> list[Record]:
        return self._database.run("SELECT * FROM versions WHERE folder NOTNULL ORDER BY number")

    def tried(self) -> int:
        """The last decision that a round of learning has seen, whatever came of that."""
        return int(
            self._database.value("SELECT learned FROM versions ORDER BY number DESC LIMIT 1")
        )

    def add(self, number: int, **columns: object) -> None:
        row = {"number": number, "time": time.time(), "at_work": False}
        self._database.put("versions", [row | columns])

    def change(self, number: int, **columns: object) -> None:
        self._database.change("versions", number, **columns)

    def put_to_work(self, number: int) -> None:
        self._database.run("UPDATE versions SET at_work = (number = ?)", number)
