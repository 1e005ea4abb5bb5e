"""The ledger's items as a search finds them, or as a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from noneof.batch.writers import Format, choose_format, write_verdicts
from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label
from noneof.verdict import Row
from noneof.workspace.classes import Classes
from noneof.workspace.items import as_item
from noneof.workspace.ledger import Ledger, Record

_OF_THE_ITEM = ("id", "time", "label", "outcome", "pending", "answered", "text", "path")
_OF_THE_VERDICT = ("closest", "risk", "error")
_OUTCOMES = ("filed", "audit", "review", "unreadable")
_AT_ONCE = 1000
_STRETCH = 20_000


def latest(
    ledger: Ledger,
    count: int,
    before: int,
    search: str | None,
    label: Label | None,
    outcome: str | None,
) -> list[Record]:
    """A search goes back a stretch at a time, so that it holds up no verdict for long."""
    if outcome not in (None, *_OUTCOMES):
        raise NoneofError(f"There is no outcome {outcome!r}. Choose from {listed(_OUTCOMES)}.")
    name = Classes(ledger).present(label)
    given = {
        "outcome = ?": outcome,
        "coalesce(answer, iif(audit_chance, closest, NULL)) = ?": label if name is None else name,
        "instr(casefold(printf('%s %s %s', id, name, text)), casefold(?))": search or None,
    }
    filters = {test: value for test, value in given.items() if value is not None}
    tests, found = " AND ".join(["number >= ?", "number < ?", *filters]), list[Record]()
    query = f"SELECT * FROM items WHERE {tests} ORDER BY number DESC LIMIT ?"
    for end in range(before, 1, -_STRETCH):
        if len(found) < count:
            found += ledger.run(query, end - _STRETCH, end, *filters.values(), count - len(found))
    return found


def write_items(ledger: Ledger, into: Path, out: Path, ours: Sequence[Path]) -> None:
    if (chosen := choose_format(None, out, ours)) is Format.table:
        raise NoneofError(f"Items cannot be written to {out}. Use .csv, .jsonl or .parquet.")
    write_verdicts(_rows(ledger, into), (*_OF_THE_ITEM, *_OF_THE_VERDICT), out, chosen)


def _rows(ledger: Ledger, into: Path) -> Iterator[Row]:
    query = "SELECT * FROM items WHERE number > ? ORDER BY number LIMIT ?"
    for start in range(0, ledger.last("items"), _AT_ONCE):
        for record in ledger.run(query, start, _AT_ONCE):
            item = as_item(record, into)
            row = {name: getattr(item, name) for name in _OF_THE_ITEM}
            row |= {name: getattr(item.verdict, name) for name in _OF_THE_VERDICT}
            yield row | {"path": item.path and str(item.path)}
