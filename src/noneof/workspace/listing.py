"""Lists a workspace's items: those that fit a search, or all of them as a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from noneof.batch.writers import Format, choose_format, write_verdicts
from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label, as_text
from noneof.support.batches import batched
from noneof.verdict import Item, Outcome, Row
from noneof.workspace.ledger.items import Filter
from noneof.workspace.pipeline import Pipeline

_OF_THE_ITEM = ("id", "time", "label", "outcome", "pending", "answered", "text", "path")
_OF_THE_VERDICT = ("closest", "risk", "error")
_AT_ONCE = 1000


class Search(NamedTuple):
    """The filters of `Workspace.items`, with classes and fields by their names."""

    search: str | None = None
    label: Label | None = None
    outcome: str | None = None
    pending: bool | None = None
    field: str | None = None
    by: str | None = None
    rule: str | None = None


def find_items(
    pipeline: Pipeline, count: int, before: str | None, wanted: Search, keeps_blind: bool = False
) -> list[Item]:
    """The latest items that fit, from the one before `before` on."""
    if wanted.outcome not in (None, *get_args(Outcome)):
        raise NoneofError(
            f"There is no outcome {wanted.outcome!r}. Choose from {listed(get_args(Outcome))}."
        )
    ledger, records, classes = pipeline.ledger, pipeline.records, pipeline.ledger.classes.now()
    end = records.find([before])[0]["number"] if before else ledger.items.last() + 1
    named = (classes.find(wanted.label, number) for number in classes.fields)
    in_the_ledger = Filter(
        search=wanted.search,
        label=None if wanted.label is None else [each.number for each in named if each],
        outcome=wanted.outcome,
        pending=wanted.pending,
        field=None if wanted.field is None else classes.field(wanted.field),
        person=as_text(wanted.by),
        rule=as_text(wanted.rule),
        keeps_blind=keeps_blind,
    )
    return records.items(list(ledger.items.latest(count, end, in_the_ledger)))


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
