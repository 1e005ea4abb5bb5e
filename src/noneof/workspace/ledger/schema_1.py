"""Migrates a ledger of noneof 3.0, whose items held their labels and their files in columns."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from noneof.connectors.contract import Link
from noneof.inputs.example import Label
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.support.cache import digest
from noneof.workspace.ledger.classes import ClassTable
from noneof.workspace.ledger.database import Database, Record
from noneof.workspace.ledger.decisions import Decisions
from noneof.workspace.ledger.links import Links
from noneof.workspace.ledger.standing import Decision

_TABLES = "items", "answers", "classes", "versions", "notes", "tallies"
_SAME = (
    "number, id, origin, content, time, week, text, vector, reading, group_name, erased, "
    "first_page, last_page, verdict, position, doubt"
)
_AT_ONCE = 5000


def set_aside(database: Database) -> None:
    for name in database.column(
        "SELECT name FROM sqlite_master WHERE type = 'index' AND sql NOTNULL"
    ):
        database.run(f"DROP INDEX {name}")
    for table in _TABLES:
        database.run(f"ALTER TABLE {table} RENAME TO old_{table}")


def take_over(database: Database, classes: ClassTable, decisions: Decisions) -> None:
    """The verdicts come first, then the answers in their order, and then what befell the items."""
    database.run(
        "INSERT INTO notes SELECT * FROM old_notes WHERE key NOT IN ('mark', 'inbox_fault')"
    )
    database.run(f"INSERT INTO items ({_SAME}) SELECT {_SAME} FROM old_items")
    numbers, retired = _classes(database, classes)
    for rows in _blocks(
        database, "SELECT number FROM old_items ORDER BY judged, number", "old_items"
    ):
        decisions.record([_verdict(item, numbers) for item in rows])
    verdicts = database.last("decisions")
    # An answer has its class's name of that time, and the item has the present name of the latest.
    latest = dict(
        map(
            tuple,
            database.run(
                "SELECT max(a.number), answer FROM old_answers a "
                "JOIN old_items i ON i.number = item GROUP BY item"
            ),
        )
    )
    for rows in _blocks(database, "SELECT number FROM old_answers", "old_answers"):
        named = ((row, numbers[latest.get(row["number"], row["label"])]) for row in rows)
        decisions.record(
            [
                Decision(a["item"], "answer", name=a["person"], label=n, time=a["time"])
                for a, n in named
            ]
        )
    classes.retire(retired)
    decisions.refresh_classes(retired)
    befallen = database.run(
        "SELECT * FROM old_items WHERE NOT teaches OR (pending AND answer NOTNULL)"
    )
    decisions.record([each for item in befallen for each in _fate(item, numbers, retired)])
    database.run(
        "UPDATE items SET erased = 2 WHERE number IN (SELECT item FROM standings WHERE forgotten)"
    )
    database.run(
        "INSERT INTO versions SELECT number, time, folder, at_work, last_answer + ?, held_back, refusal "
        "FROM old_versions",
        verdicts,
    )
    later = database.column("SELECT name FROM old_classes WHERE since ORDER BY since")
    for rank, name in enumerate(later, start=1):
        database.change("classes", classes.entered(name), since=rank)
    database.set_note("classes", "migrated whole")
    _files(database)
    _rows_of_tables(database)
    for table in _TABLES:
        database.run(f"DROP TABLE old_{table}")


def _classes(database: Database, classes: ClassTable) -> tuple[dict[Label, int], list[int]]:
    """The number for every name that occurs, and the classes that only the items still name."""
    old = database.run("SELECT * FROM old_classes ORDER BY since")
    own = [row for row in old if row["key"] == label_key(row["name"]) != NONE_OF_THESE]
    classes.add_field("label", [row["name"] for row in own], None)
    spellings = [
        {"field": 1, "key": row["key"], "class": classes.entered(row["name"])} for row in old
    ]
    database.put("spellings", spellings, "REPLACE")
    database.set_note("classes", "migrated")
    known = database.last("classes")
    used = "SELECT closest FROM old_items UNION SELECT answer FROM old_items"
    used += " UNION SELECT label FROM old_answers"
    numbers = {n: classes.entered(n, since=0) for n in database.column(used) if n is not None}
    return numbers, list(range(known + 1, database.last("classes") + 1))


def _verdict(item: Record, numbers: dict[Label, int]) -> Decision:
    same = {
        name: item[name] for name in ("version", "outcome", "risk", "max_error", "audit_chance")
    }
    made = {
        "label": numbers.get(item["closest"]),
        "draw": item["lot"],
        "blind": item["outcome"] == "audit" or item["lot"] is not None,
        "time": item["judged"],
    }
    return Decision(item["number"], "verdict", "detector", **same, **made)


def _fate(item: Record, numbers: dict[Label, int], retired: list[int]) -> Iterator[Decision]:
    number, answer = item["number"], numbers.get(item["answer"])
    if not item["teaches"] and item["erased"] and item["content"] is None:
        yield Decision(number, "forget")
    elif not item["teaches"] and item["first_page"] and item["batch"] is None:
        yield Decision(number, "replace")
    elif item["pending"] and answer:  # It was undone, or put back.
        yield Decision(number, "reopen")
    elif answer and answer not in retired:  # It was answered anew after its class was retired.
        yield Decision(number, "answer", "system", label=answer)


def _files(database: Database) -> None:
    """The journal in the filed folder has the rest, and is read once that folder is there."""
    links, store = dict[str, Link](), Links(database, "filed")
    items = database.run(
        "SELECT number, id, folder, name, sha256, size, present, misplaced, batch FROM old_items "
        "WHERE sha256 NOTNULL ORDER BY present"
    )
    for item in items:
        at = item["folder"], item["name"], None, item["sha256"], item["size"], item["present"]
        links[item["id"]] = Link(f"item {item['id']}", item["id"], *at)
    by_path = {f"{link.place}/{link.name}": link for link in links.values()}
    for item in (item for item in items if item["batch"] is not None):
        path = PurePosixPath(item["batch"] or f"{item['folder']}/{item['name']}")
        whole = by_path.setdefault(
            str(path), Link(f"whole {path}", None, str(path.parent), path.name)
        )
        database.change("items", item["number"], batch=whole.key)
    store.put([*links.values(), *by_path.values()])
    store.set_note("cursor", database.last("changes"))
    store.set_note("made", any(item["folder"] for item in items) or None)
    # A file that had yet to follow its label gets its change once more.
    database.run(
        "INSERT INTO changes SELECT NULL, item, c.time, labels, undecided, c.pending, c.outcome, answered, "
        "author FROM changes c JOIN old_items i ON i.number = item WHERE misplaced ORDER BY c.number"
    )


def _rows_of_tables(database: Database) -> None:
    """A row without an id was known by its file, and is now known by its text."""
    seen = Counter[str]()
    for number, content in database.run(
        "SELECT number, content FROM old_items WHERE origin NOTNULL AND sha256 ISNULL AND content NOTNULL "
        "AND id = json_extract((SELECT value FROM old_notes WHERE key = 'mark'), '$') || '-' || number"
    ):
        seen[content] += 1
        database.change("items", number, origin=digest("row", content, seen[content]))


def _blocks(database: Database, order: str, table: str) -> Iterator[list[Record]]:
    numbers, query = (
        database.column(order),
        f"SELECT t.* FROM json_each(?) JOIN {table} t ON number = value",
    )
    for start in range(0, len(numbers), _AT_ONCE):
        yield database.run(f"{query} ORDER BY key", numbers[start : start + _AT_ONCE])
