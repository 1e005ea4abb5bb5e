"""A folder that files arrive in. One is taken when it is whole, and removed only once its copy is safe."""

import math
import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import NamedTuple

from noneof.connectors.contract import Arrival, Connector, Store
from noneof.connectors.folder.leases import is_being_written
from noneof.connectors.places import UNREADABLE
from noneof.errors import AwayError, NoneofError, listed, log
from noneof.inputs.example import Example
from noneof.inputs.folders import REVIEW, walk
from noneof.inputs.formats import is_in_maildir
from noneof.support.cache import file_digest, fresh_digest
from noneof.verdict import Item

_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".temp")
# While watching: how long a file that cannot be read, or removed, waits for its next try.
PATIENCE_SECONDS = 60.0


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    size: int
    changed_ns: int
    inode: int


def stamp_of(path: Path) -> Stamp | None:
    """None for anything but a regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ino) if is_file else None


class Inbox(Connector):
    """A file is whole once it has not changed for `settle` seconds."""

    takes_changes = False

    def __init__(
        self, folder: Path, store: Store, into: Path, apart: list[Path], settle: float, move: bool
    ) -> None:
        """The folders that are `apart` may be inside it, but are no part of it."""
        super().__init__(str(folder), store)
        if not isinstance(settle, int | float) or not 0 <= settle < math.inf:
            raise NoneofError(f"--settle is {settle!r}. Give a number of seconds, such as 3.")
        own, into = folder.resolve(), into.resolve()
        # What an earlier run could not file is judged again, and stays unless it fares better.
        self._stays_if = {into / REVIEW: "review", into / UNREADABLE: "unreadable"}.get(own)
        if own.is_relative_to(into) and not self._stays_if:
            raise NoneofError(
                f"The inbox {folder} would be a class of {into}. Choose another --into."
            )
        self.folder, self._settle, self._move = folder, settle, move or bool(self._stays_if)
        self._apart = [p for p in map(Path.resolve, (into, *apart)) if not own.is_relative_to(p)]
        self._since: dict[Path, tuple[Stamp, float]] = {}
        #: The files that need no more work as they are, and from when they do again.
        self._done: dict[Path, tuple[Stamp, float]] = {}
        self._told: set[str] = set()

    def check(self) -> None:
        if not self.folder.is_dir():
            raise AwayError(f"{self.folder} is not a folder. Give the folder of files to sort.")

    def files(self) -> dict[Path, Stamp]:
        self.check()
        found = walk(self.folder, self._apart)
        whole = (path for path in found if not path.name.lower().endswith(_UNFINISHED))
        return {path: stamp for path in whole if (stamp := stamp_of(path))}

    def arrivals(self, watching: bool) -> Iterator[list[Arrival]]:
        arrivals = []
        for path, age in (self._settled_since() if watching else self._settled_now()).items():
            with self._sparing(path):
                if is_being_written(path):
                    self._tell(f"{path} is still being written, and stays in the inbox.")
                elif stamp_of(path) == self._since[path][0]:
                    arrivals.append(
                        self._arrival(path, age < PATIENCE_SECONDS and self._settle > 0)
                    )
        if arrivals:
            yield arrivals
        for path in (Path(each.source) for each in arrivals):
            self._done.setdefault(path, (self._since[path][0], time.monotonic() + PATIENCE_SECONDS))

    def preview(self) -> Iterator[Arrival]:
        """What is here, without waiting for it to settle."""
        return map(self._arrival, self.files())

    def _arrival(self, path: Path, is_young: bool = False) -> Arrival:
        """A young file that cannot be read may be waiting for the rest of itself."""
        # A mail program renames a mail when it is read.
        lasting = (
            path.parent.parent / re.split("[:;!]2,", path.name)[0] if is_in_maildir(path) else path
        )
        name = (
            str(path.resolve()) if self._stays_if else lasting.relative_to(self.folder).as_posix()
        )
        return Arrival(
            Example("", path=path),
            name,
            file_digest(path),
            str(path),
            lingers=True,
            is_moved=self._move and path.parent.resolve().is_relative_to(self.folder.resolve()),
            stays_if=self._stays_if or ("unreadable" if is_young else None),
        )

    def release(self, arrival: Arrival, items: Sequence[Item]) -> None:
        stamp = self._since[path := Path(arrival.source)][0]
        if not arrival.is_moved:
            self._done[path] = stamp, math.inf
            if self._move:
                self._tell(
                    f"{path.parent} is a link to a folder elsewhere, so its files are only copied."
                )
            return
        with self._sparing(path):
            # A share may report an old size and time, so the bytes are read once more.
            is_same = fresh_digest(path) == arrival.digest and stamp_of(path) == stamp
            if is_same and not is_being_written(path):
                if os.name == "nt":  # There a read-only file cannot be removed.
                    with suppress(OSError):
                        path.chmod(stat.S_IWRITE)
                path.unlink()

    def _settled_since(self) -> dict[Path, float]:
        """The files that earlier calls have seen unchanged for long enough, with their ages."""
        now, before, files = time.monotonic(), self._since, self.files()
        self._since = {
            p: before[p] if before.get(p, (None,))[0] == s else (s, now) for p, s in files.items()
        }
        self._done = {p: d for p, d in self._done.items() if files.get(p) == d[0] and now < d[1]}
        ages = {path: now - self._since[path][1] for path in files if path not in self._done}
        ready = {path: age for path, age in ages.items() if age >= self._settle}
        self.awaits = len(ready) < len(ages)
        return ready

    def _settled_now(self) -> dict[Path, float]:
        """Waits for those that are here. A share's clock may be wrong, so a move does not trust it."""
        self._told.clear()
        if not (files := self.files()):
            return {}
        age = time.time() - max(stamp.changed_ns for stamp in files.values()) / 1e9
        sleep(self._settle - min(max(age, 0), self._settle) * (not self._move))
        self._since = {path: (stamp, 0) for path, stamp in files.items()}
        if busy := [path.name for path in files if stamp_of(path) not in (None, files[path])]:
            log.warning(f"{listed(busy, 3)} is still being written, and stays in the inbox.")
        return dict.fromkeys(files, math.inf)

    @contextmanager
    def _sparing(self, path: Path) -> Iterator[None]:
        """One file's fault holds up no other."""
        try:
            yield
        except OSError as error:
            self._done[path] = self._since[path][0], time.monotonic() + PATIENCE_SECONDS
            if path.exists():
                self._tell(
                    f"{path} is locked or read-only ({error.strerror}), and stays in the inbox."
                )

    def _tell(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            log.warning(notice)
