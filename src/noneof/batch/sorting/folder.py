"""The sorted folder. Whenever a run is killed, no file in it is lost, overwritten or filed twice.

A file is copied to a hidden name, then entered in the journal, and only then given its place. A run
first finishes what the journal's last entry left undone.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from noneof.batch.sorting.inbox import Inbox
from noneof.batch.sorting.log import FIELDS, Log
from noneof.batch.sorting.names import folder_name, free_name
from noneof.errors import NoneofError, log
from noneof.inputs.sorted_folder import (
    CLASSES,
    JOURNAL,
    ORIGINALS,
    RECORDS,
    REVIEW,
    UNREADABLE,
    Records,
    has_lost_its_journal,
)
from noneof.support.cache import file_digest
from noneof.support.output import append, replacing, sync
from noneof.verdict import Row

# Where the accepted inputs of a detector without classes go.
_KNOWN = "known"


class ChangedError(NoneofError):
    """A file changed while it was being filed."""


@dataclass(frozen=True)
class Output:
    """A file to be filed: the inbox's own, unless `content` holds a part of it."""

    name: str
    #: Empty for a whole file that is kept beside its parts.
    verdict: Row
    content: bytes | None = None


class SortedFolder:
    def __init__(self, folder: Path, classes: Sequence[object], nested: bool) -> None:
        self.folder, self._records, self._nested = folder, folder / RECORDS, nested
        self._classes = {folder_name(label, nested): str(label) for label in classes}
        self.log = Log(folder)
        #: Where files come from, if not from all over.
        self.inbox: Inbox | None = None
        #: By a file's content, and then by its source.
        self._filed: dict[str, dict[str, list[Row]]] = {}
        self._taken: set[str] = set()
        self._successors: dict[str, str] = {}
        self._journal_size = -1

    def prepare(self) -> None:
        """Every class gets its folder at once, so that people can move files there."""
        with self.locked():
            names = Records(self.folder, self._nested).classes | self._classes
            with replacing(self._records / CLASSES) as partial:
                partial.write_text(json.dumps(names), "utf-8")
            self.log.catch_up()

    def check(self) -> None:
        """A share that is away must not be made anew on the disk below it."""
        if not self.folder.is_dir():
            raise NoneofError(f"{self.folder} is gone. Bring it back, or start again.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Another run waits here, and then sees what this one has filed."""
        self._records.mkdir(parents=True, exist_ok=True)
        with FileLock(self._records / "lock"):
            if has_lost_its_journal(self.folder):
                self._adopt_files()
            if self._journal_size != self._size() or not all(map(Path.is_dir, self._places())):
                self._catch_up()
            try:
                yield
            finally:
                if self._journal_size == self._size():
                    for staged in self._records.glob("staged-*"):
                        staged.unlink()

    @contextmanager
    def stopping_safely(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NoneofError(
                f"Sorting into {self.folder} stopped: {error}. No file is lost. Mend that, and run "
                "the same command again."
            ) from error

    def read(self) -> tuple[Records, dict[str, str]]:
        """The records, and the folders that people have renamed since they were written."""
        records = Records(self.folder, self._nested)
        renamed = self._follow_renames(records)
        for entry in records.entries:
            self._note(entry)
        return records, renamed

    def has_filed(self, source: Path) -> bool:
        return bool(self._outputs(*self._key(source)))

    def holds_copy(self, source: Path, content: str | None = None) -> bool:
        """Whether the very bytes of an inbox's file are here, wherever people have moved them."""
        name, content = self._key(source)[0], content or file_digest(source)
        for output in self._outputs(name, content):
            folders, own = (*self.folder.iterdir(), *self._places()), Path(output["filed_as"])
            for file in (self.folder / own, *(folder / own.name for folder in folders)):
                is_another = file.is_file() and file.resolve() != source.resolve()
                if is_another and file_digest(file) == content:
                    return True
        return False

    def plan(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        rows, time, shown = [], _now(), self.inbox.shown(source) if self.inbox else str(source)
        for output in outputs:
            wanted = f"{self.folder_for(output.verdict)}/{output.name}"
            name = free_name(self.folder, wanted, self._taken)
            self._taken.add(name.casefold())
            own = {"time": time, "source": shown, "filed_as": name}
            rows.append({field: output.verdict.get(field) for field in FIELDS} | own)
        return rows

    def file(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        path, content = self._key(source)
        rows, entry_number = self.plan(source, outputs), self._size()
        for number, (output, row) in enumerate(zip(outputs, rows, strict=True)):
            staged = self._staged(entry_number, content, number)
            staged.unlink(missing_ok=True)
            if output.content is None:
                shutil.copyfile(source, staged)
                with suppress(OSError):  # Some shares refuse to set a time.
                    os.utime(staged, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
            else:
                staged.write_bytes(output.content)
            sync(staged)
            row["sha256"] = file_digest(staged)
            if output.content is None and row["sha256"] != content:
                self._taken -= {each["filed_as"].casefold() for each in rows}
                raise ChangedError(f"{source} changed while it was copied. Give it again.")
        entry = {"number": entry_number, "source": path, "sha256": content, "outputs": rows}
        self._journal_size = -1  # Until this entry is done, the next turn must look at it again.
        self._enter(entry)
        self._note(entry)
        self._publish(entry)
        self._journal_size = self._size()
        return rows

    def _follow_renames(self, records: Records) -> dict[str, str]:
        records.follow(renamed := records.unnoted_renames())
        self._successors = records.successors
        return renamed

    def _catch_up(self) -> None:
        """With what other runs and people have done."""
        with (self._records / JOURNAL).open("ab+") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        records, renamed = self.read()
        for entry in records.entries[-1:]:
            self._publish(entry)
        if renamed:
            self._enter({"renamed": renamed})
        for old, new in renamed.items():
            log.warning(f"The folder {old!r} is gone, and its files now go to {new!r}.")
        for folder in self._places():
            folder.mkdir(parents=True, exist_ok=True)
        self._journal_size = self._size()

    def _adopt_files(self) -> None:
        """Nothing tells any longer which of them a person moved, so all count as the detector's."""
        contents, time = Records(self.folder, self._nested).contents, _now()
        rows = [{"time": time, "filed_as": name, "sha256": sha} for name, sha in contents.items()]
        self._filed.clear()
        self._enter({"number": 0, "source": "", "sha256": "", "outputs": rows})
        log.warning(
            f"{self.folder} has lost its journal, so the {len(rows):,} file(s) in it will teach "
            "only if someone moves them from now on."
        )

    def _places(self) -> list[Path]:
        return [self.folder / self._successors.get(name, name) for name in (*self._classes, REVIEW)]

    def folder_for(self, verdict: Row) -> str:
        if not verdict:
            return ORIGINALS
        if verdict["status"] == "unreadable":
            return UNREADABLE
        if verdict["review"]:
            return REVIEW
        name = _KNOWN if verdict["label"] is None else folder_name(verdict["label"], self._nested)
        return self._successors.get(name, name)

    def _enter(self, entry: dict[str, Any]) -> None:
        append(self._records / JOURNAL, json.dumps(entry).encode() + b"\n")

    def _publish(self, entry: dict[str, Any]) -> None:
        """Does what is left to do for an entry, which may be nothing."""
        for number, row in enumerate(entry["outputs"]):
            file = self._staged(entry["number"], entry["sha256"], number)
            target = self.folder / row["filed_as"]
            if not file.exists():
                continue
            self.log.add(row)
            target.parent.mkdir(parents=True, exist_ok=True)
            while not (target.is_file() and file_digest(target) == row["sha256"]):
                target = self.folder / free_name(self.folder, row["filed_as"], ())
                place(file, target)
            sync(target.parent)
            file.unlink(missing_ok=True)

    def _outputs(self, source: str, content: str) -> list[Row]:
        """An older release noted a file's whole path, which ends in its name in the inbox."""
        by_source, parts = self._filed.get(content, {}), Path(source).parts
        older = (
            n for n in by_source if Path(n).is_absolute() and Path(n).parts[-len(parts) :] == parts
        )
        return by_source.get(source) or by_source.get(next(older, source), [])

    def _note(self, entry: dict[str, Any]) -> None:
        self._filed.setdefault(entry["sha256"], {})[entry["source"]] = entry["outputs"]
        self._taken |= {row["filed_as"].casefold() for row in entry["outputs"]}

    def _staged(self, entry: int, content: str, output: int) -> Path:
        return self._records / f"staged-{entry}-{content[:16]}-{output}"

    def _size(self) -> int:
        journal = self._records / JOURNAL
        return journal.stat().st_size if journal.exists() else 0

    def _key(self, source: Path) -> tuple[str, str]:
        name = self.inbox and self.inbox.name_of(source)
        return name or str(source.parent.resolve() / source.name), file_digest(source)


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def place(staged: Path, target: Path) -> None:
    """A link fails where the name is taken. Not every file system has links."""
    try:
        os.link(staged, target)
    except FileExistsError:
        pass
    except OSError:
        os.rename(staged, target)
