"""Workbooks: which sheet holds the data, and its cells as they are shown."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import IO, Any

from noneof.errors import NoneofError, listed, log
from noneof.inputs.tables import grid
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.grid import Cells, Table, filled

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ABOUT_THE_DATA = re.compile(
    r"legend|read ?me|cover|about|instruction|glossary|\b(?:key|info|codes?|lookup|categories)\b",
    re.IGNORECASE,
)
# The first and the last cell of a merged area, each as (row, column) from 0.
Merged = tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[Cells]]
    merged: Callable[[], Sequence[Merged]]
    visible: bool
    active: bool = False

    def top(self, count: int) -> list[Cells]:
        return list(islice(self.rows(), count))


def read_workbook(stream: IO[bytes], suffix: str, columns: Columns, name: str) -> Table:
    sheet = _chosen(sheets_of(stream, suffix), columns, name)
    rows = _filled_down(sheet.rows(), sheet.merged())
    return replace(grid.from_grid(rows, columns, name, is_sheet=True), sheet=sheet.name)


def sheets_of(stream: IO[bytes], suffix: str) -> list[Sheet]:
    # Only openpyxl tells the active sheet, and the format under which 7 is shown as 007.
    return _by_openpyxl(stream) if suffix in (".xlsx", ".xlsm") else _by_calamine(stream)


def _chosen(sheets: list[Sheet], columns: Columns, name: str) -> Sheet:
    if columns.sheet is not None:
        named = [sheet for sheet in sheets if sheet.name.casefold() == columns.sheet.casefold()]
        if not named:
            names = listed(sheet.name for sheet in sheets)
            raise NoneofError(f"{name} has no sheet {columns.sheet!r}. Choose from {names}.")
        return named[0]
    tops = {sheet: sheet.top(grid.HEADER_SEARCH_ROWS) for sheet in sheets if sheet.visible}
    sizes = {sheet: sum(map(any, top)) for sheet, top in tops.items()}
    if not (used := [sheet for sheet in tops if sizes[sheet]]):
        return sheets[0]

    def likelihood(sheet: Sheet) -> tuple[bool, bool, bool, int]:
        has_header = grid.find_header(tops[sheet], columns)[0] > 0
        is_long = 2 * sizes[sheet] >= max(sizes.values())
        is_open = sheet.active and has_header and sizes[sheet] > 1
        return not _ABOUT_THE_DATA.search(sheet.name), is_long or is_open, has_header, sheet.active

    best = max(used, key=likelihood)
    if len(used) > 1:
        log.warning(
            f"{name} has {len(used)} sheets; only {best.name!r} is read. --sheet names another."
        )
    return best


def _filled_down(rows: Iterable[Cells], merged: Sequence[Merged]) -> Iterator[Cells]:
    """A cell that is merged with those under it holds for each of their rows."""
    starts: dict[int, list[Merged]] = {}
    for area in merged:
        starts.setdefault(area[0][0], []).append(area)
    carried: dict[int, tuple[str, int]] = {}
    for number, given in enumerate(rows):
        cells = list(given)
        for column, (value, last_row) in carried.items():
            if number <= last_row and filled(given):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        for (_, column), (last_row, _) in starts.get(number, ()):
            carried[column] = cells[column] if column < len(cells) else "", last_row
        yield cells


def _by_openpyxl(stream: IO[bytes]) -> list[Sheet]:
    from openpyxl import load_workbook
    from openpyxl.utils import range_boundaries

    def rows(sheet: Any) -> Iterator[Cells]:
        sheet.reset_dimensions()  # Some writers state a wrong size, which would hide rows.
        for row in sheet.iter_rows():
            cells = [_as_shown(cell.value, cell.number_format) for cell in row]
            yield cells if any(cells) else []

    def merged(sheet: Any) -> list[Merged]:
        # A sheet that is streamed does not list them.
        with sheet._get_source() as source:
            areas = re.findall(rb"mergeCell ref=.([A-Z]+\d+:[A-Z]+\d+)", source.read())
        corners = (range_boundaries(area.decode()) for area in areas)
        return [((top - 1, left - 1), (end - 1, right - 1)) for left, top, right, end in corners]

    def as_sheet(sheet: Any) -> Sheet:
        visible, active = sheet.sheet_state == "visible", sheet is book.active
        return Sheet(sheet.title, partial(rows, sheet), partial(merged, sheet), visible, active)

    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(stream, read_only=True, data_only=True)
    return list(map(as_sheet, book.worksheets))


def _by_calamine(stream: IO[bytes]) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)

    def rows(name: str) -> Iterator[Cells]:
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
            cells = list(map(_as_shown, row))
            yield cells if any(cells) else []

    def merged(name: str) -> Sequence[Merged]:
        return book.get_sheet_by_name(name).merged_cell_ranges or []

    def as_sheet(sheet: Any) -> Sheet:
        visible = sheet.visible == SheetVisibleEnum.Visible
        return Sheet(sheet.name, partial(rows, sheet.name), partial(merged, sheet.name), visible)

    return list(map(as_sheet, book.sheets_metadata))


def _as_shown(value: object, number_format: str | None = None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        # Excel keeps 007 as the number 7 under the format 000.
        digits = len(number_format) if number_format and set(number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    return str(value).replace("_x000D_", "")
