"""Which files of an inbox are completely written."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from noneof.errors import NoneofError
from noneof.inputs.folders import walk
from noneof.support.output import check_parent

# How long a file must stay the same under `watch`, and one that cannot be read yet.
SETTLE_SECONDS = 3.0
UNREADABLE_SECONDS = 60.0
POLL_SECONDS = 1.0
_UNFINISHED = {".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".temp"}
Version = tuple[int, int, int]


def version_of(path: Path) -> Version | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def is_being_written(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing. Elsewhere only time tells."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer who comes now would otherwise end this process with SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@dataclass
class Inbox:
    folder: Path
    #: Folders inside it that are no part of it.
    apart: list[Path]
    _since: dict[Path, tuple[Version | None, float]] = field(default_factory=dict)

    def check(self, into: Path) -> None:
        if not self.folder.is_dir():
            raise NoneofError(f"{self.folder} is not a folder. Give the folder of files to sort.")
        if self.folder.resolve().is_relative_to(into.resolve()):
            raise NoneofError(
                f"The inbox {self.folder} would be a class of {into}. Choose another --into."
            )
        check_parent(into / "_")

    def files(self) -> Iterator[tuple[Path, Version | None, float]]:
        """Each regular file with its version, and the seconds for which that has been seen."""
        now, before, self._since = time.monotonic(), self._since, {}
        for path in walk(self.folder, frozenset(self.apart)):
            is_apart = any(path.resolve().is_relative_to(folder) for folder in self.apart)
            if os.path.isfile(path) and not is_apart and path.suffix.lower() not in _UNFINISHED:
                version, (seen, since) = version_of(path), before.get(path, (None, now))
                self._since[path] = version, since if seen == version else now
                yield path, version, now - self._since[path][1]
