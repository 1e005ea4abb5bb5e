"""Examples to a table that a person can label, and that reads back as the same examples."""

import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from noneof.inputs.example import Example
from noneof.inputs.folders import file_name
from noneof.support.output import replacing, safe_cell

Cells = Mapping[str, object]


def write_table(path: Path, rows: Iterable[Cells]) -> None:
    rows = list(rows)
    header = list(dict.fromkeys(name for row in rows for name in row)) or ["text", "label"]
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(safe_cell, header))
        writer.writerows([safe_cell(row.get(name)) for name in header] for row in rows)


def review_cells(example: Example, table: Path) -> Cells:
    """A row of the table that `review` writes. Its last cell keeps it from ever calibrating."""
    content = content_cells(example, table)
    return {"id": example.id, "label": example.label, **content, "picked_for_review": "yes"}


def content_cells(example: Example, table: Path) -> dict[str, object]:
    """A file from inside a mail is saved beside the table, which can only name files."""
    if example.vector:
        return {"vector": json.dumps(np.frombuffer(example.vector, np.float32).tolist())}
    if example.path is None:
        return {"text": example.text}
    path = example.path
    if example.content is not None:
        name = file_name(f"{example.fingerprint()} {path.name}")
        with replacing(path := table.with_name(f"{table.stem} files") / name) as partial:
            partial.write_bytes(example.content)
    cells: dict[str, object] = {"path": str(path.absolute()), "page_number": example.page}
    if example.words is not None:
        cells |= {"words": json.dumps(example.words), "boxes": json.dumps(example.boxes)}
    return cells
