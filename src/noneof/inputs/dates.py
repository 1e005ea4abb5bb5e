"""Puts the rows of a table in the order in which they came."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from noneof.errors import NoneofError, listed
from noneof.inputs.example import Example
from noneof.inputs.tables.names import plain_name

# The first that a table has is taken.
_USUAL = "createdat created createddate createdon creationdate syscreatedon openedat opened "
_USUAL += "datereceived receivedat received date datetime timestamp time erstellt erstelltam datum"
_DAY_FIRST = re.compile(r"\d\d?\.|(1[3-9]|[23]\d)[/-]")
_MOSTLY = 0.9


def with_dates_only(examples: list[Example], column: str | None) -> list[Example]:
    """Each keeps one of its cells: that of the named column, or of one with a date's usual name."""
    header = [name for name, _ in next((each.cells for each in examples if each.cells), ())]
    by_name = {plain_name(name): name for name in header[::-1]}
    if column and plain_name(column) not in by_name:
        has = f"It has {listed(header)}." if header else "It is no table."
        raise NoneofError(f"The data has no column {column!r} for the date. {has}")
    wanted = [plain_name(column)] if column else _USUAL.split()
    name = next((by_name[each] for each in wanted if each in by_name), None)
    examples = [
        replace(e, cells=tuple(cell for cell in e.cells if cell[0] == name)) for e in examples
    ]
    if column and not _times(examples):
        raise NoneofError(
            f"The column {column!r} does not hold dates. Write them as in 2026-12-31."
        )
    return examples


def oldest_first(examples: Sequence[Example]) -> list[Example]:
    """By their dates. Without any they stay as they are, unless their ids count down."""
    ids = [re.findall(r"\d{1,18}", each.id)[-1:] for each in examples if each.columns.id]
    steps = [int(a[0]) > int(b[0]) for a, b in pairwise(ids) if a and b]
    times = _times(examples)
    if times and times[0] != times[-1]:
        is_reversed = times[0] > times[-1]
    else:
        is_reversed = sum(steps) > _MOSTLY * len(examples)
    # Rows of one day keep the order that the table has them in.
    order = range(len(examples))[:: -1 if is_reversed else 1]
    return [examples[n] for n in (sorted(order, key=times.__getitem__) if times else order)]


def has_dates(examples: Sequence[Example]) -> bool:
    return bool(_times(examples[:100]))


def _times(examples: Sequence[Example]) -> list[float]:
    """Empty unless most have a date. A row without one goes with the row before it."""
    cells = [(each.cells[0][1] or "").strip() if each.cells else "" for each in examples]
    is_day_first = any(map(_DAY_FIRST.match, cells))
    found = {cell: _time(cell, is_day_first) for cell in set(cells)}
    known = [time for cell in cells if (time := found[cell]) is not None]
    if len(known) <= len(cells) / 2:
        return []
    times = known[:1]
    for cell in cells:
        times.append(found[cell] or times[-1])
    return times[1:]


def _time(cell: str, is_day_first: bool) -> float | None:
    from dateutil import parser

    with suppress(ValueError):
        return float(cell)  # A spreadsheet's number for a day, or the seconds since 1970.
    with suppress(ValueError, OverflowError):
        time: datetime = parser.parse(cell, dayfirst=is_day_first and not cell[:4].isdecimal())
        return (
            time.replace(tzinfo=time.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
        ).total_seconds()
    return None
