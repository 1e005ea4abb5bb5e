"""Writes a workspace's items as a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from noneof.batch.writers import Format, choose_format, write_verdicts
from noneof.errors import NoneofError
from noneof.support.batches import batched
from noneof.verdict import Row
from noneof.workspace.pipeline import Pipeline

_OF_THE_ITEM = ("id", "time", "label", "outcome", "pending", "answered", "text", "path")
_OF_THE_VERDICT = ("closest", "risk", "error")
_AT_ONCE = 1000


def write_items(pipeline: Pipeline, out: Path, ours: Sequence[Path]) -> None:
    if (chosen := choose_format(None, out, ours)) is Format.table:
        raise NoneofError(f"Items cannot be written to {out}. Use .csv, .jsonl or .parquet.")
    classes = pipeline.ledger.classes.now()
    has_fields = len(classes.fields) > 1 or bool(classes.of_tags)
    write_verdicts(
        _rows(pipeline),
        (*_OF_THE_ITEM, *_OF_THE_VERDICT, "by", *["labels"] * has_fields),
        out,
        chosen,
    )


def _rows(pipeline: Pipeline) -> Iterator[Row]:
    for numbers in batched(range(1, pipeline.ledger.items.last() + 1), _AT_ONCE):
        for item in pipeline.records.numbered(numbers):
            row = {name: getattr(item, name) for name in (*_OF_THE_ITEM, "by", "labels")}
            row |= {name: getattr(item.verdict, name) for name in _OF_THE_VERDICT}
            yield from [row | {"path": item.path and str(item.path)}] * (item.outcome != "replaced")
