"""Verdicts as a table for people, or as JSON Lines, CSV or Parquet for programs."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len

from noneof.cli.terminal import printable
from noneof.errors import NoneofError
from noneof.spreadsheet import safe_cell
from noneof.verdict import PAGE_FIELDS, Verdict

_TABLE_BLOCK, _PARQUET_BLOCK, _EXCERPT = 256, 16_384, 48


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


def choose_format(asked: Format | None, out: Path | None, inputs: Sequence[Path]) -> Format:
    if out is None:
        if asked is Format.parquet:
            raise NoneofError("Parquet goes to a file. Add --out FILE.parquet.")
        return asked or Format.table
    check_output(out, inputs)
    suffix = out.suffix.lower().lstrip(".")
    name = {"ndjson": "jsonl", "txt": "table"}.get(suffix, suffix)
    if chosen := asked or Format.__members__.get(name):
        return chosen
    raise NoneofError(f"The name {out} does not tell the format. Use .csv or .jsonl, or --format.")


def check_output(out: Path, inputs: Sequence[Path]) -> None:
    if out.is_dir():
        raise NoneofError(f"{out} is a folder. Name a file to write.")
    if out.exists() and any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise NoneofError(f"Writing {out} would overwrite one of the inputs. Choose another name.")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A file takes its name only when it is complete, so a failed run destroys nothing."""
    if out.exists() and not out.is_file():
        yield out  # A pipe or a device.
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.partial")
    try:
        yield partial
        os.replace(partial, out)
    finally:
        partial.unlink(missing_ok=True)


def write_verdicts(
    verdicts: Iterable[Verdict],
    names: Sequence[str],
    out: Path | None,
    format: Format,
    texts: Iterator[str] | None = None,
) -> None:
    if out is None:
        if format is not Format.table and hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        _write_text(iter(verdicts), names, sys.stdout, format, texts)
        return
    with replacing(out) as path:
        if format is Format.parquet:
            _write_parquet(iter(verdicts), names, path)
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                _write_text(iter(verdicts), names, file, format, texts)


def _write_text(
    verdicts: Iterator[Verdict],
    names: Sequence[str],
    file: TextIO,
    format: Format,
    texts: Iterator[str] | None,
) -> None:
    if format is Format.table:
        _write_table(verdicts, [name for name in names if name in PAGE_FIELDS], file, texts)
    elif format is Format.jsonl:
        for verdict in verdicts:
            file.write(json.dumps({name: getattr(verdict, name) for name in names}) + "\n")
    else:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows([safe_cell(getattr(v, name)) for name in names] for v in verdicts)


def _write_parquet(verdicts: Iterator[Verdict], names: Sequence[str], path: Path) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    kinds = dict.fromkeys(("confidence", "score", "p_value"), "double") | {"truncated": "bool"}
    kinds |= dict.fromkeys(("pages_read", "page"), "int64")
    schema = pyarrow.schema([(name, kinds.get(name, "string")) for name in names])

    def cell(verdict: Verdict, name: str) -> object:
        value = getattr(verdict, name)
        return value if value is None or name in kinds else str(value)

    with ParquetWriter(path, schema) as writer:
        while block := list(islice(verdicts, _PARQUET_BLOCK)):
            writer.write_table(
                pyarrow.table({n: [cell(v, n) for v in block] for n in names}, schema)
            )


def _write_table(
    verdicts: Iterator[Verdict], extras: list[str], file: TextIO, texts: Iterator[str] | None
) -> None:
    """Written in blocks, so that a long run shows rows as it goes."""
    header = [
        "id",
        "status",
        "closest",
        "confidence",
        "p_value",
        *extras,
        "text" if texts else "note",
    ]
    rows = (_table_row(verdict, extras, next(texts) if texts else "") for verdict in verdicts)
    block, widths = [header, *islice(rows, _TABLE_BLOCK)], [0] * len(header)
    while block:
        widths = [
            max(width, *(cell_len(row[n]) for row in block)) for n, width in enumerate(widths)
        ]
        for row in block:
            cells = (
                cell + " " * (width - cell_len(cell))
                for cell, width in zip(row, widths, strict=True)
            )
            file.write("  ".join(cells).rstrip() + "\n")
        block = list(islice(rows, _TABLE_BLOCK))


def _table_row(verdict: Verdict, extras: list[str], text: str) -> list[str]:
    note = text if len(text) <= _EXCERPT else text[: _EXCERPT - 1] + "…"
    cells = [
        verdict.id,
        verdict.status,
        verdict.closest,
        None if verdict.confidence is None else f"{verdict.confidence:.2f}",
        None if verdict.p_value is None else f"{verdict.p_value:.4f}",
        *(getattr(verdict, name) for name in extras),
        verdict.error or (note + " (read in part)" * verdict.truncated).strip(),
    ]
    return ["-" if cell is None else printable(str(cell)) for cell in cells]
