"""Finds the files that are no longer where the ledger has them. Only a folder that changed is listed."""

import os
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from noneof.connectors.contract import Link, Store
from noneof.inputs.folders import RECORDS, is_stray
from noneof.support.cache import file_digest
from noneof.support.output import printable

# A folder's time of change can be this coarse, so one that has just changed is listed again.
_TICK_SECONDS = 2


@dataclass(frozen=True)
class _Listing:
    inode: int
    changed: int | None
    subfolders: list[str]


class Watcher:
    def __init__(self, folder: Path, store: Store) -> None:
        self._folder, self._store = folder, store
        self._listings: dict[str, _Listing] = {}
        #: The files that no link names. Those that were looked at before are no link's.
        self.strays: set[PurePosixPath] = set()
        self._looked_at: set[PurePosixPath] = set()
        self._missing: set[str] = set()
        self._replaced: set[str] = set()
        self._listed: list[str] = []

    def look(self) -> tuple[list[tuple[Link, PurePosixPath]], list[Link]]:
        """The links whose files have turned up elsewhere, and those whose files are gone."""
        self._list_all()
        staged = [link for link in self._store.find("wanted") if is_staged(link) and link.present]
        noted = self._store.find("key", *self._missing) if self._missing else []
        missing = {each.key: each for each in (*staged, *noted) if not self._path(each).exists()}
        found = self._found(missing)
        self._looked_at = self.strays - {file for _, file in found.values()}
        return list(found.values()), [link for key, link in missing.items() if key not in found]

    def noted(self) -> None:
        """What `look` gave is in the ledger now."""
        self.strays, self._missing, self._replaced = set(self._looked_at), set(), set()

    def is_gone(self, folder: str) -> bool:
        return folder in self._replaced or folder not in self._listings

    def _list_all(self) -> None:
        before, self._listings, self._listed, waiting = self._listings, {}, [], ["."]
        for name in waiting:
            try:
                status, own = (self._folder / name).stat(), before.get(name)
                if not own or (own.inode, own.changed) != (status.st_ino, status.st_mtime_ns):
                    self._replaced |= {name} if own and own.inode != status.st_ino else set()
                    is_settled = time.time() - status.st_mtime > _TICK_SECONDS
                    own = _Listing(status.st_ino, is_settled * status.st_mtime_ns, self._list(name))
            except OSError:
                continue
            self._listings[name] = own
            waiting += own.subfolders
        # A folder may have been made, filled and renamed since the last look.
        noted = self._store.places() if self._listings != before or not before else ()
        for name in {*before, *noted} - self._listings.keys():
            self._compare(name, set())

    def _list(self, name: str) -> list[str]:
        with os.scandir(self._folder / name) as found:
            entries = [e for e in found if not is_stray(e.name) and printable(e.name) == e.name]
        if name != ".":
            self._listed.append(name)
            self._compare(name, {entry.name for entry in entries if entry.is_file()})
        return [
            str(PurePosixPath(name, e.name)) for e in entries if e.is_dir(follow_symlinks=False)
        ]

    def _compare(self, folder: str, names: set[str]) -> None:
        noted = self._store.names_in(folder)
        self._missing |= {noted[name] for name in noted.keys() - names}
        strays = {PurePosixPath(folder, name) for name in names - noted.keys()}
        self.strays = {file for file in self.strays if str(file.parent) != folder} | strays

    def _found(self, missing: dict[str, Link]) -> dict[str, tuple[Link, PurePosixPath]]:
        """A file is known by its content, or if that was edited, by its name."""
        found: dict[str, tuple[Link, PurePosixPath]] = {}
        by_name = {link.name: link for link in missing.values()}
        for file in sorted(self.strays if missing else self.strays - self._looked_at):
            same = self._with_the_content_of(file)
            lost = [link for link in same if link.key in missing or not link.present]
            if not same and file.name in by_name and file not in self._looked_at:
                lost = [by_name[file.name]]
            if free := [link for link in lost if link.key not in found]:
                link = max(free, key=lambda each: (each.key in missing, each.name == file.name))
                found[link.key] = link, file
        # A file that was moved over another goes by a name that the ledger knows.
        unfound = {link.digest: link for key, link in missing.items() if key not in found}
        sizes = {link.size for link in unfound.values()}
        for other in self._store.find("place", *self._listed) if unfound and self._listed else ():
            path, is_there = self._path(other), other.present and other.key not in missing
            is_replaced = (
                is_there and path.stat().st_size in sizes and file_digest(path) != other.digest
            )
            if is_replaced and file_digest(path) in unfound:
                link = unfound.pop(file_digest(path))
                found[link.key] = link, PurePosixPath(str(other.place), str(other.name))
                missing[other.key] = other
        return found

    def _with_the_content_of(self, file: PurePosixPath) -> list[Link]:
        try:
            alike = self._store.find("size", (path := self._folder / file).stat().st_size)
            return [link for link in alike if link.digest == file_digest(path)]
        except OSError:
            return []

    def _path(self, link: Link) -> Path:
        return self._folder / str(link.place) / str(link.name)


def is_staged(link: Link) -> bool:
    """Whether its file has been copied in, and has yet to get its first place."""
    return str(link.place).startswith(RECORDS)
