"""The sorted folder. Whenever a run is killed, no file in it is lost, overwritten or filed twice.

A file is copied to a hidden name, then entered in the journal, and only then given its place. A run
first finishes what the journal's last entry left undone.
"""

import csv
import io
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

from noneof.batch.sorting.names import folder_name, free_name
from noneof.errors import NoneofError, log
from noneof.inputs.sorted_folder import (
    CLASSES,
    JOURNAL,
    LOG,
    ORIGINALS,
    RECORDS,
    REVIEW,
    UNREADABLE,
    Records,
    has_lost_its_journal,
)
from noneof.support.cache import file_digest
from noneof.support.output import replacing, safe_cell, sync
from noneof.verdict import Row

FIELDS = ["time", "source", "filed_as", "status", "label", "closest", "confidence", "p_value"]
FIELDS += ["review", "first_page", "last_page", "error", "sha256"]
# Where the accepted inputs of a detector without classes go.
_KNOWN = "known"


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
        self._filed: dict[tuple[str, str], list[Row]] = {}
        self._taken: set[str] = set()
        self._successors: dict[str, str] = {}
        self._journal_size = -1

    def prepare(self) -> None:
        """Every class gets its folder at once, so that people can move files there."""
        with self.locked():
            names = Records(self.folder, self._nested).classes | self._classes
            with replacing(self._records / CLASSES) as partial:
                partial.write_text(json.dumps(names), "utf-8")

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
        return self._key(source) in self._filed

    def holds_copy(self, source: Path) -> bool:
        """Whether the very bytes of an inbox's file are here, wherever people have moved them."""
        key = self._key(source)
        for output in self._filed.get(key, ()):
            name = Path(output["filed_as"]).name
            folders = *self.folder.iterdir(), *self._places()
            places = self.folder / output["filed_as"], *(each / name for each in folders)
            if any(file.is_file() and file_digest(file) == key[1] for file in places):
                return True
        return False

    def plan(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        rows, time = [], _now()
        for output in outputs:
            wanted = f"{self._folder_for(output.verdict)}/{output.name}"
            name = free_name(self.folder, wanted, self._taken)
            self._taken.add(name.casefold())
            own = {"time": time, "source": str(source), "filed_as": name}
            rows.append({field: output.verdict.get(field) for field in FIELDS} | own)
        return rows

    def file(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        path, content = self._key(source)
        rows = self.plan(source, outputs)
        for number, (output, row) in enumerate(zip(outputs, rows, strict=True)):
            staged = self._staged(len(self._filed), content, number)
            staged.unlink(missing_ok=True)
            if output.content is None:
                shutil.copyfile(source, staged)
                with suppress(OSError):  # Some shares refuse to set a time.
                    os.utime(staged, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
            else:
                staged.write_bytes(output.content)
            sync(staged)
            row["sha256"] = file_digest(staged)
        entry = {"number": len(self._filed), "source": path, "sha256": content, "outputs": rows}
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

    def _folder_for(self, verdict: Row) -> str:
        if not verdict:
            return ORIGINALS
        if verdict["status"] == "unreadable":
            return UNREADABLE
        if verdict["review"]:
            return REVIEW
        name = _KNOWN if verdict["label"] is None else folder_name(verdict["label"], self._nested)
        return self._successors.get(name, name)

    def _enter(self, entry: dict[str, Any]) -> None:
        _append(self._records / JOURNAL, json.dumps(entry).encode() + b"\n")

    def _publish(self, entry: dict[str, Any]) -> None:
        """Does what is left to do for an entry, which may be nothing."""
        for number, row in enumerate(entry["outputs"]):
            file = self._staged(entry["number"], entry["sha256"], number)
            target = self.folder / row["filed_as"]
            if not file.exists():
                continue
            self._log(row)
            target.parent.mkdir(parents=True, exist_ok=True)
            while not (target.is_file() and file_digest(target) == row["sha256"]):
                target = self.folder / free_name(self.folder, row["filed_as"], ())
                place(file, target)
            sync(target.parent)
            file.unlink(missing_ok=True)

    def _log(self, row: Row) -> None:
        path, lines = self.folder / LOG, io.StringIO()
        header = ",".join(FIELDS).encode("utf-8-sig")
        with path.open("ab+") as file:
            file.seek(max(file.tell() - 20_000, 0))
            tail = file.read()
            file.seek(0)
            start = file.read(len(header))
        if not header.startswith(start):
            # A spreadsheet saved it in another form, in which our rows would be garbled.
            path.rename(kept := self.folder / free_name(self.folder, LOG, ()))
            log.warning(f"{path} was saved in another form. It is kept as {kept}, and starts anew.")
            tail = b""
        csv.writer(lines).writerow(safe_cell(row[name]) for name in FIELDS)
        line = lines.getvalue().encode(errors="backslashreplace")
        if not tail:
            line = header + b"\r\n" + line
        if line not in tail:
            _append(path, line if tail[-1:] in b"\n" else b"\r\n" + line)

    def _note(self, entry: dict[str, Any]) -> None:
        self._filed[entry["source"], entry["sha256"]] = entry["outputs"]
        self._taken |= {row["filed_as"].casefold() for row in entry["outputs"]}

    def _staged(self, entry: int, content: str, output: int) -> Path:
        return self._records / f"staged-{entry}-{content[:16]}-{output}"

    def _size(self) -> int:
        journal = self._records / JOURNAL
        return journal.stat().st_size if journal.exists() else 0

    @staticmethod
    def _key(source: Path) -> tuple[str, str]:
        return str(source.parent.resolve() / source.name), file_digest(source)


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


def _append(path: Path, content: bytes) -> None:
    with path.open("ab") as file:
        file.write(content)
    sync(path)
