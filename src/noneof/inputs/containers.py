"""The files in an mbox or a zip file, each as an example of its own."""

import lzma
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from noneof.errors import UnreadableError, first_line
from noneof.inputs.example import Example
from noneof.inputs.folders import is_stray
from noneof.inputs.mail.mbox import mails_of

MOST_FILES = 1000
MOST_BYTES = 200_000_000
_LOCKED = 1
_DAMAGE = (
    BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    NotImplementedError,
    UnicodeError,
)


def members(container: Example) -> Iterator[Example]:
    return _mails(container) if container.suffix == ".mbox" else _unpacked(container)


def member(container: Example, number: int, name: str, content: bytes) -> Example:
    name = name.encode(errors="replace").decode().replace("\0", "")
    return replace(
        container, id=f"{container.id}#{number}:{name}", path=Path(name), content=content
    )


def _mails(box: Example) -> Iterator[Example]:
    number = 0
    with box.open() as stream:
        for number, content in enumerate(mails_of(stream), start=1):
            yield replace(box, id=f"{box.id}#{number}", path=Path(f"{number}.eml"), content=content)
    if not number:
        raise UnreadableError("the mailbox holds no mail; export it again as mbox")


def _unpacked(archive: Example) -> Iterator[Example]:
    try:
        with archive.open() as stream, ZipFile(stream) as opened:
            for number, entry in enumerate(_entries(opened), start=1):
                yield member(archive, number, entry.filename.replace("\\", "/"), opened.read(entry))
    except _DAMAGE as error:
        raise UnreadableError(
            f"the zip file is damaged ({first_line(error)}); pack it again"
        ) from error


def _entries(archive: ZipFile) -> list[ZipInfo]:
    """No file unpacks to more than the size that it states."""
    entries = [
        entry
        for entry in archive.infolist()
        if entry.filename
        and not entry.is_dir()
        and not any(is_stray(name) for name in PurePosixPath(entry.filename).parts if name != "..")
    ]
    if not entries:
        raise UnreadableError("the zip file is empty")
    if len(entries) > MOST_FILES or sum(entry.file_size for entry in entries) > MOST_BYTES:
        raise UnreadableError(
            f"the zip file holds over {MOST_FILES:,} files or {MOST_BYTES // 10**6} MB; unpack it"
        )
    if any(entry.flag_bits & _LOCKED for entry in entries):
        raise UnreadableError("the zip file is locked; unpack it with its password")
    return entries
