"""Reads the classes and the tags of a table's rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from noneof.errors import NoneofError, listed
from noneof.inputs.example import ColumnNames, Example, Value, as_text
from noneof.inputs.fields import as_value, members_of, separator_in, tags_in, with_values
from noneof.inputs.tables.columns import Sample
from noneof.inputs.tables.names import repeated
from noneof.inputs.tables.nested import name_of, unprinted
from noneof.support.output import unescaped


class LabelReader:
    def __init__(
        self, names: ColumnNames, header: Sequence[str], sample: Sample, table: str
    ) -> None:
        self._table, self._blank = table, Example("", columns=names)
        self._classes = [*filter(None, [names.label]), *names.more_labels]
        # Jira gives each tag a column, and all of them one name.
        self._tags = {
            name: [c for n in range(1, len(header) + 1) if (c := repeated(name, n)) in header]
            for name in names.tags
        }
        self._separators = {
            name: separator_in(unprinted(cell) for column in own for cell in sample[column])
            for name, own in self._tags.items()
        }

    def read(self, record: Mapping[str, Any], id: str, is_escaped: bool) -> dict[str, Any]:
        """The row's `label` and `labels`, as an example has them. An empty cell of tags means none."""
        values: dict[str, Value | None] = {}
        for name in self._classes:
            value = as_value(self._cell(record, name, id, is_escaped))
            values[name] = _as_texts(value) if isinstance(value, tuple) else as_text(value)
        for name, columns in self._tags.items():
            cells = (self._cell(record, column, id, is_escaped) for column in columns)
            tags = (tag for cell in cells for tag in tags_in(cell, self._separators[name]))
            values[name] = _as_texts(tuple(dict.fromkeys(tags)))
        labelled = with_values(self._blank, values) if values else self._blank
        return {"label": labelled.label, "labels": labelled.labels}

    def _cell(self, record: Mapping[str, Any], column: str, id: str, is_escaped: bool) -> Any:
        cell = record.get(column)
        cell = name_of(unprinted(unescaped(cell) if is_escaped and isinstance(cell, str) else cell))
        first = next(iter(cell), None) if isinstance(cell, list) else cell
        if isinstance(first, dict):
            raise NoneofError(
                f"{self._table}: the label of row {id} is an object with the keys {listed(first)}. "
                f"Name the one that holds the class, as in --label-column {column}.KEY."
            )
        return cell


def _as_texts(value: Value) -> Value:
    return tuple(filter(None, map(as_text, members_of(value))))
