"""Verdicts as a table for people, or as JSON Lines or CSV for programs."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len

from noneof.cli.terminal import printable
from noneof.errors import NoneofError
from noneof.spreadsheet import safe_cell
from noneof.verdict import Verdict

_FIELDS = [field.name for field in fields(Verdict)]
_DOCUMENT_FIELDS = ("text_source", "pages_read", "page")
_TABLE_BLOCK, _EXCERPT = 256, 48


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def choose_format(asked: Format | None, out: Path | None, inputs: Sequence[Path]) -> Format:
    if out is None:
        return asked or Format.table
    if any(out.resolve().is_relative_to(path.resolve()) and out.exists() for path in inputs):
        raise NoneofError(f"--out {out} would overwrite one of the inputs. Choose another name.")
    by_name = {
        ".csv": Format.csv,
        ".jsonl": Format.jsonl,
        ".ndjson": Format.jsonl,
        ".txt": Format.table,
    }
    if chosen := asked or by_name.get(out.suffix.lower()):
        return chosen
    raise NoneofError(f"The name {out} does not tell the format. Use .csv or .jsonl, or --format.")


@contextmanager
def open_output(out: Path | None) -> Iterator[TextIO]:
    """A file takes its name only when it is complete, so a failed run destroys nothing."""
    if out is None:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    special = out.exists() and not out.is_file()
    partial = out if special else out.with_name(f".{out.name}.partial")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not special:
            os.replace(partial, out)
    finally:
        if not special:
            partial.unlink(missing_ok=True)


def write_verdicts(
    verdicts: Iterable[Verdict],
    file: TextIO,
    format: Format,
    *,
    documents: bool,
    texts: Iterator[str] | None = None,
) -> None:
    names = [name for name in _FIELDS if documents or name not in _DOCUMENT_FIELDS]
    if format is Format.table:
        _write_table(iter(verdicts), file, documents, texts)
    elif format is Format.jsonl:
        for verdict in verdicts:
            file.write(json.dumps({name: getattr(verdict, name) for name in names}) + "\n")
    else:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows(
            [safe_cell(getattr(verdict, name)) for name in names] for verdict in verdicts
        )


def _write_table(
    verdicts: Iterator[Verdict], file: TextIO, documents: bool, texts: Iterator[str] | None
) -> None:
    """Written in blocks, so that a long run shows rows as it goes."""
    header = ["id", "status", "closest", "confidence", "p_value"]
    header += [*_DOCUMENT_FIELDS] * documents + ["text" if texts else "note"]
    rows = (_table_row(verdict, documents, next(texts) if texts else "") for verdict in verdicts)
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


def _table_row(verdict: Verdict, documents: bool, text: str) -> list[str]:
    note = text if len(text) <= _EXCERPT else text[: _EXCERPT - 1] + "…"
    cells = [
        verdict.id,
        verdict.status,
        verdict.closest,
        None if verdict.confidence is None else f"{verdict.confidence:.2f}",
        None if verdict.p_value is None else f"{verdict.p_value:.4f}",
        *(getattr(verdict, name) for name in _DOCUMENT_FIELDS if documents),
        verdict.error or (note + " (read in part)" * verdict.truncated).strip(),
    ]
    return ["-" if cell is None else printable(str(cell)) for cell in cells]
