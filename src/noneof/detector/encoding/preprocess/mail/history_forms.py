"""Finds where a quoted mail starts by its form, in any language, and marks the place in English."""

import re

_MARK = "-----Original message-----\n"
_FIELD = r"[ *]{0,4}[^\W\d_][^\n:：.,!?\d]{0,24}[:：]\*{0,2} ?(?!//)(.*)\n"
# A ruled line, perhaps with a few words in it, and then lines such as "From: ...".
_BLOCK = re.compile(rf"^([-_=]{{3}}.{{0,80}}\n\s*)?((?:{_FIELD}){{3,8}})", re.MULTILINE)
_DATE_AND_TIME = re.compile(
    r"(?=.*(?:19|20)\d\d|.*\d[./-]\d\d?[./-]\d\d).*\d[:.h]\d\d(?![./]\d{4})"
)
_NAMED_ADDRESS = re.compile(r"(?:<|mailto:)[^\s@]+@")
_WORD = re.compile(r"[^\W\d_]{3}|[年月년월]")
# As in "ma 2.3.2026 klo 9.00 Kim <kim@example.com> kirjoitti:", which may be wrapped.
_ATTRIBUTION = re.compile(
    r"^(?=.{0,80}(?:19|20)\d\d)(?=.{0,100}\d[:.]\d\d)[^>\n].{0,160}"
    r"(?:[<(]\n?[^\s@]+@[^\s>)]+[>)].{0,30}\n?.{0,30}[:：] *\n|(?<=[^\W\d])[:：] *\n(?=\s*>))",
    re.MULTILINE,
)
_FORWARD_PREFIX = re.compile(r"\A(?:v[bls]|pd|fs|ilt|i|转发|轉寄|転送|전달) ?[:：]", re.IGNORECASE)
_REPLY_PREFIX = re.compile(
    r"\A(?!(?:fwd?|wg|tr|rv|enc) ?:)(?:[^\W\d_]{1,4} ?[:：] ?)+", re.IGNORECASE
)


def with_history_marked(text: str) -> str:
    if "\n" not in text:
        return text
    marked = _BLOCK.sub(lambda block: _MARK if _is_a_header(block) else block[0], text)
    if "@" in marked or ">" in marked:
        marked = _ATTRIBUTION.sub(_MARK, marked)
    if marked == text:
        return text
    return _REPLY_PREFIX.sub("Re: ", _FORWARD_PREFIX.sub("Fwd:", marked))


def _is_a_header(block: re.Match[str]) -> bool:
    """Web forms and bug reports have such lines too. They seldom name two parties and one moment."""
    values = re.findall(_FIELD, block[2])
    dated = [number for number, value in enumerate(values) if _DATE_AND_TIME.match(value)]
    if not dated or not block.string[block.end() :].strip():
        return False
    if sum("@" in value for value in values) > 1 or _NAMED_ADDRESS.search(values[0]):
        return True
    # Within a company Outlook shows bare names, and always the date second.
    is_in_order = dated == [1] and len(values) > 3 and not re.search(r"\d", values[0] + values[2])
    return is_in_order and bool(block[1] or _WORD.search(values[1]))
