"""The detector's versions. Each is a saved detector, and the files of their models are shared."""

import os
import re
import secrets
import shutil
import threading
import time
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from noneof.detector import Detector
from noneof.errors import NoneofError, listed
from noneof.inputs.loader import Loader
from noneof.storage.hub import VERSIONS
from noneof.support.cache import file_digest
from noneof.workspace.ledger import Ledger, Record

_OUR_FOLDER = re.compile(r"\d+-[0-9a-f]{6}")
_LATEST_KEPT = 2


@dataclass(frozen=True)
class Version:
    number: int
    folder: str
    detector: Detector

    @cached_property
    def rejudging(self) -> Detector:
        """The detector for items that it will see again."""
        return rejudging(self.detector)

    @property
    def loader(self) -> Loader:
        return self.detector._state.extractor.loader

    @property
    def takes_new_classes(self) -> bool:
        return not self.detector._state.extractor.has_classifier


class Versions:
    def __init__(self, workspace: Path, ledger: Ledger, opening: dict[str, Any]) -> None:
        self.folder, self._ledger, self.opening = workspace / VERSIONS, ledger, opening
        #: Whoever makes, changes or removes versions holds this.
        self.lock = FileLock(self.folder / "lock")
        self._loaded: dict[str, Version] = {}
        self._loading = threading.Lock()

    def record(self) -> Record:
        return self._ledger.run("SELECT * FROM versions WHERE at_work")[0]

    def kept(self) -> list[Record]:
        return self._ledger.run("SELECT * FROM versions WHERE folder NOTNULL ORDER BY number")

    def at_work(self) -> Version:
        with self._loading:
            record = self.record()
            if record["folder"] not in self._loaded:
                self._loaded = {record["folder"]: self.load(record["number"], record["folder"])}
            return self._loaded[record["folder"]]

    def load(self, number: int, folder: str) -> Version:
        return Version(number, folder, Detector.load(self.folder / folder, **self.opening))

    def save(self, detector: Detector, number: int) -> str:
        """In a folder of its own, which counts for nothing until the ledger names it."""
        name = f"{number}-{secrets.token_hex(3)}"
        copy(detector).save(self.folder / name)
        for earlier in self.kept()[-1:]:
            _share_models(self.folder / earlier["folder"], self.folder / name)
        return name

    def enter(
        self, detector: Detector, last_answer: int, held: list[int], refusal: str | None
    ) -> None:
        """As the next version. Unless it is refused it is loaded first, so no verdict waits for it."""
        ledger = self._ledger
        folder = self.save(detector, number := ledger.last("versions") + 1)
        loaded = {} if refusal or number == 1 else {folder: self.load(number, folder)}
        with self._loading:
            self._loaded |= loaded
            with ledger.writing():
                values = number, time.time(), folder, detector.classes, last_answer, held, refusal
                ledger.run("INSERT INTO versions VALUES (?, ?, ?, false, ?, ?, ?, ?)", *values)
                if not refusal:
                    self.put_to_work(number)
            self._loaded = loaded or self._loaded

    def put_to_work(self, number: int) -> None:
        if number not in (kept := [record["number"] for record in self.kept()]):
            raise NoneofError(f"There is no version {number!r} here. Choose from {listed(kept)}.")
        self._ledger.run("UPDATE versions SET at_work = (number = ?)", number)

    def prune(self, most: int) -> None:
        """The one at work stays, then the latest two, and then the last of each earlier day."""
        records = self.kept()
        last_of_day = {date.fromtimestamp(each["time"]): each["number"] for each in records}

        def worth(record: Record) -> tuple[bool, ...]:
            is_latest = record in records[-_LATEST_KEPT:]
            ends_a_day = record["number"] in last_of_day.values()
            return record["at_work"], is_latest, is_latest or ends_a_day, record["number"]

        for record in sorted(records, key=worth)[:-most]:
            self._ledger.change("versions", record["number"], folder=None)
        named = {record["folder"] for record in self.kept()}
        for folder in self.folder.iterdir():
            if _OUR_FOLDER.fullmatch(folder.name) and folder.name not in named:
                shutil.rmtree(folder, ignore_errors=True)


def rejudging(detector: Detector) -> Detector:
    caching = copy(detector)
    caching._rejudges = True
    return caching


def _share_models(earlier: Path, new: Path) -> None:
    """Where a file system has no hard links, the copies stay."""
    link = new.parent / ".link"
    for file in filter(Path.is_file, list(new.glob("model*/**/*"))):
        twin = earlier / file.relative_to(new)
        with suppress(OSError):
            if file_digest(twin) == file_digest(file):
                link.unlink(missing_ok=True)
                os.link(twin, link)
                os.replace(link, file)
