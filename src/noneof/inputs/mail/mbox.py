"""An mbox to its mails."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO

# Not every program escapes a body's "From now on". A true first line has a sender or a date.
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?From (?:\S*\s*$|\S*@|.{0,200}\d:\d\d.{0,20}\b\d{4}\b)")
_HEADER = re.compile(rb"[!-9;-~]+:")
_ESCAPED = re.compile(rb"^>(?=>*From )")


def mails_of(stream: IO[bytes]) -> Iterator[bytes]:
    lines: list[bytes] | None = None
    for line, following in pairwise(chain(stream, [b""])):
        if _FIRST_LINE.match(line) and _HEADER.match(following):
            if lines:
                yield _joined(lines)
            lines = []
        elif lines is not None:
            lines.append(_ESCAPED.sub(b"", line))
    if lines:
        yield _joined(lines)


def _joined(lines: list[bytes]) -> bytes:
    """The empty line at the end belongs to the mbox."""
    return b"".join(lines if lines[-1].strip() else lines[:-1])
