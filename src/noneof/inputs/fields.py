"""The fields of labelled inputs. A field holds one class, such as a ticket's product, or some tags."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

from noneof.errors import NoneofError, listed
from noneof.inputs.example import Example, Label, Value, as_text, is_missing
from noneof.inputs.tables.names import plain_name

#: What the one field is called if no column gives it a name.
LABEL = "label"
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
# NumPy prints a list without commas.
_PRINTED_LIST = re.compile(rf"\[(?:(?:{_QUOTED.pattern}),? ?)*\]")
# A tag may hold a comma, so that parts tags only where none of the others does.
_SEPARATORS = ";|\n,"


class Field(NamedTuple):
    name: str
    is_tags: bool = False


def as_label(value: Any) -> Label | None:
    """Numbers stay numbers, so that verdicts compare equal to the labels given."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, int | float) and not is_missing(value):
        number = int(value) if isinstance(value, float) and value.is_integer() else value
        # SQLite and Parquet hold no larger ones.
        return str(number) if isinstance(number, int) and abs(number) >= 2**63 else number
    return as_text(value)


def as_value(given: Any) -> Value | None:
    """A class, or a list's members. Tools that allow several classes put even one in a list."""
    if isinstance(given, str) and _PRINTED_LIST.fullmatch(given):
        given = [single or double for single, double in _QUOTED.findall(given)]
    is_list = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)
    if not is_list or getattr(given, "ndim", 1) == 0:
        return as_label(given)
    members = map(as_label, sorted(given, key=str) if isinstance(given, Set) else given)
    labels = tuple(dict.fromkeys(each for each in members if each is not None))
    return labels[0] if len(labels) == 1 else labels


def members_of(value: Value | None) -> tuple[Label, ...]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def separator_in(cells: Iterable[object]) -> str | None:
    """What parts the tags in such cells, as in "a; b"."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    return next((mark for mark in _SEPARATORS if any(mark in text for text in texts)), None)


def tags_in(cell: Any, separator: str | None) -> tuple[Label, ...]:
    is_plain = isinstance(cell, str) and not _PRINTED_LIST.fullmatch(cell)
    if is_plain and (mark := separator or separator_in([cell])):
        cell = cell.split(mark)
    return members_of(as_value(cell))


def with_values(example: Example, values: Mapping[str, Value | None]) -> Example:
    """The example with a value for each of these fields."""
    first = next(iter(values.values()), None)
    is_plain = list(values) == [example.columns.label or LABEL] and not isinstance(first, tuple)
    label = None if isinstance(first, tuple) else first
    return replace(example, label=label, labels=() if is_plain else tuple(values.items()))


def is_labelled(example: Example) -> bool:
    return example.label is not None or bool(example.labels)


def values_of(example: Example) -> dict[str, Value | None]:
    return dict(example.labels) or {example.columns.label or LABEL: example.label}


def fields_in(examples: Sequence[Example]) -> list[Field]:
    """Those of classes, and after them those of tags. A field in which any row has several is of tags."""
    found: dict[str, bool] = {}
    for example in examples:
        for name, value in values_of(example).items() if example.labels else ():
            is_tags = name in example.columns.tags or len(members_of(value)) > 1
            found[name] = found.get(name, False) or is_tags
    if not found:
        return [Field(examples[0].columns.label or LABEL if examples else LABEL)]
    return sorted(map(Field, found, found.values()), key=lambda field: field.is_tags)


def of_field(examples: Iterable[Example], field: Field, fields: Sequence[Field]) -> list[Example]:
    """The examples as one field sees them: with its class as their label, or its tags as their labels."""
    seen = []
    for example in examples:
        value = by_field(values_of(example), fields, f"Row {example.id}").get(field.name)
        if field.is_tags:
            tags = () if value is None else ((field.name, members_of(value)),)
            seen.append(replace(example, label=None, labels=tags))
        elif example.labels or example.label != value:
            seen.append(
                replace(example, label=one_class(value, field, f"Row {example.id}"), labels=())
            )
        else:
            seen.append(example)
    return seen


def tags_of(example: Example) -> tuple[Label, ...]:
    """The tags of an example that `of_field` gave."""
    return members_of(example.labels[0][1])


def one_class(value: Value | None, field: Field, whose: str) -> Label | None:
    if len(classes := members_of(value)) > 1:
        raise NoneofError(
            f"{whose} has several labels, {listed(classes)}, and {field.name!r} takes one. Give it "
            "one, or fit again with that column as tags."
        )
    return classes[0] if classes else None


def by_field(values: Mapping[str, Any], fields: Sequence[Field], whose: str) -> dict[str, Any]:
    """The values under the fields' own names. A lone one of another name is the first field's."""
    if len(values) == 1 and len(fields) == 1:
        return dict.fromkeys([fields[0].name], *values.values())
    own = {plain_name(field.name): field.name for field in fields} | {
        f.name: f.name for f in fields
    }
    names = {name: own.get(name) or own.get(plain_name(name)) for name in values}
    if foreign := [name for name, field in names.items() if not field]:
        if len(values) == 1:
            return dict.fromkeys([fields[0].name], *values.values())
        raise NoneofError(
            f"{whose} names {listed(foreign)}, but the fields are {listed(f.name for f in fields)}. "
            "Use those, or fit again with the new one."
        )
    return {str(names[name]): value for name, value in values.items()}
