"""Bytes to text, streaming, gzipped or not."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, cast

from charset_normalizer import CharsetMatch, from_bytes

from noneof.errors import NoneofError, log
from noneof.support.batches import first_batch

LONGEST_LINE = 100_000_000
MAX_FILE_BYTES = 500_000_000
# Stands in for a line that was passed over. Texts hold no NUL, so none can be taken for it.
TOO_LONG = "\0too long\0"
TOO_LONG_REASON = f"the line is too long (over {LONGEST_LINE:,} characters); split or shorten it"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_BLOCK = 1_000_000
_SAMPLE_LINES = 5000
# What Windows saves in each part of the world. Among all its encodings, a short file is a lottery.
_CODE_PAGES = [
    "cp1252",
    "cp932",
    "gb18030",
    "cp949",
    "cp950",
    "cp874",
    *(f"cp125{n}" for n in "0134567"),
]


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise NoneofError(f"There is no encoding {encoding!r}. Give one such as cp1251.") from None


def decoded_lines(
    stream: IO[bytes], name: str, encoding: str | None, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """The lines of a stream, with their endings. One that is too long comes as `TOO_LONG`."""
    buffered = io.BufferedReader(cast(io.RawIOBase, stream))
    if buffered.peek(2).startswith(b"\x1f\x8b"):
        buffered = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=buffered)))
    start = buffered.peek(512)[:512]
    encoding = encoding or _wide_encoding(start)
    if encoding is None and (start.startswith((b"%PDF", b"PK\x03\x04")) or b"\0\0" in start):
        raise NoneofError(f"{name} is not a text file. Check its extension, or export it as CSV.")
    if encoding is None:
        text = io.TextIOWrapper(buffered, "utf-8-sig", "surrogateescape")
        return _with_code_page(_bounded_lines(text, longest), name)
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    return _bounded_lines(io.TextIOWrapper(buffered, encoding, "replace"), longest)


def _with_code_page(lines: Iterator[str], name: str) -> Iterator[str]:
    """Valid UTF-8 is never guessed at, since charset-normalizer can take it for Korean."""
    for line in lines:
        if _NOT_UTF8.search(line):
            break
        yield line
    else:
        return
    sample = [line, *first_batch(lines, _SAMPLE_LINES, len)]
    doubtful = dict.fromkeys(filter(_NOT_UTF8.search, sample))
    encoding = _code_page("".join(doubtful).encode(errors="surrogateescape"))
    log.warning(
        f"{name} is not UTF-8, and is read as {encoding}. If that is wrong, give --encoding."
    )
    for line in chain(sample, lines):
        raw = _NOT_UTF8.search(line) and line.encode(errors="surrogateescape")
        yield raw.decode(encoding, "replace") if raw else line


def _code_page(sample: bytes) -> str:
    def doubt(match: CharsetMatch) -> tuple[float, float, int]:
        # A few accents fit many code pages about equally, and the Western one is the commonest.
        rank = min(map(_CODE_PAGES.index, match.could_be_from_charset))
        return match.chaos - 0.2 * (rank == 0), -match.coherence, rank

    best = min(from_bytes(sample, cp_isolation=_CODE_PAGES), key=doubt, default=None)
    return min(best.could_be_from_charset, key=_CODE_PAGES.index) if best else _CODE_PAGES[0]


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


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 > 10 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
