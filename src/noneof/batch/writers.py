"""Verdicts as a table for people, or as JSON Lines, CSV or Parquet for programs."""

import csv
import json
import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len

from noneof.errors import NoneofError, require
from noneof.support.output import check_output, printable, replacing, safe_cell
from noneof.verdict import Row, fields_of, with_a_column_each

# What a table for people shows in any case, under a row, or not at all.
_NO_EXTRAS = {*fields_of("text", explain=True, top=True), "modality"}
_TABLE_BLOCK = 256
_PARQUET_BLOCK = 16_384
_EXCERPT = 48


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


def choose_format(name: str | None, out: Path | None, inputs: Sequence[Path]) -> Format:
    if name is not None and name not in Format.__members__:
        raise NoneofError(f"There is no format {name!r}. Choose from {', '.join(Format)}.")
    asked = Format(name) if name else None
    if out is None:
        if asked is Format.parquet:
            raise NoneofError("Parquet goes to a file. Add --out FILE.parquet.")
        return asked or Format.table
    check_output(out, inputs)
    suffix = out.suffix.lower().lstrip(".")
    name = {"ndjson": "jsonl", "txt": "table"}.get(suffix, suffix)
    if chosen := asked or Format.__members__.get(name):
        if chosen is Format.parquet:
            require("parquet", "pyarrow")
        return chosen
    raise NoneofError(f"The name {out} does not tell the format. Use .csv or .jsonl, or --format.")


def write_verdicts(
    verdicts: Iterator[Row],
    names: Sequence[str],
    out: Path | None,
    format: Format,
    texts: Iterator[str] | None = None,
) -> None:
    if "labels" in names and format is not Format.jsonl:
        verdicts, names = _in_columns(verdicts, names)

    def write_text(file: TextIO) -> None:
        if format is Format.table:
            extras = (name for name in names if not name.startswith(("risk.", "review.")))
            _write_table(verdicts, [name for name in extras if name not in _NO_EXTRAS], file, texts)
        elif format is Format.jsonl:
            for verdict in verdicts:
                file.write(json.dumps({name: verdict[name] for name in names}) + "\n")
        else:
            writer = csv.writer(file)
            writer.writerow(map(safe_cell, names))
            writer.writerows([safe_cell(_flat(v[name])) for name in names] for v in verdicts)

    if out is None:
        if format is not Format.table and hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        write_text(sys.stdout)
    elif format is Format.parquet:
        with replacing(out) as path:
            _write_parquet(verdicts, names, path)
    else:
        # Without a mark Excel takes UTF-8 for a code page. Elsewhere, programs would trip over it.
        encoding = "utf-8-sig" if format is Format.csv and sys.platform == "win32" else "utf-8"
        with replacing(out) as path, path.open("w", encoding=encoding, newline="") as file:
            write_text(file)


def _in_columns(verdicts: Iterator[Row], names: Sequence[str]) -> tuple[Iterator[Row], list[str]]:
    """Gives each field columns of its own."""
    first = list(islice(verdicts, 1))
    added = [name for row in first for name in with_a_column_each(row) if name not in row]
    kept = [name for name in names if name not in ("labels", "fields")]
    return map(with_a_column_each, chain(first, verdicts)), kept + added


def _write_parquet(verdicts: Iterator[Row], names: Sequence[str], path: Path) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    kinds = dict.fromkeys(("confidence", "score", "p_value", "risk"), "double")
    kinds |= dict.fromkeys(("truncated", "review", "pending", "answered"), "bool")
    kinds |= dict.fromkeys(("pages_read", "page", "first_page", "last_page"), "int64")
    kinds |= {n: kinds[n.partition(".")[0]] for n in names if n.startswith(("risk.", "review."))}
    schema = pyarrow.schema([(name, kinds.get(name, "string")) for name in names])

    def cell(verdict: Row, name: str) -> object:
        value = _flat(verdict[name])
        return value if value is None or name in kinds else str(value)

    with ParquetWriter(path, schema) as writer:
        while block := list(islice(verdicts, _PARQUET_BLOCK)):
            columns = {name: [cell(verdict, name) for verdict in block] for name in names}
            writer.write_table(pyarrow.table(columns, schema))


def _flat(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _write_table(
    verdicts: Iterator[Row], extras: list[str], file: TextIO, texts: Iterator[str] | None
) -> None:
    """Written in blocks, so that a long run shows rows as it goes."""
    names = ["id", "status", "closest", "confidence", "p_value", *extras]
    header = [*map(printable, names), "text" if texts else "note"]
    rows = ((_cells(v, names, next(texts) if texts else ""), _reasons(v)) for v in verdicts)
    block, widths = [(header, []), *islice(rows, _TABLE_BLOCK)], [0] * len(header)
    while block:
        for row, _ in block:
            widths = list(map(max, widths, map(cell_len, row)))
        for row, reasons in block:
            file.write("  ".join(map(_padded, row, widths)).rstrip() + "\n")
            file.writelines(f"    {printable(reason)}\n" for reason in reasons)
        block = list(islice(rows, _TABLE_BLOCK))


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def _cells(verdict: Row, names: list[str], text: str) -> list[str]:
    note = text if len(text) <= _EXCERPT else text[: _EXCERPT - 1] + "…"
    formats = {"confidence": ".2f", "p_value": ".4f"}
    cells = ["-" if verdict[n] is None else format(verdict[n], formats.get(n, "")) for n in names]
    note += " (read in part)" * verdict["truncated"]
    is_doubted = verdict["review"] and verdict["status"] == "known"
    cells.append(verdict["error"] or ("(for review) " * is_doubted + note).strip())
    return [printable(cell) for cell in cells]


def _reasons(row: Row) -> list[str]:
    reasons = [
        f"near {near['label']} ({near['similarity']:.2f}): {near['text'] or near['id'] or ''}"
        for near in row.get("neighbours", ())
    ]
    if words := row.get("strange_words"):
        effects = (f"{each['words']} ({each['effect']:.2f})" for each in words)
        reasons.append(f"strangest words: {', '.join(effects)}")
    if row.get("read_text"):
        reasons.append(f"read: {row['read_text'][:200]}")
    if row["top"]:
        classes = (f"{each['label']} ({each['probability']:.2f})" for each in row["top"])
        reasons.append(f"likeliest: {', '.join(classes)}")
    if row.get("modality"):
        reasons.append(f"strangest: the {row['modality']} of page {row['page']}")
    return reasons
