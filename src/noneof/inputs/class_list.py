"""The classes that a user names before any input is labelled, each with an optional description."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from noneof.errors import NoneofError, first_line, listed
from noneof.inputs.decoding import decoded_lines
from noneof.inputs.example import Label, as_text
from noneof.inputs.fields import as_label
from noneof.inputs.labels import label_key
from noneof.inputs.tables import workbooks
from noneof.inputs.tables.delimited import split_rows
from noneof.inputs.tables.names import plain_name

ClassList = Mapping[Label, str | None] | Iterable[Label] | str | os.PathLike[str]
_MOST = 2000
_LONGEST_NAME = 200
_NAME_HEADER = re.compile(
    "(name|class(es)?|label|queue|categor(y|ies)|intent|folder|team|group|department|topic|type)s?(name)?"
)
_BETWEEN_WORDS = re.compile(r"[_/\\-]+|(?<=[a-z])(?=[A-Z][a-z])")


def read_classes(given: ClassList) -> dict[Label, str]:
    """For each class, the words that stand for it: its name, and then its description."""
    is_file = isinstance(given, str | os.PathLike)
    rows = _file(Path(given)) if isinstance(given, str | os.PathLike) else _in_python(given)
    where = str(given) if is_file else "`classes`"
    found: dict[str, tuple[Label, str]] = {}
    for cell, *rest in rows:
        name, description = as_label(cell), " ".join(filter(None, map(as_text, rest)))
        if name is None and not description:
            continue
        if name is None or len(str(name)) > _LONGEST_NAME or isinstance(cell, list | dict):
            raise NoneofError(
                f"{where} has {listed([cell or description])} where a class's name should be. "
                "Give a short name, and then any description."
            )
        if label_key(name) in found:
            raise NoneofError(f"{where} has the class {name!r} twice. Keep one.")
        words = " ".join(_BETWEEN_WORDS.sub(" ", str(name)).split()) or str(name)
        found[label_key(name)] = name, f"{words}: {description}" if description else words
    if not 0 < len(found) <= _MOST:
        raise NoneofError(
            f"{where} names {len(found):,} classes. Give from 1 to {_MOST:,}, one on each line."
        )
    return dict(found.values())


def _in_python(given: Any) -> list[Sequence[Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    if not isinstance(given, Iterable):
        raise NoneofError(f"Got {given!r} as the classes. Give a list of names.")
    entries = list(given)
    if entries and all(isinstance(each, Mapping) for each in entries):
        header = list(dict.fromkeys(key for each in entries for key in each))
        return _under_header([header, *([each.get(key) for key in header] for each in entries)])
    return [each if isinstance(each, list | tuple) and each else [each] for each in entries]


def _file(path: Path) -> list[Sequence[Any]]:
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as stream:
            if suffix in workbooks.SUFFIXES:
                sheets = (s for s in workbooks.sheets_of(stream, suffix) if s.visible)
                tops = (sheet.top(2 * _MOST) for sheet in sheets)
                return _under_header(next((top for top in tops if any(map(any, top))), []))
            lines = [
                line for line in decoded_lines(stream, str(path), None) if line.strip("` \t\n")
            ]
        if suffix == ".json":
            return _in_python(json.loads("".join(lines)))
    except NoneofError:
        raise
    except Exception as error:  # The system, json, zipfile and openpyxl each have their own.
        raise NoneofError(
            f"{path} cannot be read ({first_line(error)}). Give a file with a class on each line."
        ) from error
    if suffix not in (".csv", ".tsv"):
        return [re.split(r"\t|:\s", line, maxsplit=1) for line in lines]
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    return _under_header(
        list(split_rows((x for x in lines if not x.startswith("sep=")), separator))
    )


def _under_header(rows: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
    """Each row's name and description. Without a header, they are its first cells."""
    for position, cells in enumerate(rows):
        header = [plain_name(str(cell)) for cell in cells]
        names = [n for n, title in enumerate(header) if _NAME_HEADER.fullmatch(title)]
        descriptions = [n for n, title in enumerate(header) if title.endswith("description")]
        if names and (descriptions or position == 0):
            columns = [names[0], *(descriptions or range(names[0] + 1, len(cells)))]
            below = (row for row in rows[position + 1 :] if list(row) != list(cells))
            return [[row[n] if n < len(row) else None for n in columns] for row in below]
    return [row for row in rows if row]
