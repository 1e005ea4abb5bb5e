"""CSV and its relatives."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile

from noneof.errors import log
from noneof.inputs.decoding import LONGEST_LINE
from noneof.inputs.tables import grid
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.grid import Cells, Table, filled
from noneof.inputs.tables.names import is_name
from noneof.support.batches import first_batch

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 400


def read_delimited(lines: Iterator[str], columns: Columns, name: str) -> Table:
    sample = first_batch(lines, _SAMPLE_LINES, len)
    if sample and (stated := re.fullmatch(r'"?sep=([^"\s]|\t)"?\s*', sample[0], re.IGNORECASE)):
        separator, sample = stated[1], sample[1:]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _evidence(sample, candidate, columns))
    rows = split_rows(chain(sample, lines), separator, name)
    if _evidence(sample, separator, columns)[1] < 2:
        # A single column needs no quotes, so its texts may hold any separator.
        rows = (_rejoined(cells, separator) for cells in rows)
    return grid.from_grid(rows, columns, name)


def starts_with_header(line: str, columns: Columns) -> bool:
    """Whether a stream of unknown format is a table rather than one text a line."""
    readings = (next(split_rows([line], separator)) for separator in _SEPARATORS)
    return any(columns.recognised(cells) >= min(len(cells), 2) > 0 for cells in readings)


def split_rows(lines: Iterable[str], separator: str, name: str | None = None) -> Iterator[Cells]:
    """Rows of cells. A stray quote is a letter of its own line, and swallows no rows after it."""
    csv.field_size_limit(LONGEST_LINE)
    source = iter(lines)
    again: deque[str] = deque()
    used: list[str] = []
    width = 0

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(source, None)) is not None:
            used.append(line)
            yield line

    is_tsv = separator == "\t"
    while True:
        reader = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=not is_tsv)
        try:
            for cells in reader:
                if is_tsv and _are_whole_rows(used, width):
                    if name:
                        log.warning(
                            f"{name}: the quote that opens {used[0][:40]!r} is read as a letter."
                        )
                    yield from (line.rstrip("\n").split(separator) for line in used)
                else:
                    width = len(cells) if filled(cells) else width
                    yield cells if used[0].strip() else []
                used.clear()
            return
        except csv.Error:
            yield _split_loosely(used[0], separator)
            again.extendleft(reversed(used[1:]))
            used.clear()


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Many programs write TSV without quoting. A quoted cell would hardly hold just these tabs."""
    whole = (line.count("\t") + 1 == width for line in lines if line.strip())
    return len(lines) > 1 and width > 1 and all(whole)


def _split_loosely(line: str, separator: str) -> Cells:
    # Spaces after a closing quote are padding; any other fault makes the quotes plain letters.
    trimmed = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line.rstrip("\n"))
    try:
        return next(csv.reader([trimmed], delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        return line.rstrip("\n").split(separator)


def _rejoined(cells: Cells, separator: str) -> Cells:
    return [separator.join(cells)] if len(cells) > 1 else cells


def _evidence(sample: list[str], separator: str, columns: Columns) -> tuple[int, int, int]:
    """Roles in the header, the table's width, and the rows that agree with it."""
    rows = list(dropwhile(lambda cells: not filled(cells), split_rows(sample, separator)))
    roles, position = grid.find_header(rows[: grid.HEADER_SEARCH_ROWS], columns)
    widths = Counter(map(len, filter(filled, rows[position:])))
    width = len(rows[position]) if rows else 1
    # Above a header that nothing marks, the lines may as well be texts without a separator.
    if not roles and position and (widths.total() < 3 or not all(map(is_name, rows[position]))):
        width = 1
    if not roles and widths[width] < 0.8 * widths.total():
        width = 1
    return roles, min(width, 2), widths[width]
