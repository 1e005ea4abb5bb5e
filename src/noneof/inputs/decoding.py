"""Turns a stream of bytes, gzipped or not, into lines of text."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, cast

import chardet

from noneof.errors import NoneofError, log

LONGEST_LINE = 100_000_000
#: The scripts that have no spaces between their words, as ranges for a pattern.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
MAX_FILE_BYTES = 500_000_000
# Stands in for a line that was passed over. Texts hold no NUL, so none can be taken for it.
TOO_LONG = "\0too long\0"
TOO_LONG_REASON = f"the line is too long (over {LONGEST_LINE:,} characters); split or shorten it"
_BLOCK = 1_000_000
_SAMPLE_BYTES = 8_000_000
_WIDE_OR_BINARY = re.compile(b"[\0-\4]")


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise NoneofError(f"There is no encoding {encoding!r}. Give one such as cp1251.") from None


def encoding_of(content: bytes) -> str | None:
    """The encoding in which these bytes are text, or None if they are no text."""
    return chardet.detect(
        content if _WIDE_OR_BINARY.search(content) else _telling_lines(content),
        max_bytes=_SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]


def decoded_lines(
    stream: IO[bytes], name: str, encoding: str | None, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """The lines of a stream, with their endings. One that is too long comes as `TOO_LONG`."""
    buffered = io.BufferedReader(cast(io.RawIOBase, stream), _SAMPLE_BYTES)
    if buffered.peek(2).startswith(b"\x1f\x8b"):
        unpacked = cast(io.RawIOBase, gzip.GzipFile(fileobj=buffered))
        buffered = io.BufferedReader(unpacked, _SAMPLE_BYTES)
    if not (found := encoding or encoding_of(buffered.peek())):
        raise NoneofError(f"{name} is not a text file. Check its extension, or export it as CSV.")
    if not encoding and not found.startswith("utf"):
        log.warning(f"{name} is read as {found}. If that is wrong, give --encoding.")
    found = "utf-8-sig" if codecs.lookup(found).name == "utf-8" else found
    return _bounded_lines(io.TextIOWrapper(buffered, found, "replace"), longest)


def _telling_lines(content: bytes) -> bytes:
    """Those outside ASCII, and twice as many others. More would drown a single foreign row."""
    lines = content.splitlines(keepends=True)
    telling = [line for line in lines if not line.isascii()]
    return b"".join([*telling, *islice(filter(bytes.isascii, lines), 2 * len(telling))])


def _bounded_lines(file: IO[str], longest: int) -> Iterator[str]:
    blocks: list[str] = []
    length = 0
    while block := file.readline(_BLOCK):
        length += len(block.removesuffix("\n"))
        if length > longest:
            blocks = [TOO_LONG, "\n"]
        else:
            blocks.append(block)
        if block.endswith("\n"):
            yield "".join(blocks)
            blocks, length = [], 0
    if blocks:
        yield "".join(blocks)
