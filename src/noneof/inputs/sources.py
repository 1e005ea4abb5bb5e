"""Whatever a user points at, to examples."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from noneof.errors import NoneofError
from noneof.inputs.context import as_context
from noneof.inputs.decoding import MAX_FILE_BYTES
from noneof.inputs.example import Example, as_text, text_example
from noneof.inputs.fields import LABEL, as_value, with_values
from noneof.inputs.folders import is_sorted, labelled_files, walk
from noneof.inputs.formats import SHEETS, START_BYTES, suffix_by_content
from noneof.inputs.mail.imap import Address, is_mailbox
from noneof.inputs.mail.imap_reader import read_mailbox
from noneof.inputs.media import kind_of
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.files import STDIN, TABLE_SUFFIXES, read_table, suffix_of
from noneof.inputs.tables.frames import as_table, is_frame
from noneof.inputs.tables.grid import Table
from noneof.inputs.tables.names import plain_name
from noneof.inputs.tables.records import examples_of
from noneof.inputs.vectors import is_vector, vector_example

# A `str` is always text and a file is a `Path`. A lone `Path` may also be a table or a folder.
Inputs = str | Path | bytes | Iterable[Any]
NOTHING_NEW = "The detector already has all of these rows, under these labels."


@dataclass(frozen=True)
class Corrections:
    """What `update` is given. Only a sorted folder has more than examples."""

    why_nothing_is_new: str
    examples: list[Example] = field(default_factory=list)
    #: The files that lie where they were filed, which they may have left for a while.
    unmoved: list[Example] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)

    def as_data(self) -> list[Example]:
        """For a command that takes nothing but labelled examples."""
        if not self.examples:
            raise NoneofError(self.why_nothing_is_new)
        return self.examples


def read_data(path: Path, columns: Columns) -> Iterator[Example]:
    """Labelled examples: a table, or a folder with a subfolder for each class."""
    if is_mailbox(path):
        return read_mailbox(Address.of(path), columns.labels != "ignored", columns.nested)
    _check_exists(path)
    if path.suffix.lower() == ".zip" and columns.labels == "expected":
        raise NoneofError(f"{path} is a zip file. Unpack it, and give the folder of classes.")
    if not path.is_dir():
        return read_inputs(path, columns)
    if named := columns.named:
        raise NoneofError(
            f"{path} is a folder, so it has no column {named[0]!r}. List it in a table."
        )
    if is_sorted(path):
        raise NoneofError(
            f"{path} holds noneof's own guesses. Put checked files into a new folder."
        )
    if columns.labels == "ignored":
        return (file_example(file, columns) for file in walk(path))
    return (
        file_example(file, columns, label) for file, label in labelled_files(path, columns.nested)
    )


def read_inputs(path: Path, columns: Columns) -> Iterator[Example]:
    """Inputs to judge. A text file holds one for each line, unless it was found in a folder."""
    if is_mailbox(path):
        return read_mailbox(Address.of(path), labelled=False, nested=False)
    _check_exists(path)
    if path.is_dir():
        return _folder(path, columns)
    if columns.prefer_files and path.suffix.lower() in SHEETS and not _lists_files(path, columns):
        return iter([file_example(path, columns)])
    is_text = (
        path.suffix.lower() in (".txt", ".text") or kind_of(file_example(path, columns)) is None
    )
    by_line = is_text and not columns.whole_file and (path == STDIN or not columns.prefer_files)
    if by_line or suffix_of(path) in TABLE_SUFFIXES:
        return read_table(path, columns)
    return iter([file_example(path, columns)])


def unlabelled(sources: Iterable[Inputs], columns: Columns) -> Iterator[Example]:
    """Inputs to judge. Every path is checked before the first one is read."""
    columns = replace(columns, label=None, more_labels=(), tags=(), labels="ignored")
    return chain.from_iterable([_examples(inputs, columns, read_inputs) for inputs in sources])


def labelled(
    inputs: Inputs,
    columns: Columns,
    labels: Iterable[Any] | None = None,
    groups: Iterable[Any] | None = None,
) -> Iterator[Example]:
    """Inputs with their classes and groups: those that are given here, or else their own."""
    if labels is None:
        examples = _examples(inputs, columns, read_data)
    else:
        examples = _with_labels(list(unlabelled([inputs], columns)), list(_each(labels)))
    if groups is not None:
        examples = with_field(list(examples), "group", [as_text(group) for group in _each(groups)])
    return examples


def with_context(examples: Iterable[Example], context: Iterable[Any] | None) -> Iterable[Example]:
    """Adds a dictionary to what each input brings itself."""
    if context is None:
        return examples
    if isinstance(context, Mapping):
        raise NoneofError("Got one dictionary as `context`. Give a list, with one for each input.")
    examples, given = list(examples), list(map(as_context, _each(context)))
    _check_one_each(examples, given, "context")
    merged = [tuple(dict(e.context + own).items()) for e, own in zip(examples, given, strict=True)]
    return with_field(examples, "context", merged)


def is_in_nested_folder(example: Example) -> bool:
    """Whether its class is named after a folder inside another."""
    return bool(example.source) and not example.columns.label and "/" in str(example.label)


def corrections(
    inputs: Inputs | None,
    columns: Columns,
    labels: Iterable[Any] | None,
    groups: Iterable[Any] | None,
) -> Corrections:
    if inputs is None:
        return Corrections("There is nothing to change. Give data, or an edit that applies.")
    if not (examples := list(labelled(inputs, columns, labels, groups))):
        raise NoneofError("The new data has no rows. Check the file or folder.")
    return Corrections(NOTHING_NEW, examples)


def _examples(
    inputs: Inputs, columns: Columns, read: Callable[[Path, Columns], Iterator[Example]]
) -> Iterator[Example]:
    if isinstance(inputs, os.PathLike):
        return read(Path(inputs), columns)
    if is_frame(inputs):
        table = as_table(inputs, may_be_vectors=not columns.named)
        if not isinstance(table, Table):
            return _examples(table, columns, read)
        return examples_of(table, replace(columns, in_python=True), "The data frame", None)
    is_one_vector = isinstance(inputs, np.ndarray) and (inputs.ndim, inputs.dtype.kind) == (1, "f")
    if _is_content(inputs) or is_one_vector:
        inputs = [inputs]
    if isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
        raise NoneofError(
            f"Got a {type(inputs).__name__} as inputs. Give a list of str or of Path."
        )
    shape, width = list(getattr(inputs, "shape", ())), columns.vector_width
    if width and len(shape) == 2 and shape[1] != width:
        raise NoneofError(
            f"The array has {shape[1]} columns, and the detector reads vectors of {width}. "
            "Embed the inputs with the model that made the training vectors."
        )
    items = [inputs] if isinstance(inputs, str) else inputs
    return (_item(item, number, columns) for number, item in enumerate(items, start=1))


def _folder(folder: Path, columns: Columns) -> Iterator[Example]:
    for file in walk(folder):
        if suffix_of(file) not in TABLE_SUFFIXES or columns.prefer_files:
            yield file_example(file, columns)
            continue
        try:
            yield from read_table(file, columns)
        except NoneofError as error:
            yield replace(file_example(file, columns), error=str(error))


def _lists_files(workbook: Path, columns: Columns) -> bool:
    """Otherwise the workbook is itself a document."""
    try:
        top = list(islice(read_table(workbook, columns), 20))
    except NoneofError:
        return bool(columns.named)
    is_list = bool(top) and plain_name(top[0].columns.path or "") == "path"
    return bool(columns.named) or is_list or any(e.path and os.path.exists(e.path) for e in top)


def _check_exists(path: Path) -> None:
    if path != STDIN and not os.path.exists(path):
        raise NoneofError(f"{path} does not exist. Check the path; a text goes after --text.")


def file_example(path: Path, columns: Columns, label: str | None = None) -> Example:
    name = os.fsencode(path).decode(errors="backslashreplace")
    return Example(name, path=path, label=as_text(label), source=name, encoding=columns.encoding)


def _item(item: object, number: int, columns: Columns) -> Example:
    if isinstance(item, Example):
        return item
    if isinstance(item, os.PathLike):
        return file_example(Path(item), columns)
    if _is_content(item):
        return _held_file(item, str(number), columns)
    item = item.numpy(force=True) if type(item).__name__ == "Tensor" else item  # type: ignore[attr-defined]
    is_numbers = is_vector(item) and not isinstance(item, str)
    return (vector_example if is_numbers else text_example)(str(number), item)


def _is_content(item: object) -> bool:
    """A file that is open as text is a list of its lines."""
    is_stream = hasattr(item, "read") and not isinstance(item, io.TextIOBase)
    return is_stream or isinstance(item, bytes | bytearray | memoryview)


def _held_file(item: Any, id: str, columns: Columns) -> Example:
    content = item.read(MAX_FILE_BYTES + 1) if hasattr(item, "read") else bytes(item)
    if isinstance(content, str):
        return text_example(id, content)
    name = getattr(item, "filename", None) or getattr(item, "name", None)
    if not isinstance(name, str) or not Path(name).suffix:
        name = id + (suffix_by_content(content[:START_BYTES]) or ".txt")
    return Example(id, path=Path(Path(name).name), content=content, encoding=columns.encoding)


def names(values: object) -> list[str]:
    """One name or several, as text."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [as_text(value) or "" for value in (values if several else [values])]  # type: ignore[attr-defined]


def _each(values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, str):
        raise NoneofError(
            f"Got the string {values!r} in place of a list. Give a value for each input."
        )
    return values


def _with_labels(examples: list[Example], labels: list[Any]) -> Iterator[Example]:
    """Each label is a class, a list of tags, or a dictionary of those by field."""
    _check_one_each(examples, labels, "label")
    for example, given in zip(examples, labels, strict=True):
        values = given if isinstance(given, Mapping) else {LABEL: given}
        yield with_values(example, {str(name): as_value(each) for name, each in values.items()})


def with_field(examples: list[Example], field: str, values: list[Any]) -> Iterator[Example]:
    _check_one_each(examples, values, field)
    return (replace(e, **{field: value}) for e, value in zip(examples, values, strict=True))


def _check_one_each(examples: list[Example], values: list[Any], what: str) -> None:
    if len(values) != len(examples):
        raise NoneofError(
            f"There are {len(examples):,} inputs but {len(values):,} {what}s. Give one for each."
        )
