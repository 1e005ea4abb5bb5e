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
from noneof.errors import log
from noneof.inputs import sorted_folder
from noneof.inputs.sorted_folder import CLASSES, JOURNAL, LOG, RECORDS, REVIEW
from noneof.support.cache import file_digest
from noneof.support.output import replacing, safe_cell, sync
from noneof.verdict import Row

FIELDS = ["time", "source", "filed_as", "status", "label", "closest", "confidence", "p_value"]
FIELDS += ["review", "first_page", "last_page", "error", "sha256"]


@dataclass(frozen=True)
class Output:
    """A file to be filed: the inbox's own, unless `content` holds a part of it."""

    wanted: str
    verdict: Row
    content: bytes | None = None


class Cabinet:
    def __init__(self, folder: Path) -> None:
        self.folder, self._records = folder, folder / RECORDS
        self._filed: dict[tuple[str, str], list[Row]] = {}
        self._taken: set[str] = set()
        self._journal_size = -1

    def prepare(self, classes: Sequence[object]) -> None:
        """Every class gets its folder at once, so that people can move files there."""
        self._records.mkdir(parents=True, exist_ok=True)
        with self.locked():
            names = {folder_name(label): str(label) for label in classes}
            for name in (*names, REVIEW):
                (self.folder / name).mkdir(exist_ok=True)
            names = sorted_folder.class_names(self.folder) | names
            with replacing(self._records / CLASSES) as partial:
                partial.write_text(json.dumps(names), "utf-8")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Another run waits here, and then sees what this one has filed."""
        with FileLock(self._records / "lock"):
            if self._journal_size != self._size():
                for entry in self.read()[-1:]:
                    self._publish(entry)
                with (self._records / JOURNAL).open("ab+") as file:
                    file.seek(0)
                    self._journal_size = file.truncate(file.read().rfind(b"\n") + 1)
            try:
                yield
            finally:
                if self._journal_size == self._size():
                    for staged in self._records.glob("staged-*"):
                        staged.unlink()

    def read(self) -> list[dict[str, Any]]:
        entries = sorted_folder.entries(self.folder)
        for entry in entries:
            self._note(entry)
        return entries

    def has_filed(self, source: Path) -> bool:
        return self._key(source) in self._filed

    def holds_copy(self, source: Path) -> bool:
        """Whether the very bytes of an inbox's file are here, wherever people have moved them."""
        key = self._key(source)
        for output in self._filed.get(key, ()):
            name = Path(output["filed_as"]).name
            places = (
                self.folder / output["filed_as"],
                *(each / name for each in self.folder.iterdir()),
            )
            if any(place.is_file() and file_digest(place) == key[1] for place in places):
                return True
        return False

    def plan(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        rows, time = [], datetime.now().astimezone().isoformat(timespec="seconds")
        for output in outputs:
            name = free_name(self.folder, output.wanted, self._taken)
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
        _append(self._records / JOURNAL, json.dumps(entry).encode() + b"\n")
        self._note(entry)
        self._publish(entry)
        self._journal_size = self._size()
        return rows

    def _publish(self, entry: dict[str, Any]) -> None:
        """Does what is left to do for an entry, which may be nothing."""
        staged = [
            self._staged(entry["number"], entry["sha256"], n) for n in range(len(entry["outputs"]))
        ]
        for file, row in zip(staged, entry["outputs"], strict=True):
            target = self.folder / row["filed_as"]
            if not file.exists():
                continue
            self._log(row)
            target.parent.mkdir(exist_ok=True)
            while not (target.is_file() and file_digest(target) == row["sha256"]):
                target = self.folder / free_name(self.folder, row["filed_as"], ())
                _place(file, target)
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


def _place(staged: Path, target: Path) -> None:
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
