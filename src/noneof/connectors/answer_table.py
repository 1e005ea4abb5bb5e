"""The table of `noneof review` as a connector. Every answer is written to it, and people may edit it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from noneof.connectors.contract import Connector, Recorder, Report, Store
from noneof.connectors.folder.inbox import stamp_of
from noneof.errors import NoneofError
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.files import read_table
from noneof.inputs.tables.names import plain_name
from noneof.inputs.tables.writing import Cells, review_cells, write_table
from noneof.support.output import check_output, unescaped
from noneof.verdict import Change

# A header that was retyped, as "Label", must not get a second column beside it.
_NAMES = "id label text vector path page_number words boxes picked_for_review"
_OWN_NAMES = {plain_name(name): name for name in _NAMES.split()}


class AnswerTable(Connector):
    """An item's id is its input's fingerprint. An input that was skipped has a row without a label."""

    is_visited = False

    def __init__(
        self, path: Path, store: Store, columns: Columns, unknown_label: str | None
    ) -> None:
        super().__init__(str(path), store)
        if path.suffix.lower() != ".csv":
            raise NoneofError(
                f"The answers go to a .csv file, and not to {path}. Choose another name."
            )
        check_output(path)
        self._path, self._lock = path, FileLock(path.with_name(f".{path.name}.lock"))
        self._columns = Columns(
            prefer_files=columns.prefer_files, vector_width=columns.vector_width, keep=True
        )
        self._none = unknown_label or NONE_OF_THESE
        #: The inputs under review.
        self.examples: dict[str, Example] = {}
        self._stamp, self._reported = stamp_of(path), dict[str, Label | None]()
        self.labels, self._rows = self._read()

    @contextmanager
    def turn(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise NoneofError(
                f"{self._path} cannot be written ({error.strerror}). Is it open elsewhere?"
            ) from error

    def report(self, record: Recorder) -> None:
        if (stamp := stamp_of(self._path)) != self._stamp:
            (self.labels, self._rows), self._stamp = self._read(), stamp
        for id in self.examples:
            if (label := self.labels.get(id)) != self._reported.get(id):
                record(Report([id], label))
        self._reported = dict(self.labels)

    def apply(self, changes: Sequence[Change]) -> None:
        given = {
            c.id: (self._none if c.label is None else c.label) if c.answered else None
            for c in changes
        }
        changed = {id: label for id, label in given.items() if label != self.labels.get(id)}
        self._write({k: v for k, v in changed.items() if v is not None}, without=list(changed))

    def skip(self, ids: Sequence[str]) -> None:
        """It blanks no answer."""
        with self.turn():
            self._write({id: None for id in ids if self.labels.get(id) is None}, without=[])

    def original(self, id: str) -> Example | None:
        return self.examples[id] if self.examples[id].path else None

    def _write(self, given: Mapping[str, Label | None], without: Sequence[str]) -> None:
        if not given and not without:
            return
        gone = set(without) - given.keys()
        rows = {id: cells for id, cells in self._rows.items() if id not in gone}
        for id, label in given.items():
            own = review_cells(replace(self.examples[id], label=label), self._path)
            rows[id] = {**rows.get(id, {}), **own}
        write_table(self._path, rows.values())
        self.labels = {id: given.get(id, self.labels.get(id)) for id in rows}
        self._rows, self._stamp, self._reported = rows, stamp_of(self._path), dict(self.labels)

    def _read(self) -> tuple[dict[str, Label | None], dict[str, Cells]]:
        """Rows about other inputs stay, and so do columns that people have added."""
        is_filled = os.path.exists(self._path) and self._path.stat().st_size
        earlier = list(read_table(self._path, self._columns)) if is_filled else []
        if not all(example.picked for example in earlier):
            raise NoneofError(
                f"{self._path} is no table of answers, or has a damaged row. Choose another --out."
            )
        labels, rows = {}, dict[str, Cells]()
        for number, example in enumerate(earlier):
            is_there = not example.error and (example.path is None or example.path.is_file())
            key = example.fingerprint() if is_there else f"row {number}"
            labels[key] = example.label
            rows[key] = {
                _OWN_NAMES.get(plain_name(name), name): cell and unescaped(cell)
                for name, cell in example.cells
            }
        return labels, rows
