"""The classes of each field. A former name, or another spelling, leads to the present class."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label
from noneof.inputs.labels import NONE_OF_THESE, ClassIndex, label_key
from noneof.inputs.tables.names import plain_name
from noneof.workspace.ledger.database import AMONG, Database

FIRST_FIELD = 1
#: What a field is labelled with, by the classes' numbers: one class, or tags in their order.
Labelling = int | tuple[int, ...]
NO_TAGS = (0,)


@dataclass(frozen=True)
class Class:
    """A row of the table `classes`."""

    number: int
    field: int
    name: Label
    since: int
    retired: int | None
    merged_into: int | None


class Classes:
    """The fields and their classes, as they were when this was made."""

    def __init__(self, database: Database) -> None:
        fields = database.run("SELECT * FROM fields ORDER BY number")
        self.fields: dict[int, str] = {row["number"]: row["name"] for row in fields}
        self.of_tags: set[int] = {row["number"] for row in fields if row["is_tags"]}
        self._all = {row[0]: Class(*row) for row in database.run("SELECT * FROM classes")}
        query = "SELECT key, class FROM spellings WHERE field = ?"
        self._index = {f: ClassIndex(dict(map(tuple, database.run(query, f)))) for f in self.fields}

    def __getitem__(self, number: int) -> Class:
        """The class, or the one that it was merged into."""
        own = self._all[number]
        return self[own.merged_into] if own.merged_into else own

    def find(self, label: Label | None, field: int = FIRST_FIELD) -> Class | None:
        """The class of this name, which may be retired."""
        number = None if label is None else self._index[field].get(label_key(label))
        return self[number] if number else None

    def field(self, name: str | None) -> int:
        """The number of the field of this name, or without one of the first."""
        names = {n: plain_name(own) for n, own in self.fields.items()}
        found = [n for n, own in self.fields.items() if name in (own, None)]
        if not (found := found or [n for n, own in names.items() if own == plain_name(str(name))]):
            raise NoneofError(
                f"There is no field {name!r}. Choose from {listed(self.fields.values())}."
            )
        return found[0]

    def labelling(self, names: Iterable[Label | None], field: int) -> Labelling | None:
        """That of a class or of some tags, as far as the field has them."""
        numbers = [own.number for name in names if (own := self.find(name, field))]
        return self.resolved(tuple(numbers)) if field in self.of_tags else next(iter(numbers), None)

    def resolved(self, label: Labelling) -> Labelling:
        """With each class that was merged into another replaced by that."""
        if isinstance(label, int):
            return self[label].number
        tags = (self[number] for number in members(label))
        return tuple(sorted({tag.number for tag in tags if tag.name != NONE_OF_THESE})) or NO_TAGS

    def active(self, field: int = FIRST_FIELD) -> list[Class]:
        """The classes that items can be filed under, in the order of their names."""
        own = (each for each in self._all.values() if each.field == field and not each.merged_into)
        return sorted(filter(is_active, own), key=lambda each: label_key(each.name))

    def names(self, field: int = FIRST_FIELD) -> list[Label]:
        return [each.name for each in self.active(field)]

    def retired(self, field: int = FIRST_FIELD) -> list[Class]:
        return [
            each for each in self._all.values() if each.field == field and each.retired is not None
        ]

    def former_names(self, field: int = FIRST_FIELD) -> dict[str, Label]:
        """The present name for the key of each name that a class no longer has."""
        names = {key: self[number].name for key, number in self._index[field].items()}
        return {key: name for key, name in names.items() if key != label_key(name)}

    def name(self, label: Labelling | None) -> Any:
        """The name of a class, a list of those of tags, or None for none and for "none of these"."""
        if isinstance(label, tuple):
            return sorted((self[number].name for number in members(label)), key=label_key)
        return None if not label or self[label].name == NONE_OF_THESE else self[label].name


def decoded(stored: Any) -> Any:
    """A labelling, from a column that holds tags as JSON."""
    return tuple(json.loads(stored)) if isinstance(stored, str) else stored


def names_any(column: str) -> str:
    """SQL for whether the labelling in a column has one of the classes in a list, which is its parameter."""
    return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value {AMONG})"


def members(label: Labelling | str | None) -> tuple[int, ...]:
    own = decoded(label)
    return tuple(filter(None, own)) if isinstance(own, tuple) else (own,) if own else ()


def number_of(own: Class | None) -> int | None:
    return own.number if own else None


def is_active(own: Class | None) -> bool:
    return own is not None and own.retired is None and own.name != NONE_OF_THESE


class ClassTable:
    """Starts, renames and retires classes. Its caller holds a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: tuple[str, Classes] | None = None

    def now(self) -> Classes:
        edition = self._database.note("classes")
        if not (seen := self._seen) or seen[0] != edition:
            self._seen = seen = edition, Classes(self._database)
        return seen[1]

    def add_field(
        self, name: str, names: Iterable[Label], unknown_label: str | None, is_tags: bool = False
    ) -> None:
        field = self._database.last("fields") + 1
        self._database.put("fields", [{"number": field, "name": name, "is_tags": is_tags}])
        self._changed()
        none = self.entered(NONE_OF_THESE, field, since=0)
        self._start(dict.fromkeys(names), field, since=0)
        if unknown_label is not None and not self.now().find(unknown_label, field):
            self._spell(field, {unknown_label: none})

    def entered(self, label: Label, field: int = FIRST_FIELD, since: int | None = None) -> int:
        """The number of the class. A name that is new, or that was retired, starts one."""
        if (found := self.now().find(label, field)) and found.retired is None:
            return found.number
        self._start([label], field, self._database.last("decisions") if since is None else since)
        return self._database.last("classes")

    def all_entered(
        self, labels: Iterable[Label], field: int, since: int | None = None
    ) -> Labelling:
        """The same for a field's value: its one class, or its tags."""
        numbers = tuple(self.entered(label, field, since) for label in labels)
        return self.now().resolved(numbers if field in self.now().of_tags else numbers[0])

    def rename(self, renamed: Mapping[int, Label], field: int = FIRST_FIELD) -> None:
        """Renames classes.

        All at once, so that two classes can swap names. Those that come to share a name merge.
        """
        classes = self.now()
        staying = [classes.find(NONE_OF_THESE, field), *classes.active(field)]
        taken = {c.name: c.number for c in staying if c and c.number not in renamed}
        for number, name in renamed.items():
            into = taken.setdefault(name, number)
            self._database.change(
                "classes", number, name=name, merged_into=(into != number) * into or None
            )
        self._spell(field, {name: taken[name] for name in renamed.values()})

    def retire(self, numbers: list[int]) -> None:
        last = self._database.last("decisions")
        self._database.run(f"UPDATE classes SET retired = ? WHERE number {AMONG}", last, numbers)
        self._changed()

    def _start(self, names: Iterable[Label], field: int, since: int) -> None:
        numbers = {name: n for n, name in enumerate(names, self._database.last("classes") + 1)}
        rows = [
            {"number": n, "field": field, "name": k, "since": since} for k, n in numbers.items()
        ]
        self._database.put("classes", rows)
        self._spell(field, numbers)

    def _spell(self, field: int, numbers: Mapping[Label, int]) -> None:
        rows = [{"field": field, "key": label_key(k), "class": n} for k, n in numbers.items()]
        self._database.put("spellings", rows, "REPLACE")
        self._changed()

    def _changed(self) -> None:
        # A counter could come round again after a transaction that failed.
        self._database.set_note("classes", secrets.token_hex(8))
