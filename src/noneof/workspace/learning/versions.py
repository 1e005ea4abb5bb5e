"""The detector's versions. Each is a saved detector, and the files of their models are shared."""

import os
import re
import secrets
import shutil
import threading
from contextlib import suppress
from copy import copy
from datetime import date
from pathlib import Path
from typing import Any

from filelock import FileLock

from noneof.detector.backend import Backend
from noneof.detector.detector import Detector
from noneof.errors import NoneofError, listed
from noneof.support.cache import file_digest
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.policy.policy import Version

_OUR_FOLDER = re.compile(r"\d+-[0-9a-f]{6}")
_LATEST_KEPT = 2


class Versions:
    """Saves, loads and prunes them. The ledger says which exist, and which is at work."""

    def __init__(self, workspace: Path, ledger: Ledger, opening: dict[str, Any]) -> None:
        self.folder, self._ledger, self.opening = workspace / "versions", ledger, opening
        #: Whoever makes, changes or removes versions holds this.
        self.lock = FileLock(self.folder / "lock")
        self._loaded: dict[str, Version] = {}
        self._loading = threading.Lock()

    def at_work(self) -> Version:
        if version := self._loaded.get(self._ledger.versions.at_work()["folder"]):
            return version
        with self._loading:
            record = self._ledger.versions.at_work()
            if not (version := self._loaded.get(record["folder"])):
                version = Version(record["number"], self.load(record["folder"]))
                self._loaded = {record["folder"]: version}
            return version

    def load(self, folder: str) -> Backend:
        return Backend(Detector.load(self.folder / folder, **self.opening))

    def save(self, backend: Backend, number: int) -> str:
        """Saves a detector. Its folder counts for nothing until the ledger names it."""
        name = f"{number}-{secrets.token_hex(3)}"
        copy(backend.detector).save(self.folder / name)
        for file in (self.folder / name).glob("*.*"):
            file.chmod(0o600)
        for earlier in self._ledger.versions.kept()[-1:]:
            _share_models(self.folder / earlier["folder"], self.folder / name)
        return name

    def enter(
        self, backend: Backend, learned: int, held_back: list[int], refusal: str | None
    ) -> None:
        """Makes a detector the next version.

        Unless it is refused it is loaded first, so no verdict waits for it.
        """
        ledger = self._ledger
        folder = self.save(backend, number := ledger.versions.last() + 1)
        loaded = {} if refusal or number == 1 else {folder: Version(number, self.load(folder))}
        self._loaded = self._loaded | loaded
        with ledger.writing():
            ledger.versions.add(
                number, folder=folder, learned=learned, held_back=held_back, refusal=refusal
            )
            if not refusal:
                self.put_to_work(number)
        self._loaded = loaded or self._loaded

    def put_to_work(self, number: int) -> None:
        if number not in (kept := [record["number"] for record in self._ledger.versions.kept()]):
            raise NoneofError(f"There is no version {number!r} here. Choose from {listed(kept)}.")
        self._ledger.versions.put_to_work(number)

    def prune(self, most: int) -> None:
        """Removes old versions.

        The one at work stays, then the latest two, and then the last of each earlier day.
        """
        records = self._ledger.versions.kept()
        last_of_day = {date.fromtimestamp(each["time"]): each["number"] for each in records}

        def worth(record: Record) -> tuple[bool, ...]:
            is_latest = record in records[-_LATEST_KEPT:]
            ends_a_day = record["number"] in last_of_day.values()
            return record["at_work"], is_latest, is_latest or ends_a_day, record["number"]

        for record in sorted(records, key=worth)[:-most]:
            self._ledger.versions.change(record["number"], folder=None)
        named = {record["folder"] for record in self._ledger.versions.kept()}
        for folder in self.folder.iterdir():
            if _OUR_FOLDER.fullmatch(folder.name) and folder.name not in named:
                shutil.rmtree(folder, ignore_errors=True)


def _share_models(earlier: Path, new: Path) -> None:
    """Links the files that two versions have in common.

    Where a file system has no hard links, the copies stay.
    """
    link = new.parent / ".link"
    for file in filter(Path.is_file, list(new.glob("model*/**/*"))):
        twin = earlier / file.relative_to(new)
        with suppress(OSError):
            if file_digest(twin) == file_digest(file):
                link.unlink(missing_ok=True)
                os.link(twin, link)
                os.replace(link, file)
