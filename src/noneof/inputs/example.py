"""One input, whatever it came from."""

import os
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from numbers import Number
from pathlib import Path
from typing import IO, Any, NamedTuple

from noneof.errors import NoneofError, log
from noneof.inputs import formats
from noneof.inputs.decoding import TOO_LONG, TOO_LONG_REASON
from noneof.support.cache import digest, file_digest

Box = tuple[int, int, int, int]
Label = str | int | float
#: What a field holds: a class, or some tags.
Value = Label | tuple[Label, ...]
#: What is known of an input besides its text, by name.
Context = tuple[tuple[str, str], ...]
_EXCERPT = 200


class ColumnNames(NamedTuple):
    text: str | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
    path: str | None = None
    vector: str | None = None
    #: Further columns whose texts follow the first.
    more_text: tuple[str, ...] = ()
    #: The columns of further fields, and those of the context.
    more_labels: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    context: tuple[str, ...] = ()

    def all(self) -> list[str]:
        names = ([each] if isinstance(each, str) else each or () for each in self)
        return [name for own in names for name in own]


@dataclass(frozen=True, slots=True)
class Example:
    """A text, a vector, or a file that is opened only when it is encoded."""

    id: str
    text: str | None = None
    path: Path | None = None
    label: Label | None = None
    group: str | None = None
    source: str | None = None
    error: str | None = None
    # The user's own OCR of the image at `path`, with boxes on 0-1000.
    words: tuple[str, ...] | None = None
    boxes: tuple[Box, ...] | None = None
    # Set when each page of a file is an input of its own.
    page: int | None = None
    # The first and the last page of one document in a scanner's batch.
    pages: tuple[int, int] | None = None
    truncated: bool = False
    # Chosen for being strange or wrong, and so never fit to calibrate.
    picked: bool = False
    # Drawn at random from the traffic, and so fit to calibrate, however few such rows come at once.
    drawn: bool = False
    # For a file in a sorted folder: which filing put it there.
    filing: str | None = None
    # For a text file: its encoding, if the user named one.
    encoding: str | None = None
    # For a row of a table: the columns that it was read from.
    columns: ColumnNames = ColumnNames()
    # All of that row's cells, if they are to be carried into the output.
    cells: tuple[tuple[str, str | None], ...] = ()
    # A file that is held in memory, such as one inside a mail. `path` is then only its name.
    content: bytes | None = None
    # An embedding, as float32.
    vector: bytes | None = None
    # Whether a detector that learns it may keep the start of its text.
    quotable: bool = True
    # With several fields or with tags: the value of each field, or None where the row lacks one.
    labels: tuple[tuple[str, Value | None], ...] = ()
    context: Context = ()
    # For a mail: its own Message-ID, and those of the mails that it answers.
    thread: tuple[str, ...] = ()
    # For an attachment: the text of its mail.
    covering: str | None = None

    @property
    def suffix(self) -> str:
        """Its extension. Where the name gives none that is read, the content may."""
        named = self.path.suffix.lower() if self.path else ""
        if not self.path or named in formats.KNOWN:
            return named
        if self.content is None and formats.is_in_maildir(self.path):
            return ".eml"
        # Mail folders and scanners number their files in place of an extension.
        if not any(map(str.isalpha, named)) or not (self.content or os.path.isfile(self.path)):
            return named
        with suppress(OSError), self.open() as stream:
            found = formats.suffix_by_content(stream.read(formats.START_BYTES))
            # Many other formats are zip files, or share the container of Outlook's.
            return str(found) if found in formats.KNOWN - {".zip", ".msg"} else named
        return named

    def open(self) -> IO[bytes]:
        return Path(self.path or "").open("rb") if self.content is None else BytesIO(self.content)

    def excerpt(self) -> str | None:
        text = self.text
        return text[: _EXCERPT - 1] + "…" if text and len(text) > _EXCERPT else text

    def content_key(self) -> str:
        """A hash of all that an encoder reads."""
        if self.path is None and self.vector is None:
            return digest(self.text)
        return digest(self._bytes_digest(), self.page, self.words, self.boxes)

    def fingerprint(self) -> str:
        """A hash that duplicates share: the same bytes, or the same text but for case and spacing."""
        if self.path is not None or self.vector is not None:
            return digest(self._bytes_digest(), self.page)[:16]
        return digest(unicodedata.normalize("NFKC", self.text or "").casefold().split())[:16]

    def _bytes_digest(self) -> str:
        held = self.vector or self.content
        return sha256(held).hexdigest() if held else file_digest(Path(self.path or ""))


def text_size(example: Example) -> int:
    return len(example.text or example.content or example.vector or "")


def text_example(id: str, value: object, **fields: Any) -> Example:
    text, error = as_text(value), None
    if not (is_missing(value) or isinstance(value, str | Number)):
        text, error = None, f"the text is a {type(value).__name__}; give a string"
    elif isinstance(value, str) and TOO_LONG in value:
        text, error = None, TOO_LONG_REASON
    elif text is None:
        error = "the text is empty"
    return Example(id, text, error=error, **fields)


def is_missing(value: object) -> bool:
    """None, NaN, or one of pandas' markers."""
    if isinstance(value, Number):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_text(value: object) -> str | None:
    """A cell as trimmed text, or None if there is nothing in it."""
    if not isinstance(value, str):
        if is_missing(value):
            return None
        # Whole numbers turn into floats in a column that has gaps.
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    # Half a surrogate pair, as left by a cut through an emoji, would stop the tokenizer.
    text = value.encode(errors="replace").decode()
    text = text.replace("\r\n", "\n").replace("\xa0", " ").replace("\x00", "").strip()
    return text if text.strip("\u200b\ufeff \n\t") else None


def readable(examples: Sequence[Example], what: str) -> list[Example]:
    """The examples without an error. The rest are counted in a notice."""
    kept = [example for example in examples if not example.error]
    if bad := [example for example in examples if example.error]:
        reasons = "; ".join(f"{example.id}: {example.error}" for example in bad[:3])
        if not kept:
            raise NoneofError(f"None of the {len(bad):,} {what} rows can be read ({reasons}).")
        log.warning(f"Left out {len(bad):,} unreadable {what} row(s), such as {reasons}.")
    if not kept:
        raise NoneofError(f"The {what} data has no rows. Check the file or folder.")
    return kept
