"""The tables that `review` reads and writes, and that `update` takes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from noneof.errors import NoneofError, log
from noneof.fitting.doubts import doubted_rows
from noneof.inputs.example import Example
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.files import read_table
from noneof.inputs.tables.names import plain_name
from noneof.inputs.tables.writing import Cells, content_cells, write_table
from noneof.model.state import State
from noneof.support.output import check_output, unescaped

# A header that was retyped, as "Label", must not get a second column beside it.
_OWN_NAMES = {
    plain_name(name): name
    for name in (
        "id",
        "label",
        "text",
        "vector",
        "path",
        "page_number",
        "words",
        "boxes",
        "picked_for_review",
    )
}


def cells_of(example: Example, table: Path) -> Cells:
    content = content_cells(example, table)
    return {"id": example.id, "label": example.label, **content, "picked_for_review": "yes"}


def write_doubts(state: State, examples: Sequence[Example], path: Path) -> None:
    """`examples` are those behind the state's rows."""
    doubted = doubted_rows(state.evidence)
    rows = (
        {**cells_of(examples[row], path), "seems": state.classes[likeliest], "probability": own}
        for row, likeliest, own in doubted
    )
    write_table(path, rows)
    log.warning(
        f"{len(doubted):,} label(s) may be wrong. Check them with `noneof review DIR {path}`."
    )


class Answers:
    """By each input's fingerprint. An input that was skipped has no label."""

    def __init__(self, path: Path, columns: Columns) -> None:
        if path.suffix.lower() != ".csv":
            raise NoneofError(
                f"The answers go to a .csv file, and not to {path}. Choose another name."
            )
        check_output(path)
        self._path, self.labels, self._rows = path, dict[str, str | None](), dict[str, Cells]()
        reading = Columns(
            prefer_files=columns.prefer_files, vector_width=columns.vector_width, keep=True
        )
        has_rows = os.path.exists(path) and path.stat().st_size
        earlier = list(read_table(path, reading)) if has_rows else []
        if not all(example.picked for example in earlier):
            raise NoneofError(
                f"{path} is no table of answers, or has a damaged row. Choose another --out."
            )
        # Rows about other inputs stay, and so do columns that people have added.
        for number, example in enumerate(earlier):
            is_there = not example.error and (example.path is None or example.path.is_file())
            key = example.fingerprint() if is_there else f"row {number}"
            self.labels[key] = None if example.label is None else str(example.label)
            self._rows[key] = {
                _OWN_NAMES.get(plain_name(name), name): cell and unescaped(cell)
                for name, cell in example.cells
            }

    def give(self, examples: Mapping[str, Example], label: str | None) -> None:
        rows = dict(self._rows)
        for key, example in examples.items():
            rows[key] = {**rows.get(key, {}), **cells_of(replace(example, label=label), self._path)}
        self._save(rows)
        self.labels |= dict.fromkeys(examples, label)

    def take_back(self, keys: Iterable[str]) -> None:
        gone = set(keys)
        self._save({key: row for key, row in self._rows.items() if key not in gone})
        self.labels = {key: label for key, label in self.labels.items() if key not in gone}

    def _save(self, rows: dict[str, Cells]) -> None:
        write_table(self._path, rows.values())
        self._rows = rows
