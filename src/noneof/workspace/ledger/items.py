"""The table of items: entering them, finding them, and erasing their texts."""

import json
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from noneof.inputs.example import Example
from noneof.support.cache import digest
from noneof.workspace.ledger.classes import names_any
from noneof.workspace.ledger.database import AMONG, Database, Record
from noneof.workspace.ledger.search import MATCHES, query_for

FORGOTTEN = 2
_TEXTS = "text vector reading context words covering position doubt"
_ERASED = ", ".join(f"{column} = NULL" for column in _TEXTS.split())
_OPEN_AUDIT = "pending AND outcome = 'audit'"
_STRETCH = 20_000


@dataclass(frozen=True)
class Entry:
    """An input on its way into the ledger."""

    example: Example
    #: The id that its sender gave it, and a hash by which it is known if it comes again.
    key: str | None = None
    origin: str | None = None
    #: Whether it is a table's row, which the next export brings again even if it was forgotten.
    is_row: bool = False


class Filter(NamedTuple):
    """Which items are wanted. With a `field`, all but the `search` is about that one."""

    search: str | None = None
    #: Any of these classes.
    label: list[int] | None = None
    outcome: str | None = None
    pending: bool | None = None
    field: int | None = None
    person: str | None = None
    rule: str | None = None
    #: Whether being found must give nothing away to whoever answers a blind question.
    keeps_blind: bool = False


