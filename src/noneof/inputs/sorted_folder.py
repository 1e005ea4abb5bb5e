"""A folder that `sort` has filled. Only what people have moved in it counts as labelled."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from noneof.errors import NoneofError, listed, log
from noneof.inputs.folders import walk
from noneof.support.cache import digest, file_digest

REVIEW = "_review"
UNREADABLE = "_unreadable"
ORIGINALS = "_originals"
NO_CLASSES = (REVIEW, UNREADABLE, ORIGINALS)
# The log is for people, who may save it in any form. The journal is the record that is read.
LOG = "log.csv"
RECORDS = ".noneof"
JOURNAL = "journal.jsonl"
CLASSES = "classes.json"
# Whoever moves a filed file, or looks for moves, holds this lock.
MOVES = "moves"
# Is there if a workspace fills the folder.
WORKSPACE = "workspace"


def is_sorted(folder: Path) -> bool:
    return (folder / RECORDS).is_dir() or ((folder / REVIEW).is_dir() and (folder / LOG).exists())


def has_lost_its_journal(folder: Path) -> bool:
    if (journal := folder / RECORDS / JOURNAL).exists():
        return not journal.stat().st_size and (folder / LOG).exists()
    return any((folder / sign).exists() for sign in (f"{RECORDS}/{CLASSES}", REVIEW))


@dataclass(frozen=True)
class FiledFile:
    path: Path
    #: The class whose folder holds it, if any.
    label: str | None
    #: Tells its filing from any other. None if a person brought the file.
    filing: str | None
    was_moved: bool


class Records:
    """What `sort` has noted of a folder, read against what is in it now."""

    def __init__(self, folder: Path, nested: bool) -> None:
        self.folder = folder
        #: The class of each subfolder that `sort` made.
        self.classes = _classes(folder) or {}
        self._nested = nested or any("/" in name for name in self.classes)
        #: One for each file of an inbox, with its outputs under their folders' present names.
        self.entries: list[dict[str, Any]] = []
        self._renamed: dict[str, str] = {}
        for entry in _journal(folder):
            if "renamed" in entry:
                self.follow(entry["renamed"])
            else:
                self.entries.append(entry)

    @property
    def successors(self) -> dict[str, str]:
        """For each folder that is gone, the one that has taken its place."""
        return {old: new for old, new in self._renamed.items() if not self._exists(old)}

    def follow(self, renamed: dict[str, str]) -> None:
        self._renamed = {old: renamed.get(new, new) for old, new in self._renamed.items()} | renamed
        for output in self._outputs():
            if (place := self._place(output["filed_as"])) in renamed:
                output["filed_as"] = renamed[place] + output["filed_as"].removeprefix(place)

    def unnoted_renames(self) -> dict[str, str]:
        """A folder that is gone lives on where most of its files are. Moving it checked none of them."""
        came_from = {each["sha256"]: self._place(each["filed_as"]) for each in self._outputs()}
        gone = {place for place in set(came_from.values()) if not self._exists(place)}
        went_to: dict[str, Counter[str]] = {place: Counter() for place in gone - {*NO_CLASSES}}
        for name, content in self.contents.items() if went_to else ():
            if (old := came_from.get(content)) in went_to:
                went_to[old][self._place(name, PurePosixPath(old).name)] += 1
        found = {old: successor(places, self.classes) for old, places in went_to.items()}
        return {old: new for old, new in found.items() if new}

    def renamed_classes(self) -> dict[str, str]:
        return {self._class(old): self._class(new) for old, new in self.successors.items()}

    def files(self) -> Iterator[FiledFile]:
        """Those in the folders of classes, and those that wait for a review."""
        filings: dict[str, str] = {}
        places: dict[str, set[str]] = defaultdict(set)
        for output in self._outputs():
            filings.setdefault(output["sha256"], digest(output["sha256"], output["time"]))
            places[output["sha256"]].add(self._place(output["filed_as"]))
        names, edited = {output["filed_as"] for output in self._outputs()}, []
        for name, content in self.contents.items():
            place, filing = self._place(name), filings.get(content)
            if place == REVIEW:
                yield FiledFile(self.folder / name, None, filing, was_moved=False)
            elif place in NO_CLASSES:
                continue
            elif name in names and not filing:
                edited.append(name)
            else:
                was_moved = place not in places[content]
                yield FiledFile(self.folder / name, self._class(place), filing, was_moved)
        if edited:
            log.warning(
                f"{listed(edited, 3)} changed after being filed, which does not check a class. To "
                "teach with such a file, give it another name."
            )

    @cached_property
    def contents(self) -> dict[str, str]:
        """The hash of each file in a subfolder, by its path in the folder."""
        files = (f for f in walk(self.folder) if f.parent != self.folder and f.is_file())
        return {file.relative_to(self.folder).as_posix(): file_digest(file) for file in files}

    def _outputs(self) -> Iterator[dict[str, Any]]:
        return (output for entry in self.entries for output in entry["outputs"])

    def _place(self, name: str, called: str = "") -> str:
        """The class's folder for a file, which people may have put into a folder inside that."""
        above = [folder.as_posix() for folder in PurePosixPath(name).parents[:-1]]
        if not self._nested or above[-1] in NO_CLASSES:
            return above[-1]
        known = {*self.classes, *self._renamed.values()}
        likely = (place for place in above if place in known or place.endswith(f"/{called}"))
        return next(likely, above[0])

    def _class(self, place: str) -> str:
        return self.classes.get(place, place)

    def _exists(self, place: str) -> bool:
        return (self.folder / place).is_dir()


def successor(went_to: Counter[str], class_folders: Collection[str]) -> str | None:
    """Where a folder that is gone lives on, given how many of its files each place has."""
    # One file that goes to another class is a correction, and one in a new folder is not.
    votes = {new: count - 0.5 * (new in class_folders) for new, count in went_to.items()}
    most = (new for new, own in votes.items() if own >= 1 and own > sum(votes.values()) / 2)
    return next((new for new in most if new not in NO_CLASSES), None)


def checked_records(folder: Path, nested: bool) -> Records:
    """To learn from."""
    if has_lost_its_journal(folder):
        raise NoneofError(
            f"{folder} was filled by `noneof sort`, but has lost its hidden {RECORDS}/{JOURNAL}, which "
            "tells what people moved. Restore that, or put checked files into a new folder."
        )
    if _classes(folder) is None:
        raise NoneofError(
            f"{folder / RECORDS / CLASSES} is damaged. Run `noneof sort` once more, which writes it anew."
        )
    records = Records(folder, nested)
    records.follow(records.unnoted_renames())
    return records


def nothing_moved(folder: Path) -> str:
    return (
        f"Nobody has moved a file in {folder}, and what the detector filed teaches it nothing. "
        f"Move wrongly filed ones, and those in {REVIEW}, to the right folders."
    )


def _classes(folder: Path) -> dict[str, str] | None:
    """None if the file is damaged."""
    try:
        return dict(json.loads((folder / RECORDS / CLASSES).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        return None


def _journal(folder: Path) -> list[dict[str, Any]]:
    """A last line that was cut short counts for nothing."""
    path = folder / RECORDS / JOURNAL
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    try:
        return [dict(json.loads(line)) for line in lines]
    except (ValueError, TypeError):
        raise NoneofError(f"{path} is damaged. Restore it, or sort into a new folder.") from None
