"""Keeps the state of a connector in the ledger."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from noneof.connectors.contract import Link
from noneof.workspace.ledger.database import AMONG, Database


class Links:
    """A `Store`, as the connectors' contract describes it."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name, self.writing = database, name, database.writing

    def part(self, name: str) -> "Links":
        return Links(self._database, f"{self._name} {name}")

    def find(self, column: str, *values: object) -> list[Link]:
        test = f"{column} NOTNULL" + f" AND {column} {AMONG}" * bool(values)
        index = {"key": "", "wanted": "INDEXED BY links_to_move"}.get(
            column, f"INDEXED BY links_by_{column}"
        )
        query = f"SELECT * FROM links {index} WHERE store = ? AND {test}"
        rows = self._database.run(query, self._name, *[values] * bool(values))
        return [replace(Link(*row[1:]), data=json.loads(row["data"])) for row in rows]

    def names_in(self, place: str) -> dict[str, str]:
        query = (
            "SELECT name, key FROM links INDEXED BY links_by_place WHERE store = ? AND place = ?"
        )
        return dict(map(tuple, self._database.run(f"{query} AND present", self._name, place)))

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM links WHERE store = ?", self._name))

    def places(self) -> list[str]:
        """It skips from one to the next, where DISTINCT would read every link."""
        after = (
            "SELECT min(place) FROM links INDEXED BY links_by_place WHERE store = ?1 AND place > "
        )
        query = f"WITH p(at) AS ({after}'' UNION ALL SELECT ({after}at) FROM p WHERE at NOTNULL)"
        return self._database.column(f"{query} SELECT at FROM p WHERE at NOTNULL", self._name)

    def put(self, links: Iterable[Link]) -> None:
        self._database.put(
            "links", [{"store": self._name} | vars(each) for each in links], "REPLACE"
        )

    def drop(self, keys: Iterable[str]) -> None:
        self._database.run(
            f"DELETE FROM links WHERE store = ? AND key {AMONG}", self._name, list(keys)
        )

    def note(self, key: str) -> Any:
        return self._database.note(f"{self._name}: {key}")

    def set_note(self, key: str, value: object) -> None:
        self._database.set_note(f"{self._name}: {key}", value)
