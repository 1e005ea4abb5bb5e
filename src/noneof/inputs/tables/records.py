"""The records of a table to examples."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from noneof.errors import UnreadableError, listed, log
from noneof.inputs.context import as_context
from noneof.inputs.example import Box, ColumnNames, Example, as_text, is_missing, text_example
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.grid import Table
from noneof.inputs.tables.labels import LabelReader
from noneof.inputs.tables.names import repeated
from noneof.inputs.tables.nested import name_of, with_inner_columns
from noneof.inputs.vectors import vector_example
from noneof.support.batches import first_batch
from noneof.support.output import unescaped

# OCR engines overshoot the page a little. Far more means pixels, or another scale.
_OVERSHOOT = 50
_SAMPLE_ROWS = 100


def examples_of(table: Table, columns: Columns, name: str, path: Path | None) -> Iterator[Example]:
    """Paths in the table are relative to its file."""
    table, inner = with_inner_columns(table)
    top = first_batch(table.records, _SAMPLE_ROWS, lambda record: len(str(record)))
    sample = {c: [name_of(r.get(c)) for r in top if isinstance(r, dict)] for c in table.header}
    # An inner column is read only by name, or `labels.description` would rival `body`.
    asked = {*columns.named, *columns.remembered.all()}
    header = [column for column in table.header if column not in inner - asked]
    found, several = columns.find(header, name, sample)
    if columns.labels == "ignored" and "picked" not in found:
        found.pop("label", None)
    single = {role: found[role] for role in ColumnNames._fields if role in found}
    names, more_text = ColumnNames(**single, **several), several["more_text"]  # type: ignore[arg-type]
    if table.has_header:
        _say_what_is_read(names, name if table.sheet is None else f"{name}, sheet {table.sheet!r}")
    for column in (*found.values(), *more_text, *names.more_labels):
        if repeated(column, 2) in table.header:
            log.warning(
                f"{name} has several columns called {column!r}, and the first is read. The next is "
                f"called {repeated(column, 2)!r} here. --tags-column reads them all as tags."
            )
    labels = LabelReader(names, table.header, sample, name)
    source, folder = (str(path), path.parent) if path else (None, Path())
    for number, record in enumerate(chain(top, table.records), start=1):
        if isinstance(record, UnreadableError):
            yield Example(str(number), source=source, error=str(record))
            continue
        cells = {role: name_of(record.get(column)) for role, column in found.items()}
        if picked := "picked" in cells:
            cells = {role: unescaped(c) if isinstance(c, str) else c for role, c in cells.items()}
        given_id = as_text(cells.get("id"))
        row_id = given_id or str(number)
        row: dict[str, Any] = labels.read(record, row_id, picked) | {
            "context": as_context({c: _flat(name_of(record.get(c))) for c in names.context}),
            "group": as_text(cells.get("group")),
            "picked": picked,
            "columns": names,
        }
        if columns.keep:
            row["cells"] = tuple(
                (c, _kept(record.get(c))) for c in table.header if c and c not in inner
            )
        if "vector" in cells:
            yield vector_example(row_id, cells["vector"], source=source, **row)
        elif "text" in cells:
            further = (name_of(record.get(column)) for column in more_text)
            texts = filter(None, map(as_text, [cells["text"], *further]))
            text = "\n\n".join(texts) if more_text else cells["text"]
            yield text_example(row_id, text, source=source, **row)
        elif written := as_text(cells["path"]):
            file = _locate(folder, written)
            page = as_text(cells.get("page")) or ""
            example = Example(
                given_id or str(file),
                path=file,
                source=str(file),
                page=int(page) if picked and page.isdecimal() else None,
                encoding=columns.encoding,
                **row,
            )
            yield _with_words(example, cells.get("words"), cells.get("boxes"))
        else:
            yield Example(row_id, source=source, error="the row names no file", **row)


def _say_what_is_read(names: ColumnNames, table: str) -> None:
    single = {role: [name] for role, name in names._asdict().items() if isinstance(name, str)}
    single.get("text", []).extend(names.more_text)
    for role, more in {
        "label": names.more_labels,
        "tags": names.tags,
        "context": names.context,
    }.items():
        single |= {role: [*single.get(role, ()), *more]} if more else {}
    roles = "; ".join(f"the {role} from {listed(columns)}" for role, columns in single.items())
    log.info(f"{table}: reading {roles}.")


def _flat(value: object) -> object:
    return _kept(value) if isinstance(value, dict) else value


def _kept(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.encode(errors="replace").decode() if isinstance(value, str) else as_text(value)


def _locate(folder: Path, written: str) -> Path:
    """Beside the table, else from the working folder. Windows separators are understood."""
    choices = folder / written, folder / written.replace("\\", "/"), Path(written)
    return next((choice for choice in choices if os.path.exists(choice)), choices[0])


def _with_words(example: Example, words: Any, boxes: Any) -> Example:
    if _is_blank(words) and _is_blank(boxes):
        return example
    try:
        words, boxes = _as_list(words, "words"), _as_list(boxes, "boxes")
        if len(words) != len(boxes):
            raise UnreadableError(f"{len(words)} words have {len(boxes)} boxes; give one for each")
        texts = map(as_text, words)
        pairs = [(text, _box(box, text)) for text, box in zip(texts, boxes, strict=True) if text]
        if len(pairs) > 1 and max(max(box) for _, box in pairs) <= 1:
            raise UnreadableError("the boxes lie within 0 to 1; scale them to 0-1000")
    except UnreadableError as error:
        return replace(example, error=str(error))
    return replace(example, words=tuple(w for w, _ in pairs), boxes=tuple(b for _, b in pairs))


def _is_blank(value: object) -> bool:
    return is_missing(value) or (isinstance(value, str) and not value.strip())


def _as_list(value: Any, column: str) -> list[Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
        if isinstance(value, str | dict):
            raise TypeError
        return list(value)
    except (TypeError, ValueError):
        raise UnreadableError(f"`{column}` is not a list; write it as a JSON array") from None


def _box(box: Any, word: str) -> Box:
    def unusable(shown: object, fault: str) -> UnreadableError:
        return UnreadableError(f"the box {shown} of {word[:40]!r} {fault}")

    try:
        x0, y0, x1, y1 = (round(float(value)) for value in box)
    except (TypeError, ValueError, OverflowError):
        raise unusable(str(box)[:60], "is not four numbers") from None
    corners = [x0, y0, x1, y1]
    if min(corners) < -_OVERSHOOT or max(corners) > 1000 + _OVERSHOOT:
        raise unusable(corners, "lies off the page; scale boxes to 0-1000")
    if x1 < x0 or y1 < y0:
        raise unusable(corners, "is inside out; give [left, top, right, bottom]")
    x0, y0, x1, y1 = (min(max(value, 0), 1000) for value in corners)
    return x0, y0, x1, y1
