"""What a mail's attachments say, for a detector of texts. The request itself is often in one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from noneof.errors import NoneofError
from noneof.inputs.decoding import MAX_FILE_BYTES
from noneof.inputs.example import Example
from noneof.inputs.formats import IMAGELESS, IMAGES
from noneof.inputs.mail.documents import documents_of
from noneof.inputs.mail.mime import Mail
from noneof.inputs.office import text_of

if TYPE_CHECKING:
    from noneof.inputs.documents.reader import DocumentReader

#: Stands between a mail's own text and that of its attachments.
ENCLOSED = "\n\n-----Attachment-----\n\n"
POINTS_TO_ONE = re.compile(
    r"attach|enclos|anbei|anhang|anhäng|angehängt|anlage|beigefügt|beiliegend|joint|adjunt|allegat"
    r"|bijlage|bijgevoegd|anexo|załącz|bifoga|vedlagt|\b(?:pdf|scan|scanned)\b|添付|附件",
    re.IGNORECASE,
)
# A longer mail that points to no attachment says for itself what it is about.
_FEW_WORDS = 25
_MOST_FILES = 3
_MOST_PAGES = 2
_MOST_LETTERS = 10_000


def with_enclosures(mail: Mail) -> str:
    """Its text, and if that may not be all, theirs. Cleaning the text decides whether they count."""
    is_short = len(mail.text.split(maxsplit=_FEW_WORDS)) <= _FEW_WORDS
    if not mail.attachments or not (is_short or POINTS_TO_ONE.search(mail.text[:_MOST_LETTERS])):
        return mail.text
    enclosed = "\n\n".join(_texts(mail)).strip()
    return ENCLOSED.join(filter(None, (mail.text, enclosed)))


def _texts(mail: Mail) -> Iterator[str]:
    for attachment in documents_of(mail)[1][:_MOST_FILES]:
        name = f"attachment{attachment.suffix}".encode(errors="replace").decode().replace("\0", "")
        file = Example(name, path=Path(name), content=attachment.content)
        if len(attachment.content) > MAX_FILE_BYTES:
            continue
        with suppress(NoneofError):
            if file.suffix in IMAGELESS:
                yield text_of(file)[:_MOST_LETTERS]
            elif file.suffix in {".pdf", *IMAGES}:
                pages = getattr(_reader().ask("read", file), "pages", ())
                yield "\n\n".join(page.text for page in pages)[:_MOST_LETTERS]


@cache
def _reader() -> "DocumentReader":
    from noneof.inputs.documents.reader import DocumentReader
    from noneof.inputs.documents.settings import PageSettings
    from noneof.support.cache import Cache

    settings = PageSettings(max_pages=_MOST_PAGES, ocr_letters=1000)
    return DocumentReader(settings, None, Cache(enabled=False))
