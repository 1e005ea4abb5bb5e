"""The files in the sorted folder that came from mails. Each has its mail's key in its name."""

import os
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from noneof.batch.sorting.folder import place
from noneof.batch.sorting.mailbox.index import KEY_LETTERS
from noneof.batch.sorting.names import free_name
from noneof.inputs.folders import is_stray
from noneof.inputs.sorted_folder import ORIGINALS, REVIEW, UNREADABLE

_NAME = re.compile(rf"mail-([0-9a-f]{{{KEY_LETTERS}}})")
# A folder's time of change can be this coarse.
_TICK_SECONDS = 2


def name_for(key: str) -> str:
    return f"mail-{key}.eml"


class Copies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: The subfolders, by their paths, each with the time of its last change.
        self.folders: dict[str, float] = {}
        self._files: dict[str, list[Path]] = {}
        self._listed_at = 0.0

    def look(self) -> bool:
        """Whether anything may have changed."""
        with suppress(OSError):
            times = {name: (self.folder / name).stat().st_mtime for name in self.folders}
            if (
                times == self.folders
                and 0 < max(times.values(), default=0) < self._listed_at - _TICK_SECONDS
            ):
                return False
        self.folders, self._files, self._listed_at = {}, defaultdict(list), time.time()
        for at, inner, names in os.walk(self.folder):
            inner[:] = [name for name in inner if not is_stray(name) and name != ORIGINALS]
            self.folders[Path(at).relative_to(self.folder).as_posix()] = os.stat(at).st_mtime
            for found in filter(None, map(_NAME.match, names)):
                self._files[found[1]].append(Path(at, found.string))
        return True

    def shelf_of(self, key: str) -> str | None:
        """A mail whose documents are in several folders needs a person."""
        shelves = {self._shelf(file) for file in self._files.get(key, ())} - {"."}
        shelves = shelves - {UNREADABLE} or shelves
        return REVIEW if len(shelves) > 1 else next(iter(shelves), None)

    def put(self, key: str, shelf: str) -> None:
        files = [file for file in self._files.get(key, ()) if self._shelf(file) != shelf]
        (self.folder / shelf).mkdir(parents=True, exist_ok=True)
        for file in files:
            target = self.folder / shelf / file.name
            while file.exists() and not (target.exists() and target.samefile(file)):
                target = self.folder / free_name(self.folder, f"{shelf}/{file.name}", ())
                place(file, target)
            file.unlink(missing_ok=True)

    def give_up(self, shelf: str, successor: str) -> None:
        """Its folder on the server is gone, so it must go too: that tells a renaming from answers."""
        old, new = self.folder / shelf, self.folder / successor
        with suppress(OSError):
            for file in old.iterdir():
                if file.is_file():
                    file.rename(new / free_name(new, file.name, ()))
            old.rmdir()

    def _shelf(self, file: Path) -> str:
        return file.parent.relative_to(self.folder).as_posix()
