"""Which files of an inbox are completely written."""

import math
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import NamedTuple

from noneof.errors import NoneofError, listed, log
from noneof.inputs.folders import walk
from noneof.inputs.formats import is_in_maildir
from noneof.inputs.sorted_folder import RECORDS, REVIEW, UNREADABLE, WORKSPACE
from noneof.support.output import check_parent

SETTLE_SECONDS = 3.0
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".temp")


class Version(NamedTuple):
    size: int
    changed_ns: int
    inode: int


def version_of(path: Path) -> Version | None:
    """None for anything but a regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return Version(status.st_size, status.st_mtime_ns, status.st_ino) if is_file else None


class Inbox:
    """A folder. A file in it is settled once it has not changed for `settle` seconds."""

    #: Whether its files are moved, whatever was asked.
    always_moves = False

    def __init__(self, folder: Path, into: Path, apart: list[Path], settle: float) -> None:
        """The folders that are `apart` may be inside it, but are no part of it."""
        if not isinstance(settle, int | float) or not 0 <= settle < math.inf:
            raise NoneofError(f"--settle is {settle!r}. Give a number of seconds, such as 3.")
        self.folder, self._into, self.settle = folder, into, settle
        #: Whether it holds what an earlier run could not file, which is judged again.
        self.is_leftovers = folder.resolve() in (into.resolve() / n for n in (REVIEW, UNREADABLE))
        self.always_moves |= self.is_leftovers
        self._apart = [each for each in apart if not folder.resolve().is_relative_to(each)]
        self._since: dict[Path, tuple[Version, float]] = {}

    def check(self) -> None:
        if not self.folder.is_dir():
            raise NoneofError(f"{self.folder} is not a folder. Give the folder of files to sort.")
        if self.folder.resolve().is_relative_to(self._into.resolve()) and not self.is_leftovers:
            raise NoneofError(
                f"The inbox {self.folder} would be a class of {self._into}. Choose another --into."
            )
        if self.is_leftovers and (self._into / RECORDS / WORKSPACE).exists():
            raise NoneofError(
                f"{self._into} is a workspace's, which judges {REVIEW} again whenever it learns. Run that."
            )
        check_parent(self._into / "_")

    @contextmanager
    def visited(self, is_polling: bool = False) -> Iterator[None]:
        """Files are taken inside this. A mailbox fetches them first, and moves their mails after."""
        self.check()
        yield

    def catch_up(self) -> None:
        """A mailbox brings the sorted folder and its own folders into step."""

    def name_of(self, file: Path) -> str | None:
        """By which the journal knows it, wherever the inbox is moved."""
        if self.is_leftovers or not file.is_relative_to(self.folder):
            return None
        if is_in_maildir(file):  # A mail program renames a mail when it is read.
            file = file.parent.parent / re.split("[:;!]2,", file.name)[0]
        return file.relative_to(self.folder).as_posix()

    def shown(self, file: Path) -> str:
        return str(file)

    def holds(self, file: Path) -> bool:
        """One in a linked folder elsewhere is not ours to remove."""
        return file.parent.resolve().is_relative_to(self.folder.resolve())

    def files(self) -> dict[Path, Version]:
        found = walk(self.folder, self._apart)
        whole = (path for path in found if not path.name.lower().endswith(_UNFINISHED))
        return {path: version for path in whole if (version := version_of(path))}

    def with_ages(self) -> dict[Path, tuple[Version, float]]:
        """Each file's version, and the seconds for which earlier calls have seen that."""
        now, before, self._since = time.monotonic(), self._since, {}
        for path, version in self.files().items():
            seen, since = before.get(path, (None, now))
            self._since[path] = version, since if seen == version else now
        return {path: (version, now - since) for path, (version, since) in self._since.items()}

    def settled(self, trusts_clock: bool) -> dict[Path, Version]:
        """Waits for those that are here. A share's clock may be wrong, and a copy may keep its old time."""
        files = self.files()
        if not files:
            return {}
        age = time.time() - max(version.changed_ns for version in files.values()) / 1e9
        sleep(self.settle - min(max(age, 0), self.settle) * trusts_clock)
        now = {path: version_of(path) for path in files}
        if busy := [path for path in files if now[path] not in (None, files[path])]:
            names = listed((path.name for path in busy), 3)
            log.warning(f"{names} is still being written, and stays in the inbox.")
        return {path: version for path, version in files.items() if now[path] == version}
