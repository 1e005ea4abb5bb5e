"""A mail's bytes to text. Its charset's name means what it means to a browser."""

from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

import webencodings

from noneof.inputs.decoding import encoding_of

# Programs write these when they do not know.
_UNSTATED = {"", "us-ascii", "ascii", "unknown-8bit"}


def decoded(content: bytes, charset: str | None) -> str:
    label = (charset or "").strip().lower()
    known = None if label in _UNSTATED else webencodings.lookup(label)
    if not known or known.name == "replacement":
        return content.decode(encoding_of(content) or "utf-8", "replace")
    # The WHATWG table reads GBK as its superset too, which the library leaves out.
    return str(webencodings.decode(content, "gb18030" if known.name == "gbk" else known)[0])


def header(message: Message, name: str) -> str:
    """The first of that name, on one line. Python's own parser would stop at a malformed one."""
    raw = next((str(value) for key, value in message.raw_items() if key.lower() == name), "")
    by_byte = " ".join(raw.split()).encode(errors="surrogateescape").decode("latin-1")
    try:
        words = decode_header(by_byte)
    except HeaderParseError:
        words = [(by_byte, None)]
    return "".join(
        decoded(word.encode("latin-1") if isinstance(word, str) else word, charset)
        for word, charset in words
    )
