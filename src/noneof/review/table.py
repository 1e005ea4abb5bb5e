"""The tables that `review` reads and writes, and that `update` takes."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from noneof.errors import NoneofError, log
from noneof.fitting.doubts import doubted_rows
from noneof.inputs.example import Example, Label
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
    """By each input's fingerprint. An input that was skipped has no label.

    Other commands, and people, may change the table meanwhile, so it is read again once it has changed.
    """

    def __init__(self, path: Path, columns: Columns) -> None:
        if path.suffix.lower() != ".csv":
            raise NoneofError(
                f"The answers go to a .csv file, and not to {path}. Choose another name."
            )
        check_output(path)
        self._path, self._turn = path, threading.RLock()
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._columns = Columns(
            prefer_files=columns.prefer_files, vector_width=columns.vector_width, keep=True
        )
        self._seen: object = None
        self._labels, self._rows = dict[str, Label | None](), dict[str, Cells]()
        self.labels()

    def labels(self) -> Mapping[str, Label | None]:
        with self._turn:
            if (version := self._version()) != self._seen:
                self._labels, self._rows = self._read() if version else ({}, {})
                self._seen = version
            return self._labels

    def give(self, examples: Mapping[str, Example]) -> None:
        """One without a label is skipped, which blanks no answer."""
        with self._changing() as (labels, rows):
            for key, example in examples.items():
                if example.label is not None or labels.get(key) is None:
                    labels[key] = example.label
                    rows[key] = {**rows.get(key, {}), **cells_of(example, self._path)}

    def take_back(self, keys: Iterable[str]) -> None:
        with self._changing() as (labels, rows):
            for key in set(keys) & rows.keys():
                del labels[key], rows[key]

    @contextmanager
    def _changing(self) -> Iterator[tuple[dict[str, Label | None], dict[str, Cells]]]:
        try:
            with self._turn, self._lock:
                labels, rows = dict(self.labels()), dict(self._rows)
                yield labels, rows
                write_table(self._path, rows.values())
                self._labels, self._rows, self._seen = labels, rows, self._version()
        except OSError as error:
            raise NoneofError(
                f"{self._path} cannot be written ({error.strerror}). Is it open elsewhere?"
            ) from error

    def _version(self) -> tuple[int, int, int] | None:
        """None while there is nothing in it."""
        status = self._path.stat() if os.path.exists(self._path) else None
        return (
            (status.st_size, status.st_mtime_ns, status.st_ino)
            if status and status.st_size
            else None
        )

    def _read(self) -> tuple[dict[str, Label | None], dict[str, Cells]]:
        """Rows about other inputs stay, and so do columns that people have added."""
        earlier, labels, rows = list(read_table(self._path, self._columns)), {}, dict[str, Cells]()
        if not all(example.picked for example in earlier):
            raise NoneofError(
                f"{self._path} is no table of answers, or has a damaged row. Choose another --out."
            )
        for number, example in enumerate(earlier):
            is_there = not example.error and (example.path is None or example.path.is_file())
            key = example.fingerprint() if is_there else f"row {number}"
            labels[key] = example.label
            rows[key] = {
                _OWN_NAMES.get(plain_name(name), name): cell and unescaped(cell)
                for name, cell in example.cells
            }
        return labels, rows
