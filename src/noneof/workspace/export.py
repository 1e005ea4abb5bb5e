"""The ledger's items as a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from noneof.batch.writers import Format, choose_format, write_verdicts
from noneof.errors import NoneofError
from noneof.verdict import Row
from noneof.workspace.items import as_item
from noneof.workspace.ledger import Ledger

_OF_THE_ITEM = ("id", "time", "label", "outcome", "pending", "answered", "text", "path")
_OF_THE_VERDICT = ("closest", "risk", "error")
_AT_ONCE = 1000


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
