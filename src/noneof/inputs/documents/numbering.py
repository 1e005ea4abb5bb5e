"""The number that a page gives itself."""

import re
from typing import NamedTuple

from noneof.inputs.documents.page import Words

_PAGE = r"(?:page|pg\.?|seite|blatt|p[aá]gina|pag\.?|side|strona|стр\.?|страница)"
_OF = r"(?:of|von|de|di|sur|van|av|z|из|/)"
_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_STATED = re.compile(
    rf"\b{_PAGE}:? ?-?(\d{{1,3}}|{'|'.join(_WORDS)})\b(?: ?{_OF} ?(\d{{1,3}})\b)?", re.IGNORECASE
)
_BARE = re.compile(rf"[-–—( ]*(\d{{1,2}})(?: ?{_OF} ?(\d{{1,2}}))?[-–—). ]*")
_REFERENCE = re.compile(r"\b(?:see|on|to) page")
# In thousandths of the page, from its top and from its bottom.
_HEADER = 200
_FOOTER = 880


class PageNumber(NamedTuple):
    number: int
    total: int | None


def page_number(words: Words) -> PageNumber | None:
    lines: dict[tuple[int, ...], list[str]] = {}
    for text, box in zip(words.texts, words.line_boxes(), strict=True):
        if box[3] < _HEADER or box[1] > _FOOTER:
            lines.setdefault(box, []).append(text)
    texts = [" ".join(line) for line in lines.values()]
    # A sentence that refers to another page is no page number.
    stated = (_STATED.search(text) for text in texts if not _REFERENCE.search(text))
    for found in filter(None, (*stated, *map(_BARE.fullmatch, texts))):
        number = int(found[1]) if found[1].isdecimal() else _WORDS.index(found[1].lower()) + 1
        total = int(found[2]) if found[2] else None
        if 0 < number <= (total or number):
            return PageNumber(number, total)
    return None
