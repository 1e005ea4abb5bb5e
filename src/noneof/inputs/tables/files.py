"""A table file, or standard input, to examples, one row at a time."""

import re
import sys
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO

from noneof.errors import NoneofError, first_line
from noneof.inputs.decoding import LONGEST_LINE, MAX_FILE_BYTES, decoded_lines
from noneof.inputs.example import Example
from noneof.inputs.tables import workbooks
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.delimited import read_delimited, starts_with_header
from noneof.inputs.tables.grid import Table, single_column
from noneof.inputs.tables.json_rows import read_json
from noneof.inputs.tables.parquet import read_parquet
from noneof.inputs.tables.records import examples_of

STDIN = Path("-")
TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", *workbooks.SUFFIXES}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, columns: Columns, name: str | None = None) -> Iterator[Example]:
    """Reads a table's rows. `name` is what its owner calls it, if the path is that of a copy."""
    name = name or ("standard input" if path == STDIN else str(path))
    if suffix_of(path) == ".numbers":
        raise NoneofError(f"{name}: this kind of workbook is not read. Save it as .xlsx or CSV.")
    if columns.sheet is not None and suffix_of(path) not in workbooks.SUFFIXES:
        raise NoneofError(
            f"{name} is no workbook, so it has no sheet {columns.sheet!r}. Drop --sheet."
        )
    try:
        with sys.stdin.buffer if path == STDIN else path.open("rb") as stream:
            table = _parse(stream, suffix_of(path), columns, name)
            yield from examples_of(table, columns, name, path)
    except NoneofError:
        raise
    except PermissionError:
        raise NoneofError(f"{name} may not be read. Check its permissions.") from None
    except MemoryError:
        raise NoneofError(f"{name} does not fit in memory. Split it, or save it as CSV.") from None
    except Exception as error:  # gzip, zipfile, openpyxl and pyarrow each have their own.
        raise NoneofError(
            f"{name} is damaged or cut short ({first_line(error)}). Export it again."
        ) from error


def _parse(stream: IO[bytes], suffix: str, columns: Columns, name: str) -> Table:
    if suffix == ".parquet":
        return read_parquet(stream)
    if suffix in workbooks.SUFFIXES:
        return workbooks.read_workbook(stream, suffix, columns, name)
    # A JSON array is often written as one line.
    longest = MAX_FILE_BYTES if suffix == ".json" else LONGEST_LINE
    lines = decoded_lines(stream, name, columns.encoding, longest)
    if suffix in (".csv", ".tsv"):
        return read_delimited(lines, columns, name)
    if suffix in TABLE_SUFFIXES:
        return read_json(lines, name, by_line=suffix != ".json")
    top = list(islice(dropwhile(str.isspace, lines), 1))
    lines = chain(top, lines)
    if top and re.match(r'\s*(\{\s*("|$)|\[\s*([{"]|$))', top[0]):
        return read_json(lines, name, by_line=True)
    # Where a named column is missing, the error can then name the columns that are there.
    if (top and starts_with_header(top[0], columns)) or columns.named:
        return read_delimited(lines, columns, name)
    return single_column(line.strip() for line in lines if line.strip())


def has_several_sheets(path: Path) -> bool:
    """Whether it is a workbook that holds more than its one table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        return len(CalamineWorkbook.from_path(path).sheet_names) > 1
    except (CalamineError, OSError):
        return False
