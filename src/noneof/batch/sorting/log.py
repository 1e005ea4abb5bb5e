"""The sorted folder's log.csv, which people open, and save in any form."""

import csv
import errno
import io
from pathlib import Path

from noneof.batch.sorting.names import free_name
from noneof.errors import log
from noneof.inputs.sorted_folder import LOG, RECORDS
from noneof.support.output import append, safe_cell
from noneof.verdict import Row

FIELDS = ["time", "source", "filed_as", "status", "label", "closest", "confidence", "p_value"]
FIELDS += ["review", "first_page", "last_page", "error", "sha256"]
_HEADER = ",".join(FIELDS).encode("utf-8-sig")
# A row that a killed run has written already is among so many of the last bytes.
_TAIL = 20_000


class Log:
    """While Excel has it open, Windows lets nobody write to it. Its rows then wait."""

    def __init__(self, folder: Path) -> None:
        self._path, self._waiting = folder / LOG, folder / RECORDS / "unlogged"

    def add(self, row: Row) -> None:
        csv.writer(written := io.StringIO()).writerow(safe_cell(row[name]) for name in FIELDS)
        line = written.getvalue().encode(errors="backslashreplace")
        if self.catch_up() and self._write(line):
            return
        if not self._waiting.exists():
            log.warning(f"{self._path} is open elsewhere, so its new rows wait until it is closed.")
        elif line in self._waiting.read_bytes()[-_TAIL:]:
            return
        append(self._waiting, line)

    def catch_up(self) -> bool:
        """Whether no row waits any longer."""
        if self._waiting.exists():
            if not self._write(self._waiting.read_bytes()):
                return False
            self._waiting.unlink()
        return True

    def _write(self, lines: bytes) -> bool:
        try:
            tail = self._tail(len(lines) + _TAIL)
            if not tail:
                append(self._path, _HEADER + b"\r\n" + lines)
            elif lines not in tail:
                append(self._path, lines if tail.endswith(b"\n") else b"\r\n" + lines)
        except OSError as error:
            if not isinstance(error, PermissionError) and error.errno != errno.EBUSY:
                raise
            return False
        return True

    def _tail(self, size: int) -> bytes:
        with self._path.open("ab+") as file:
            file.seek(max(file.tell() - size, 0))
            tail = file.read()
            file.seek(0)
            start = file.read(len(_HEADER))
        if _HEADER.startswith(start):
            return tail
        # A spreadsheet saved it in another form, in which our rows would be garbled.
        self._path.rename(kept := self._path.with_name(free_name(self._path.parent, LOG, ())))
        log.warning(
            f"{self._path} was saved in another form. It is kept as {kept}, and starts anew."
        )
        return b""
