"""Gives the values inside a table's nested cells columns of their own, such as `labels.name`."""

import ast
import json
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from noneof.inputs.tables.grid import Record, Table
from noneof.support.batches import first_batch

# The keys under which trackers put what an object is called, the most readable first.
_NAMES = ("display_value", "name", "displayName", "title", "label", "login", "value")
_SAMPLE_ROWS = 200
_DEEPEST = 3


def with_inner_columns(table: Table) -> tuple[Table, set[str]]:
    """The table, in which an object stands for its name, and the columns that were added to it."""
    records = map(_flat_record, table.records)
    top = first_batch(records, _SAMPLE_ROWS, lambda record: len(str(record)))
    inner = {key: None for each in top if isinstance(each, dict) for key in each if "." in key}
    added = [key for key in inner if key not in table.header]
    return replace(table, header=[*table.header, *added], records=chain(top, records)), set(added)


def name_of(value: Any) -> Any:
    """What an object is called, or each object of a list. Any other value stays as it is."""
    if isinstance(value, dict):
        return next((value[key] for key in _NAMES if value.get(key) is not None), value)
    return list(map(name_of, value)) if _holds_objects(value) else value


def unprinted(cell: Any) -> Any:
    """The list or the object that a cell of a CSV file holds as JSON, or as Python prints it."""
    if isinstance(cell, str) and cell.startswith(("[", "{")) and cell.endswith(("]", "}")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return value if isinstance(value := parse(cell), list | dict) else cell
    return cell


def _flat_record(record: Record) -> Record:
    if not isinstance(record, dict):
        return record
    flat = dict(record)
    for column, value in record.items():
        if isinstance(value, dict | list):
            flat = _inside(str(column), value, _DEEPEST) | flat
    return flat


def _inside(column: str, value: Any, depth: int) -> dict[str, Any]:
    if _holds_objects(value):
        keys = dict.fromkeys(key for each in value for key in each)
        return {f"{column}.{key}": [each.get(key) for each in value] for key in keys}
    found: dict[str, Any] = {}
    for key, inner in value.items() if isinstance(value, dict) and depth else ():
        found |= {f"{column}.{key}": inner} | _inside(f"{column}.{key}", inner, depth - 1)
    return found


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)