class ItemTable:
    """The rows of the table `items`."""

    def __init__(self, database: Database) -> None:
        # Each process has a mark of its own, so no id is given twice after a restore.
        self._database, self._mark = database, secrets.token_hex(3)

    def last(self) -> int:
        return self._database.last("items")

    def get(self, numbers: Iterable[int]) -> list[Record]:
        wanted = list(numbers)
        found = self._database.run(f"SELECT * FROM items WHERE number {AMONG}", wanted)
        by_number = {item["number"]: item for item in found}
        return [by_number[number] for number in wanted]

    def having(self, column: str, values: Iterable[str | None]) -> list[Record]:
        query = f"SELECT * FROM items WHERE {column} {AMONG} AND {column} NOTNULL ORDER BY number"
        return self._database.run(query, list(filter(None, values)))

    def with_its_parts(self, id: str) -> list[Record]:
        """The item of this id, and those whose ids go on from it with a #."""
        query = "SELECT * FROM items WHERE id = ? OR (id > ? AND id < ?)"
        return self._database.run(query, id, f"{id}#", f"{id}$")

    def enter(self, entries: Sequence[Entry]) -> tuple[list[int], list[int]]:
        """The number of each one's item, and the positions of the entries that are new.

        An id that comes again with another text gets an item of its own, such as "T-17#2".
        """
        now, last = time.time(), self.last()
        week = datetime.fromtimestamp(now).strftime("%G-W%V")
        by_origin = {
            i["origin"]: i["number"] for i in self.having("origin", (e.origin for e in entries))
        }
        by_id: dict[str, Any] = {i["id"]: i for i in self.having("id", (e.key for e in entries))}
        forgotten = (
            {i["content"]: i["number"] for i in self.forgotten()}
            if any(e.is_row for e in entries)
            else {}
        )
        numbers, new = [], dict[int, dict[str, Any]]()
        for position, entry in enumerate(entries):
            own, earlier = columns_of(entry.example), by_id.get(entry.key or "")
            number = by_origin.get(entry.origin)
            if entry.is_row and own["content"]:
                number = forgotten.get(own["content"], number)
            if earlier and (
                earlier["content"] in (own["content"], None)
                or (entry.is_row and earlier["erased"] == FORGOTTEN)
            ):
                number = earlier["number"]
            elif not number:
                number = last + len(new) + 1
                id = self.free_id(entry.key, by_id) if entry.key else f"{self._mark}-{number}"
                place = {
                    "number": number,
                    "id": id,
                    "origin": entry.origin,
                    "time": now,
                    "week": week,
                }
                new[position] = by_id[id] = place | own | {"erased": False, "verdict": "{}"}
                by_origin |= {entry.origin: number} if entry.origin else {}
            numbers.append(number)
        self._database.put("items", list(new.values()))
        for position in new:
            self._join_thread(numbers[position], entries[position].example)
        return numbers, list(new)

    def _join_thread(self, number: int, mail: Example) -> None:
        """An attachment is in no thread, since a reply often brings another kind of document."""
        if not mail.thread or mail.covering is not None:
            return
        keys = [digest(each)[:16] for each in mail.thread]
        first = self._database.value(f"SELECT min(thread) FROM messages WHERE key {AMONG}", keys)
        rows = [{"key": key, "thread": first or number} for key in keys]
        self._database.put("messages", rows, "INSERT OR IGNORE")
        if first and len(keys) > 1:
            self.change(number, thread=first)

    def change(self, number: int, **columns: object) -> None:
        self._database.change("items", number, **columns)

    def latest(self, most: int, before: int, wanted: Filter = Filter()) -> Iterator[Record]:
        """Finds items.

        The newest first. It goes back a stretch at a time, so that it holds up no verdict for long.
        """
        in_any_field = "(SELECT max(pending) FROM standings WHERE item = number) = ?"
        label = "coalesce(label, closest)" if wanted.pending else "label"
        outcome, rule = "outcome", "rule"
        if wanted.keeps_blind:
            label = f"iif(pending AND (blind OR disputed), NULL, {label})"
            outcome = f"iif({_OPEN_AUDIT}, 'review', outcome)"
            rule = f"iif({_OPEN_AUDIT}, NULL, rule)"
        given = {
            "field = ?": wanted.field,
            f"{outcome} = ?": wanted.outcome,
            "pending = ?" if wanted.field else in_any_field: wanted.pending,
            names_any(label): wanted.label,
            "person = ?": wanted.person,
            f"{rule} = ?": wanted.rule,
        }
        filters = {test: value for test, value in given.items() if value is not None}
        search = query_for(wanted.search) if wanted.search and wanted.search.strip() else None
        tests = [
            MATCHES if search else "number >= ? AND number < ?",
            "outcome != 'replaced'",
            *filters,
        ]
        query = (
            "SELECT items.* FROM items CROSS JOIN standings ON standings.item = number "
            f"WHERE {' AND '.join(tests)} GROUP BY number ORDER BY number DESC LIMIT ?"
        )
        for end in range(before, 1, -_STRETCH):
            where = *filter(None, [search]), end - _STRETCH, end
            yield from (found := self._database.run(query, *where, *filters.values(), most))
            if not (most := most - len(found)):
                return

    def context_names(self, most: int) -> set[str] | None:
        """The names in the context of so many of the latest items. None while there is no item."""
        query = "SELECT context FROM items WHERE NOT erased ORDER BY number DESC LIMIT ?"
        latest = self._database.run(query, most)
        return {name for item in latest for name in context_of(item)} if latest else None

    def forget(self, numbers: list[int]) -> None:
        """Erases these items' texts.

        Their hashes stay, by which they are known if an export brings them again.
        """
        query = f"UPDATE items SET {_ERASED}, erased = {FORGOTTEN}, group_name = NULL WHERE number {AMONG}"
        self._database.run(query, numbers)

    def forgotten(self) -> list[Record]:
        return self._database.run(
            f"SELECT number, id, content FROM items WHERE erased = {FORGOTTEN}"
        )

    def erase_before(self, oldest: float) -> list[int]:
        """Erases the texts that came before this time, unless they wait. Gives their items."""
        waits = "SELECT 1 FROM standings WHERE item = number AND pending"
        query = f"UPDATE items SET {_ERASED}, erased = 1 WHERE NOT erased AND time < ?"
        return self._database.column(f"{query} AND NOT EXISTS ({waits}) RETURNING number", oldest)

    def keeps_any_before(self, oldest: float) -> bool:
        waits = "SELECT 1 FROM standings WHERE item = number AND pending"
        query = f"SELECT 1 FROM items WHERE NOT erased AND time < ? AND EXISTS ({waits}) LIMIT 1"
        return bool(self._database.value(query, oldest))

    def waiting_since(self, latest: float) -> int:
        """How many items came before this time, and still wait."""
        query = (
            "SELECT count(DISTINCT item) FROM standings JOIN items ON number = item WHERE pending"
        )
        return int(self._database.value(f"{query} AND time < ?", latest))

    def drop_positions(self) -> None:
        self._database.run("UPDATE items SET position = NULL, doubt = NULL")

    def free_id(self, key: str, taken: Collection[str] = ()) -> str:
        """The key itself, or else the first of "key#2", "key#3" and so on that no item has."""
        ids = (f"{key}#{n}" if n > 1 else key for n in count(1))
        return next(id for id in ids if id not in taken and not self.having("id", [id]))


def columns_of(example: Example) -> dict[str, Any]:
    reading = {"words": example.words, "boxes": example.boxes, "encoding": example.encoding}
    return {
        "text": example.text,
        "vector": example.vector,
        "reading": {name: value for name, value in reading.items() if value is not None} or None,
        "context": dict(example.context) or None,
        "covering": example.covering,
        "group_name": example.group,
        "content": None if example.error else example.fingerprint(),
    }


def context_of(item: Record) -> dict[str, str]:
    return dict(json.loads(item["context"] or "{}"))


def as_example(item: Record, path: Path | None) -> Example | None:
    """The item as an input. None once its text is erased, or its file is gone."""
    path = path if item["text"] is None else None
    if not (item["text"] or item["vector"] or (path and path.is_file())):
        return None
    reading = json.loads(item["reading"] or "{}")
    if "words" in reading:
        reading |= {"words": tuple(reading["words"]), "boxes": tuple(map(tuple, reading["boxes"]))}
    # Only the ledger is to hold the text, so a detector that learns it keeps no excerpt.
    kept: dict[str, Any] = {"vector": item["vector"], "picked": True, "quotable": False}
    kept["context"] = tuple(context_of(item).items())
    kept["source"] = json.loads(item["verdict"]).get("source")
    return Example(item["id"], item["text"], path, group=item["group_name"], **kept, **reading)
