"""A mail or a ticket to what its sender wrote.

Saved detectors were calibrated under these rules. To change one, add it under a new setting.
"""

import unicodedata
from collections.abc import Callable, Collection
from functools import partial

from noneof.detector.encoding.preprocess.mail.boilerplate import without_boilerplate
from noneof.detector.encoding.preprocess.mail.covers import only_covers
from noneof.detector.encoding.preprocess.mail.footers import without_footers, without_signature
from noneof.detector.encoding.preprocess.mail.history import (
    only_points,
    with_pasted_lines_unquoted,
    without_history,
)
from noneof.detector.encoding.preprocess.mail.history_forms import with_history_marked
from noneof.detector.encoding.preprocess.mail.notices import without_notices
from noneof.detector.encoding.preprocess.mail.references import without_references
from noneof.inputs.mail.enclosures import ENCLOSED
from noneof.inputs.mail.mime import ATTACHED
from noneof.inputs.markup import with_mentioned_tags_escaped, without_markup

# What is longer is cut before it is cleaned.
MOST_LETTERS = 1_000_000
_INVISIBLE = "\xad\u034f\u200b\u200e\u200f\u2060\ufeff\u202a\u202b\u202c\u202d\u202e"
_PLAIN = str.maketrans("‘’“”", "''\"\"", _INVISIBLE)


def plain_letters(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


_STEPS: dict[str, Callable[[str], str]] = {
    "markup": without_markup,
    "unicode": plain_letters,
    "history": without_history,
    "notices": without_notices,
    "footers": without_footers,
    "signatures": without_signature,
    "references": without_references,
}
_CAUTIOUS_STEPS: dict[str, Callable[[str], str]] = {
    **_STEPS,
    "markup": lambda text: without_markup(with_mentioned_tags_escaped(text)),
    "history": lambda text: without_history(
        with_pasted_lines_unquoted(with_history_marked(text)), cautious=True
    ),
    "footers": partial(without_footers, cautious=True),
    "signatures": partial(without_signature, cautious=True),
}


def as_written(
    text: str, ignore: Collection[str], boilerplate: Collection[str] = (), cautious: bool = True
) -> str:
    """A step that would leave nothing is passed over. Each attached mail is cleaned on its own."""
    if ENCLOSED in text:
        own, enclosed = text[:MOST_LETTERS].split(ENCLOSED, 1)
        subject, _, body = own.partition("\n\n")
        is_cover = only_covers(subject, as_written(f"-\n\n{body}", _STEPS))
        read = enclosed.replace(ENCLOSED, "\n\n") if is_cover else own
        return as_written(read, ignore, boilerplate, cautious)
    if cautious and "history" in ignore and ATTACHED in text:
        mails = text[:MOST_LETTERS].split(ATTACHED)
        telling = [mail for mail in mails if not only_points(mail)] or mails
        return "\n\n".join(as_written(mail, ignore, boilerplate) for mail in telling)
    for name, step in (_CAUTIOUS_STEPS if cautious else _STEPS).items():
        if name in ignore:
            text = step(text[:MOST_LETTERS]).strip() or text
    return without_boilerplate(text, boilerplate) if boilerplate else text
