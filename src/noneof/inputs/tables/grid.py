"""Rows of cells to a table: finds the header under any title, and skips empty rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile
from statistics import median
from typing import Any

from noneof.errors import UnreadableError, log
from noneof.inputs.decoding import TOO_LONG, TOO_LONG_REASON
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.names import UNNAMED, is_name, plain_name, told_apart
from noneof.support.batches import first_batch

HEADER_SEARCH_ROWS = 300
# A lone cell further down is more likely a text that happens to be a column's name.
_LONE_HEADER_ROWS = 30
Cells = Sequence[str]
Record = dict[str, Any] | UnreadableError


@dataclass
class Table:
    header: list[str]
    records: Iterator[Record]
    sheet: str | None = None
    #: False where the header is made up, as for a list of texts.
    has_header: bool = True


def single_column(values: Iterable[object]) -> Table:
    return Table(["text"], ({"text": value} for value in values), has_header=False)


def filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(rows: Sequence[Cells], columns: Columns) -> tuple[int, int]:
    """How many roles the likeliest header fills, and its position."""
    best_roles, best = 0, 0
    widest_above = widest_since_a_gap = 0
    for position, cells in enumerate(rows):
        roles, width = columns.recognised(cells), filled(cells)
        if width < 2 and position > _LONE_HEADER_ROWS:
            roles = 0
        # One usual name may be a cell of data, unless all above it looks like a title.
        under_a_title = widest_above < max(width, 2)
        after_a_gap = widest_since_a_gap < 2 <= width and _are_names(cells)
        stands_out = roles > 1 or under_a_title or after_a_gap or bool(columns.named)
        displaces = roles > 0 and width > 1 and best_roles > 0 and _is_title(rows, best, position)
        if (roles > best_roles and stands_out) or (displaces and _are_names(cells)):
            best_roles, best = roles, position
        widest_above = max(widest_above, width)
        widest_since_a_gap = max(widest_since_a_gap, width) if width else 0
    if best_roles or not widest_above:
        return best_roles, best
    wide = [n for n, cells in enumerate(rows) if filled(cells) >= min(widest_above, 2)]
    return 0, next((n for n in wide if not _is_caption(rows[n])), wide[0])


def from_grid(rows: Iterator[Cells], columns: Columns, name: str, is_sheet: bool = False) -> Table:
    rows = dropwhile(lambda cells: not filled(cells) and cells != [""], rows)
    top = first_batch(rows, HEADER_SEARCH_ROWS, lambda cells: sum(map(len, cells)))
    roles, position = find_header(top, columns)
    if not roles and all(filled(cells[1:]) == 0 for cells in top):
        _notice_a_possible_header([cells[0] for cells in top if filled(cells)], name)
        texts = _records(["text"], filter(filled, chain(top, rows)), name, is_sheet)
        return Table(["text"], texts, has_header=False)
    if skipped := sum(map(bool, map(filled, top[:position]))):
        log.warning(f"{name}: skipped {skipped} row(s) above the header.")
    header = [cell.strip() for cell in top[position]]
    if is_sheet:
        # Under a merged header cell, or beside the table, a column has no name of its own.
        header += [""] * (max(map(len, top)) - len(header))
        header = [cell or f"{UNNAMED}{number}" for number, cell in enumerate(header, start=1)]
    records = _records(header, chain(top[position + 1 :], rows), name, is_sheet)
    return Table(told_apart(header), records)


def _are_names(cells: Cells) -> bool:
    return all(map(is_name, filter(None, cells)))


def _is_caption(cells: Cells) -> bool:
    """Such as "Description:, March export"."""
    colons = [cell.strip().endswith(":") for cell in cells if cell.strip()]
    return not all(colons) and colons[0]


def _is_title(rows: Sequence[Cells], position: int, rival: int) -> bool:
    """Whether a row that holds a usual name is a title, going by a later row that holds one too."""
    below = rows[rival + 1 : rival + 2]
    starts_a_table = not filled(rows[rival - 1]) and bool(below) and filled(below[0]) > 0
    is_plain_header = {"text", "label"} & set(map(plain_name, rows[position]))
    is_near = rival - position < 8
    return _is_caption(rows[position]) or (starts_a_table and is_near and not is_plain_header)


def _notice_a_possible_header(texts: list[str], name: str) -> None:
    lengths = [len(text.split()) for text in texts]
    if len(texts) > 2 and is_name(texts[0]) and 2 * lengths[0] < median(lengths[1:]):
        log.warning(
            f"{name}: the first row, {texts[0]!r}, is read as a text. If it is a header, name it "
            "with --text-column."
        )


def _records(
    header: list[str], rows: Iterator[Cells], name: str, is_sheet: bool
) -> Iterator[Record]:
    repeats, names, keys = 0, [cell.casefold() for cell in header], told_apart(header)
    for cells in rows:
        # A lone quoted "" is an empty text. Any other row with nothing in it is spacing.
        if not filled(cells) and not (len(header) == 1 and cells == [""]):
            continue
        own = [cell.strip("\ufeff ").casefold() for cell in cells]
        same = sum(cell == usual != "" for cell, usual in zip(own, names, strict=False))
        if same == filled(cells) >= min(len(header), 2) - is_sheet and same:
            repeats += 1
        elif cells[0] == TOO_LONG:
            yield UnreadableError(TOO_LONG_REASON)
        elif filled(cells[len(header) :]) and not is_sheet:
            yield UnreadableError(
                f"the row has {len(cells)} cells under a header of {len(header)}; "
                "put quotes around cells that hold the separator"
            )
        else:
            yield dict(zip(keys, cells, strict=False))
    if repeats:
        log.warning(f"{name}: skipped {repeats:,} row(s) that repeat the header.")
