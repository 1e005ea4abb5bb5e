"""Gives each class a folder, on a disk or on a mail server, and says what a move between two means."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from noneof.connectors.contract import Link, Recorder, Renaming, Report, Store
from noneof.errors import log
from noneof.inputs.example import Label
from noneof.inputs.folders import LOG, REVIEW, class_of, file_name
from noneof.inputs.labels import NONE_OF_THESE
from noneof.support.cache import digest
from noneof.verdict import Change, Item

UNREADABLE = "_unreadable"
ORIGINALS = "_originals"
NO_CLASSES = (REVIEW, UNREADABLE, ORIGINALS)


@dataclass(frozen=True)
class Naming:
    """The classes, as far as folders need to know them."""

    #: Each of these gets its folder at once, so that people can move things there.
    offered: Sequence[Label]
    #: These may have a folder too. A move into that of a retired class does not bring it back.
    others: Sequence[Label]
    retired: Sequence[Label]
    nested: bool
    unknown_label: str | None
    #: For a filed folder whose paths are made from several fields: the template, and each one's classes.
    template: str | None = None
    fields: Mapping[str, "Naming"] = field(default_factory=dict)
    is_tags: bool = False

    def folder(self, label: Label) -> str:
        is_none = label == NONE_OF_THESE
        return folder_name((self.unknown_label or label) if is_none else label, self.nested)


@dataclass(frozen=True)
class Move:
    """Something that a person has moved."""

    items: Sequence[str]
    old: str
    new: str
    #: Whether the folder that it left is no longer there.
    old_is_gone: bool


class Places:
    """The folders of one connector, as the classes are now."""

    def __init__(self, naming: Naming, store: Store) -> None:
        self._naming, self._store = naming, store
        names = NONE_OF_THESE, *naming.others, *naming.offered
        self.classes = {naming.folder(name): name for name in names}
        noted = store.note("successors") or {}
        #: For each class's folder that people have done away with, the one that took its place.
        self.successors: dict[str, str] = {k: v for k, v in noted.items() if k in self.classes}

    def offered(self) -> set[str]:
        folders = map(self._naming.folder, self._naming.offered)
        return {REVIEW, *(self.successors.get(name, name) for name in folders)}

    def wanted(self, link: Link, labelled: Change | Item) -> Link:
        """A file's link, with the place that it is to go to."""
        return replace(link, wanted=self.of(labelled))

    def of(self, labelled: Change | Item) -> str:
        """Where an item belongs."""
        if labelled.outcome == "replaced":
            return ORIGINALS
        if labelled.label is None and not labelled.answered:
            return (
                UNREADABLE if labelled.outcome == "unreadable" and not labelled.pending else REVIEW
            )
        return self.of_class(NONE_OF_THESE if labelled.label is None else labelled.label)

    def of_class(self, label: Label) -> str:
        return self.successors.get(name := self._naming.folder(label), name)

    def top(self, folder: str) -> str:
        """The class's folder for a thing, which people may have put into a folder inside that."""
        path = PurePosixPath(folder)
        known = {*self.classes, *self.successors.values()}
        if path.parts[0] in NO_CLASSES or not self._naming.nested:
            return path.parts[0]
        above = map(str, (path, *path.parents))
        return next((each for each in above if each in known), class_of(path.parts, nested=True))

    def label(self, folder: str) -> Label:
        """A folder that is no class's yet names one."""
        former = next((old for old, new in self.successors.items() if new == folder), folder)
        return self.classes.get(folder, self.classes.get(former, folder))

    def renamed(self) -> list[Renaming]:
        return [
            Renaming(self.classes[k], self.classes.get(v, v)) for k, v in self.successors.items()
        ]

    def follow(
        self, moves: Sequence[Move], exists: Callable[[str], bool], record: Recorder
    ) -> list[list[str]]:
        """Records the moves that are answers. For each move it gives the items that it labelled."""
        self._find_successors(moves, exists)
        retired = set(map(self._naming.folder, self._naming.retired)) - self.classes.keys()
        labelled = []
        for move in moves:
            old, new = self.top(move.old), self.top(move.new)
            says_nothing = new in (old, self.successors.get(old), ORIGINALS, *retired)
            label = None if new in NO_CLASSES else self.label(new)
            labelled.append([] if says_nothing else record(Report(move.items, label)))
        return labelled

    def _find_successors(self, moves: Sequence[Move], exists: Callable[[str], bool]) -> None:
        """A folder that is gone lives on where most of its things are. Moving it checked none of them."""
        went_to = defaultdict[str, Counter[str]](Counter)
        for move in moves:
            old = self.top(move.old)
            if move.old_is_gone and old not in NO_CLASSES and self.label(old) != NONE_OF_THESE:
                went_to[old][self.top(move.new)] += 1
        found = {old: new for old in went_to if (new := _most(went_to[old], self.classes))}
        for old, new in found.items():
            advice = (
                f' To merge them, give `update` --rename "{self.label(old)}={self.label(new)}".'
            )
            log.warning(
                f"The folder {old!r} is gone, and its class now goes to {new!r}."
                + advice * (new in self.classes)
            )
        onward = {old: found.get(new, new) for old, new in self.successors.items()}
        kept = {old: new for old, new in onward.items() if not exists(old)}
        self.successors = {k: v for k, v in (kept | found).items() if k != v and k in self.classes}
        self._store.set_note("successors", self.successors)


def _most(went_to: Counter[str], class_folders: Collection[str]) -> str | None:
    # One file that goes to another class is a correction, and one in a new folder is not.
    votes = {new: count - 0.5 * (new in class_folders) for new, count in went_to.items()}
    most = (new for new, own in votes.items() if own >= 1 and own > sum(votes.values()) / 2)
    return next((new for new in most if new not in NO_CLASSES), None)


def folder_name(label: object, nested: bool = False) -> str:
    """A name that had to change gets a mark of the class, so that no two classes share a folder."""
    if nested:
        return "/".join(map(folder_name, str(label).split("/")))
    safe = file_name(str(label))
    is_taken = safe.casefold() in (*NO_CLASSES, LOG)
    return safe if safe == str(label) and not is_taken else f"{safe}-{digest(str(label))[:4]}"
