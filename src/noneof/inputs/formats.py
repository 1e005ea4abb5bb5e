"""The kinds of file that are read, by their extensions, and what a file with a strange name is."""

import os
import re
from pathlib import Path

IMAGES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"}
OFFICE = {".odt", ".rtf", ".pptx", ".odp", ".doc", ".ppt"}
TEXTS = {".txt", ".text", ".md", ".html", ".htm", ".docx", ".xml", ".ics", *OFFICE}
SHEETS = {".xlsx", ".ods"}
# Files that a detector of documents reads, though they have no page to look at.
IMAGELESS = TEXTS | SHEETS
MAILS = {".eml", ".msg"}
CONTAINERS = {".mbox", ".zip"}
SOUNDS = {".wav", ".flac"}
KNOWN = {".pdf", *IMAGES, *IMAGELESS, *MAILS, *CONTAINERS, *SOUNDS}
START_BYTES = 8192
_MAIL = re.compile(
    rb"(?=(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*){2})(?:.+\n)*?(?:from|received|message-id|mime-version):",
    re.IGNORECASE,
)
_BY_START = {
    ".eml": _MAIL,
    ".msg": re.compile(rb"\xd0\xcf\x11\xe0"),
    ".html": re.compile(rb"\W*<(?:!doctype )?html", re.IGNORECASE),
}


def suffix_by_content(start: bytes) -> str | None:
    import filetype

    if found := filetype.guess_extension(start):
        return f".{found}"
    return next((suffix for suffix, sign in _BY_START.items() if sign.match(start)), None)


def is_maildir(folder: Path) -> bool:
    return all(os.path.isdir(folder / name) for name in ("cur", "new"))


def is_in_maildir(file: Path) -> bool:
    return file.parent.name in ("cur", "new") and is_maildir(file.parent.parent)
