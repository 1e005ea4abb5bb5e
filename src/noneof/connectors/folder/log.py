"""The filed folder's log.csv, which is for people, who may save it in any form."""

import csv
import errno
import io
from collections.abc import Iterable
from pathlib import Path

from noneof.errors import log
from noneof.support.output import append, numbered_names, safe_cell
from noneof.verdict import Row

FIELDS = ["time", "source", "filed_as", "status", "label", "closest", "confidence", "p_value"]
FIELDS += ["review", "first_page", "last_page", "error", "sha256"]
_HEADER = ",".join(FIELDS).encode("utf-8-sig")
# A row that a killed run has written already is among so many of the last bytes.
_TAIL = 20_000


def add_rows(path: Path, rows: Iterable[Row]) -> bool:
    """False while Excel has the file open, since Windows then lets nobody write to it."""
    return add_lines(path, list(map(_line, rows)))


def add_lines(path: Path, lines: list[bytes]) -> bool:
    try:
        tail = _tail(path, sum(map(len, lines)) + _TAIL)
        start = b"" if tail.endswith(b"\n") else b"\r\n" if tail else _HEADER + b"\r\n"
        append(path, start + b"".join(line for line in lines if line not in tail))
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno != errno.EBUSY:
            raise
        return False
    return True


def _line(row: Row) -> bytes:
    csv.writer(written := io.StringIO()).writerow(safe_cell(row.get(name)) for name in FIELDS)
    return written.getvalue().encode(errors="backslashreplace")


def _tail(path: Path, size: int) -> bytes:
    with path.open("ab+") as file:
        file.seek(max(file.tell() - size, 0))
        tail = file.read()
        file.seek(0)
        start = file.read(len(_HEADER))
    if _HEADER.startswith(start):
        return tail
    # A spreadsheet saved it in another form, in which our rows would be garbled.
    path.rename(kept := next(each for each in numbered_names(path) if not each.exists()))
    log.warning(f"{path} was saved in another form. It is kept as {kept}, and starts anew.")
    return b""
