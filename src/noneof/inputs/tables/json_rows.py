"""JSON and JSON Lines. Numbers stay as typed."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from noneof.errors import NoneofError, UnreadableError, listed, log
from noneof.inputs.decoding import MAX_FILE_BYTES, TOO_LONG, TOO_LONG_REASON
from noneof.inputs.tables.grid import Record, Table
from noneof.inputs.tables.names import plain_name, rank, wordiness
from noneof.support.batches import batched, first_batch

_HEADER_ROWS = 200
_STATUS_WORDS = 2
_ROW_LISTS = {"data", "items", "results", "rows", "records", "texts", "messages", "tickets"}
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def read_json(lines: Iterator[str], name: str, *, by_line: bool) -> Table:
    """`by_line` is what the file's name suggests, but its content decides."""
    lines = (line for line in lines if line.strip())
    top = list(islice(lines, 2))
    first = _record(top[0]) if top else {}
    pretty = bool(top) and top[0].strip() in ("[", "{")
    is_array = bool(top) and top[0].lstrip().startswith("[")
    several = len(top) == 2 and not isinstance(first, UnreadableError)
    is_envelope = len(top) == 1 and isinstance(first, dict) and bool(_tables_in(first))
    if not top or several or (by_line and not (pretty or is_array or is_envelope)):
        return _table(map(_record, chain(top, lines)))
    whole = next(batched(chain(top, lines), MAX_FILE_BYTES, len, MAX_FILE_BYTES + 1))
    if sum(map(len, whole)) > MAX_FILE_BYTES or f"{TOO_LONG}\n" in whole:
        raise NoneofError(
            f"{name} is too long to be read whole (over {MAX_FILE_BYTES // 10**6} MB). "
            "Save it as JSON Lines, with a line for each row."
        )
    try:
        value = _DECODER.decode("".join(whole))
    except (ValueError, RecursionError) as error:
        raise NoneofError(f"{name} is not valid JSON ({error}). Correct it there.") from None
    return _table(map(_as_record, _rows(value, name)))


def _rows(value: Any, name: str) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    if len(tables := _tables_in(value)) > 1:
        raise NoneofError(f"{name} holds several tables: {listed(tables)}. Save each on its own.")
    for place, rows in tables.items():
        log.info(f"{name}: reading the rows under {place!r}.")
        return rows
    if value and all(isinstance(item, dict) for item in value.values()):  # As pandas writes it.
        keys = dict.fromkeys(key for column in value.values() for key in column)
        return [{column: cells.get(key) for column, cells in value.items()} for key in keys]
    if not lists or len(lists) < len(value):
        return [value]
    if len({len(column) for column in lists.values()}) > 1:
        raise NoneofError(
            f"{name}: the lists {listed(lists)} differ in length. Give a list of rows."
        )
    return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]


def _tables_in(value: dict[str, Any]) -> dict[str, list[Any]]:
    """The lists of rows in a service's answer, however deep. Those with a text win."""
    tables = dict(_lists_in(value, ""))
    with_text = {
        place: rows
        for place, rows in tables.items()
        if isinstance(rows[0], dict) and any(rank(key, "text") for key in rows[0])
    }
    own_texts = [item for key, item in value.items() if rank(key, "text")]
    has_several = any(len(rows) > 1 for rows in with_text.values())
    is_a_row = wordiness(own_texts) > _STATUS_WORDS and not has_several
    return {} if is_a_row and not tables.keys() & _ROW_LISTS else with_text or tables


def _lists_in(value: dict[str, Any], place: str) -> Iterator[tuple[str, list[Any]]]:
    holds_columns = all(isinstance(item, list) for item in value.values())
    for key, item in value.items():
        if isinstance(item, dict):
            yield from _lists_in(item, f"{place}{key}.")
        elif isinstance(item, list) and item:
            are_texts = not holds_columns and key in _ROW_LISTS and wordiness(item[:100]) > 0
            if isinstance(item[0], dict) or are_texts:
                yield place + key, item


def _record(line: str) -> Record:
    if line.startswith(TOO_LONG):
        return UnreadableError(TOO_LONG_REASON)
    try:
        return _as_record(_DECODER.decode(line.lstrip("\ufeff")))
    except (ValueError, RecursionError) as error:
        reason = str(error).split(":")[0]
        return UnreadableError(f"the line is not valid JSON ({reason}); correct it")


def _as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {"text": value}


def _table(records: Iterator[Record]) -> Table:
    top = first_batch(records, _HEADER_ROWS, lambda record: len(str(record)))
    # Rows may spell a key differently.
    spelling: dict[str, str] = {}
    for key in (key for record in top if isinstance(record, dict) for key in record):
        spelling.setdefault(plain_name(key), key)
    header = set(spelling.values())

    def respelled(record: Record) -> Record:
        if not isinstance(record, dict) or record.keys() <= header:
            return record
        return {spelling.get(plain_name(key), key): value for key, value in record.items()} | record

    return Table(list(spelling.values()) or ["text"], map(respelled, chain(top, records)))
