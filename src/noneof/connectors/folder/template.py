"""Paths that a template makes from an item's fields, its date and its file's name."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from noneof.connectors.contract import Link, Recorder, Renaming, Report, Store
from noneof.connectors.places import NO_CLASSES, Move, Naming, Places
from noneof.errors import NoneofError, listed
from noneof.inputs.folders import LOG, REVIEW, file_name
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.tables.names import plain_name
from noneof.verdict import Change, Item

_SLOT = re.compile(r"\{([^{}]*)\}")
# The part of a time in ISO 8601 that each of these stands for.
_OF_THE_DATE = {"date": slice(10), "year": slice(4), "month": slice(5, 7), "day": slice(8, 10)}
_NAME = "{name}"
_SOME_TIME = "2000-01-01"


@dataclass(frozen=True)
class Template:
    folders: Sequence[str]
    #: What stands before the file's own name.
    prefix: str
    #: The field of each folder that has one, by its depth.
    levels: Mapping[int, str]

    @classmethod
    def of(cls, written: str, fields: Mapping[str, bool]) -> Self:
        """`fields` says of each whether it is one of tags."""

        def refuse(fault: str) -> NoneofError:
            return NoneofError(
                f"The template {written!r} {fault}, as in '{{year}}/{{{next(iter(fields))}}}/{_NAME}'."
            )

        spelt = {plain_name(name): name for name in (*_OF_THE_DATE, *fields)}
        *folders, last = written.replace("\\", "/").split("/")
        if not folders or not last.endswith(_NAME):
            raise refuse(f"must have a folder, and end in {_NAME}")
        parts = [*folders, last.removesuffix(_NAME)]
        if foreign := [
            n for part in parts for n in _SLOT.findall(part) if plain_name(n) not in spelt
        ]:
            raise refuse(f"names {listed(foreign)}. Choose from {listed(spelt.values())}")
        *folders, prefix = (
            _SLOT.sub(lambda m: f"{{{spelt[plain_name(m[1])]}}}", part) for part in parts
        )
        levels: dict[int, str] = {}
        for depth, folder in enumerate(folders):
            named, sample = (
                [n for n in _SLOT.findall(folder) if n in fields],
                _SLOT.sub("x", folder),
            )
            if (
                file_name(sample) != sample
                or sample in (*NO_CLASSES, LOG)
                or {"{", "}"} & set(sample)
            ):
                raise refuse(
                    f"cannot have a folder {folder!r}. Use plain names inside the filed folder"
                )
            if named and (
                folder != f"{{{named[0]}}}" or fields[named[0]] or named[0] in levels.values()
            ):
                raise refuse(
                    "must give a field a folder of its own, once, and keep tags to the name"
                )
            levels |= {depth: named[0]} if named else {}
        return cls(folders, prefix, levels)


class TemplatePlaces(Places):
    """A path ends in _review at the first field that is undecided. A move answers the fields it changes."""

    def __init__(self, naming: Naming, store: Store) -> None:
        fields = {name: own.is_tags for name, own in naming.fields.items()}
        self._template, self._first = Template.of(str(naming.template), fields), next(iter(fields))
        self._levels = {
            depth: Places(replace(naming.fields[name], nested=False), store.part(f"field {name}"))
            for depth, name in self._template.levels.items()
        }
        self.classes = self._levels[0].classes if 0 in self._levels else {}
        self.successors = {k: v for own in self._levels.values() for k, v in own.successors.items()}

    def offered(self) -> set[str]:
        return self._levels[0].offered() if 0 in self._levels else {REVIEW}

    def wanted(self, link: Link, labelled: Change | Item) -> Link:
        """A file keeps a name that a person has given it."""
        time, own_name = (
            link.data.get("time") or labelled.time,
            link.data.get("own_name", link.name),
        )
        values = {name: time[part] for name, part in _OF_THE_DATE.items()}
        for name, label in labelled.labels.items():
            values[name] = (
                ", ".join(map(str, label))
                if isinstance(label, list)
                else str("" if label is None else label)
            )
        name = _SLOT.sub(lambda slot: values[slot[1]], self._template.prefix) + str(own_name)
        names = {"own_name": own_name, "wanted_name": file_name(name.lstrip(" -_.,"))}
        is_ours = link.name == link.data.get("named", own_name)
        data = link.data | (names if is_ours else {"wanted_name": None})
        return replace(link, wanted=self._folder(labelled, values), data=data)

    def top(self, folder: str) -> str:
        parts = PurePosixPath(folder).parts[: len(self._template.folders)]
        end = next((n for n, part in enumerate(parts, 1) if part in NO_CLASSES), len(parts))
        return "/".join(parts[:end])

    def renamed(self) -> list[Renaming]:
        levels = self._template.levels
        return [
            e._replace(field=levels[n]) for n, own in self._levels.items() for e in own.renamed()
        ]

    def follow(
        self, moves: Sequence[Move], exists: Callable[[str], bool], record: Recorder
    ) -> list[list[str]]:
        paths = [(move, self._parts(move.old), self._parts(move.new)) for move in moves]
        for depth, level in self._levels.items():
            own = []
            for move, old, new in paths:
                if len(new) > depth or (depth == min(self._levels) and set(new) & set(NO_CLASSES)):
                    before, after = old[depth] if len(old) > depth else REVIEW, new[: depth + 1][-1]
                    # A deeper folder stands for only some of its class, so emptying it merges nothing.
                    is_gone = not exists("/".join(old[: depth + 1])) and (
                        not depth or after not in level.classes
                    )
                    own.append(Move(move.items, before, after, is_gone))

            def in_its_field(
                report: Report, field: str = self._template.levels[depth]
            ) -> list[str]:
                return record(replace(report, field=field))

            level.follow(own, exists if not depth else lambda _: False, in_its_field)
        return [list(move.items) for move in moves]

    def _folder(self, labelled: Change | Item, values: Mapping[str, str]) -> str:
        levels, parts = self._template.levels, []
        is_open = self._first in labelled.undecided
        if labelled.outcome == "replaced" or (
            is_open and (labelled.outcome == "unreadable" or not levels)
        ):
            return self.of(labelled)
        for depth, folder in enumerate(self._template.folders):
            if depth not in levels:
                parts.append(_SLOT.sub(lambda slot: values[slot[1]], folder))
            elif levels[depth] in labelled.undecided:
                return "/".join([*parts, REVIEW])
            else:
                label = labelled.labels[levels[depth]]
                parts.append(
                    self._levels[depth].of_class(NONE_OF_THESE if label is None else label)
                )
        return "/".join(parts)

    def _parts(self, folder: str) -> tuple[str, ...]:
        """Those of a folder, up to the first that the template could not have made."""
        parts = tuple(self.top(folder).split("/"))
        for depth, (part, written) in enumerate(zip(parts, self._template.folders, strict=False)):
            form = _SLOT.sub(lambda slot: _SOME_TIME[_OF_THE_DATE.get(slot[1], slice(0))], written)
            is_alike = re.sub(r"\d", "0", part) == re.sub(r"\d", "0", form)
            if not (depth in self._levels or is_alike or part in NO_CLASSES):
                return parts[:depth]
        return parts
