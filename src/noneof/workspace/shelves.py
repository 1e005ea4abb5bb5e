"""Where each item's file lies in the sorted folder. A label moves it, and a move is an answer."""

import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock

from noneof.batch.sorting.folder import place
from noneof.batch.sorting.names import folder_name, free_name
from noneof.errors import log
from noneof.inputs.example import Label
from noneof.inputs.folders import is_stray
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.sorted_folder import (
    MOVES,
    NO_CLASSES,
    ORIGINALS,
    RECORDS,
    REVIEW,
    UNREADABLE,
    successor,
)
from noneof.support.cache import file_digest
from noneof.support.output import printable, sync
from noneof.workspace import tallies
from noneof.workspace.classes import Classes
from noneof.workspace.items import Items, label_of, path_of
from noneof.workspace.ledger import Ledger, Record

# A folder's time of change can be this coarse, so one that has just changed is listed again.
_TICK_SECONDS = 2


@dataclass(frozen=True)
class _Listing:
    identity: int
    changed: int | None
    subfolders: list[str]


class Shelves:
    def __init__(self, folder: Path, ledger: Ledger, items: Items) -> None:
        self.folder, self._ledger, self._items = folder, ledger, items
        self._nested, self._unknown_label = ledger.note("nested"), ledger.note("unknown_label")
        #: Whoever puts a file here, moves one or looks for moves holds this.
        self.lock = FileLock(folder / RECORDS / MOVES)
        self._listings: dict[str, _Listing] = {}
        #: Files that are not where the ledger has any. Those that were looked at are no item's.
        self._strays: set[PurePosixPath] = set()
        self._looked_at: set[PurePosixPath] = set()
        self._missing: dict[int, Record] = {}
        self._gone: set[str] = set()

    def class_folder(self, label: Label) -> str:
        is_none = label == NONE_OF_THESE
        return folder_name((self._unknown_label or label) if is_none else label, self._nested)

    def prepare(self) -> None:
        """Every class gets its folder at once, so that people can move files there. Look for moves first."""
        for name in self._class_folders().keys() - self._listings.keys():
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def note(self, number: int, file: PurePosixPath, **columns: object) -> None:
        at = {"folder": str(file.parent), "name": file.name, "present": True}
        self._ledger.change("items", number, **at, **columns)

    def follow_labels(self) -> None:
        """A file that cannot be moved now is moved at a later call."""
        if not self._ledger.value("SELECT 1 FROM items WHERE misplaced"):
            return
        with self.lock:
            classes, left = self._class_folders(), set()
            for item in self._ledger.run("SELECT * FROM items WHERE misplaced"):
                try:
                    self._move(item, classes)
                    left.add(item["folder"])
                except FileNotFoundError:
                    pass  # Someone has moved it, which the next look will show.
                except OSError as error:
                    log.warning(
                        f"{path_of(item, self.folder)} cannot be moved yet ({error.strerror})."
                    )
            for name in left - {None, *classes, *NO_CLASSES}:
                with suppress(OSError):  # Only an empty one goes.
                    (self.folder / name).rmdir()

    def set_aside(self, item: Record) -> str | None:
        """Its file, if it is there, goes among the originals. That is its place from now on."""
        with self.lock:
            if not (source := path_of(item, self.folder)) or not source.exists():
                return None
            self.note(item["number"], moved := self._put(source, ORIGINALS), misplaced=False)
            return str(moved)

    def notice_moves(self) -> dict[Label, Label]:
        """Enters them as answers. If folders were renamed, it gives those classes' new names first."""
        with self.lock:
            self._look()
            moves = self._moves()
            classes = self._class_folders() if moves else {}
            successors = self._successors(moves, classes)
            if renamed := {
                classes[old]: new for old, new in successors.items() if new not in classes
            }:
                return renamed  # type: ignore[return-value]
            for old, new in successors.items():
                log.warning(
                    f"The folder {old!r} was emptied into {new!r}, which answers nothing. To merge the "
                    f'classes, run `noneof update` with --rename "{classes[old]}={classes[new]}".'
                )
            if moves or self._missing:
                with self._ledger.writing():
                    self._items.answer(self._enter(moves, classes, successors), None)
            self._strays -= {file for _, file in moves}
            self._missing, self._gone = {}, set()
            return {}

    def _class_folders(self) -> dict[str, Label]:
        return {self.class_folder(name): name for name in Classes(self._ledger).since}

    def _shelf(self, folder: str, classes: dict[str, Label]) -> str:
        """The class's folder for a file, which people may have put into a folder inside that."""
        above = [folder, *map(str, PurePosixPath(folder).parents[:-1])]
        if not self._nested or above[-1] in NO_CLASSES:
            return above[-1]
        return next((each for each in above if each in classes), folder)

    def _move(self, item: Record, classes: dict[str, Label]) -> None:
        source, label = path_of(item, self.folder), label_of(item)
        shelf = source and self._shelf(item["folder"], classes)
        if (
            not source
            or not shelf
            or label is None
            or shelf in (self.class_folder(label), ORIGINALS)
        ):
            self._ledger.change("items", item["number"], misplaced=False)
            return
        moved = self._put(source, self.class_folder(label) + item["folder"].removeprefix(shelf))
        is_done = label == label_of(self._ledger.items([item["number"]])[0])
        self.note(item["number"], moved, misplaced=not is_done)

    def _put(self, source: Path, wanted: str) -> PurePosixPath:
        source.stat()
        (self.folder / wanted).mkdir(parents=True, exist_ok=True)
        # A run that was killed may have got as far as the link.
        name = f"{wanted}/{source.name}"
        while source.exists() and not _is_link(self.folder / name, source):
            name = free_name(self.folder, f"{wanted}/{source.name}", ())
            place(source, self.folder / name)
        sync(self.folder / wanted)
        if source.exists() and not source.parent.samefile(self.folder / wanted):
            source.unlink()
        return PurePosixPath(name)

    def _look(self) -> None:
        """Only a folder that has changed is listed."""
        before, self._listings, waiting = self._listings, {}, ["."]
        known = set(before) or set(
            self._ledger.column("SELECT DISTINCT folder FROM items WHERE present")
        )
        for name in waiting:
            try:
                status, earlier = (self.folder / name).stat(), before.get(name)
                if not earlier or (earlier.identity, earlier.changed) != (
                    status.st_ino,
                    status.st_mtime_ns,
                ):
                    is_settled = time.time() - status.st_mtime > _TICK_SECONDS
                    self._gone |= {name} if earlier and earlier.identity != status.st_ino else set()
                    changed = status.st_mtime_ns if is_settled else None
                    earlier = _Listing(status.st_ino, changed, self._list(name))
            except OSError:
                continue
            self._listings[name] = earlier
            waiting += earlier.subfolders
        for name in known - self._listings.keys():
            self._compare(name, set())

    def _list(self, name: str) -> list[str]:
        with os.scandir(self.folder / name) as found:
            entries = [e for e in found if not is_stray(e.name) and printable(e.name) == e.name]
        if name != ".":
            self._compare(name, {entry.name for entry in entries if entry.is_file()})
        return [
            str(PurePosixPath(name, e.name)) for e in entries if e.is_dir(follow_symlinks=False)
        ]

    def _compare(self, folder: str, names: set[str]) -> None:
        query = "SELECT name, number FROM items WHERE present AND folder = ?"
        noted = dict(map(tuple, self._ledger.run(query, folder)))
        missing = self._ledger.items(noted[name] for name in noted.keys() - names)
        self._missing |= {item["number"]: item for item in missing}
        strays = {PurePosixPath(folder, name) for name in names - noted.keys()}
        self._strays = {file for file in self._strays if str(file.parent) != folder} | strays

    def _moves(self) -> list[tuple[Record, PurePosixPath]]:
        """A file is known by its content, or if that was edited, by its name."""
        moves: dict[int, tuple[Record, PurePosixPath]] = {}
        by_name = {item["name"]: item for item in self._missing.values()}
        for file in sorted(self._strays if self._missing else self._strays - self._looked_at):
            try:
                same = self._with_the_content_of(self.folder / file)
            except OSError:
                continue
            lost = [item for item in same if item["number"] in self._missing or not item["present"]]
            if not same and file.name in by_name and file not in self._looked_at:
                lost = [by_name[file.name]]
            if free := [item for item in lost if item["number"] not in moves]:
                item = max(free, key=lambda each: each["name"] == file.name)
                moves[item["number"]] = item, file
        self._looked_at = self._strays - {file for _, file in moves.values()}
        return list(moves.values())

    def _with_the_content_of(self, file: Path) -> list[Record]:
        alike = self._ledger.run("SELECT * FROM items WHERE size = ?", file.stat().st_size)
        return [item for item in alike if item["sha256"] == file_digest(file)]

    def _successors(
        self, moves: list[tuple[Record, PurePosixPath]], classes: dict[str, Label]
    ) -> dict[str, str]:
        went_to: dict[str, Counter[str]] = defaultdict(Counter)
        for item, file in moves:
            old = self._shelf(item["folder"], classes) if item["present"] else ""
            is_gone = old in self._gone or old not in self._listings
            if classes.get(old, NONE_OF_THESE) != NONE_OF_THESE and is_gone:
                went_to[old][self._shelf(str(file.parent), classes)] += 1
        found = {old: successor(places, classes) for old, places in went_to.items()}
        return {old: new for old, new in found.items() if new and new != old}

    def _enter(
        self,
        moves: list[tuple[Record, PurePosixPath]],
        classes: dict[str, Label],
        successors: dict[str, str],
    ) -> dict[int, Label]:
        """Notes where the files are, and gives the answers that their moves are."""
        ledger, answers = self._ledger, dict[int, Label]()
        with tallies.changing(ledger, [item["number"] for item, _ in moves]):
            for number in self._missing:
                ledger.change("items", number, present=False)
            for (_, file), item in zip(
                moves, ledger.items(i["number"] for i, _ in moves), strict=True
            ):
                old = item["folder"] and self._shelf(item["folder"], classes)
                self.note(item["number"], file, misplaced=item["misplaced"] or not old)
                new, label = self._shelf(str(file.parent), classes), label_of(item)
                # A run that was killed may have filed or moved it, and not yet noted that.
                is_ours = not old or (item["misplaced"] and classes.get(new) == label)
                if is_ours or new in (old, successors.get(old)):
                    continue
                if new in (REVIEW, UNREADABLE):
                    ledger.change("items", item["number"], pending=item["teaches"], misplaced=False)
                elif new not in NO_CLASSES:
                    answers[item["number"]] = classes.get(new, new)
        return answers


def _is_link(target: Path, source: Path) -> bool:
    return target.exists() and target.samefile(source)
