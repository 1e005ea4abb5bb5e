"""Whether a file holds text, pages or sound, and whether a detector can read it."""

import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from noneof.errors import NoneofError, UnreadableError
from noneof.inputs import containers
from noneof.inputs.decoding import MAX_FILE_BYTES
from noneof.inputs.example import Example, text_example
from noneof.inputs.formats import CONTAINERS, IMAGELESS, IMAGES, MAILS, SOUNDS, TEXTS
from noneof.inputs.mail.documents import documents_of
from noneof.inputs.mail.enclosures import with_enclosures
from noneof.inputs.mail.mime import Mail, read_mail
from noneof.inputs.office import text_of

# What a detector reads. Pictures are image files seen by a vision model alone, without OCR.
Kind = Literal["text", "documents", "pictures", "speech", "vectors"]

SUFFIXES: dict[Kind, set[str]] = {
    "text": TEXTS | MAILS | CONTAINERS,
    "documents": {".pdf", *IMAGES, *IMAGELESS, *MAILS, *CONTAINERS},
    "pictures": IMAGES,
    "speech": SOUNDS,
    "vectors": set(),
}
READS = {
    "text": "texts, mail, HTML, e-invoices, and files of word processors and slides",
    "documents": "PDF, PNG, JPEG, WebP, HEIC, TIFF, BMP, office, e-invoice, HTML, text and mail files",
    "pictures": "PNG, JPEG, WebP, HEIC, TIFF and BMP files",
    "speech": "WAV and FLAC files",
    "vectors": "vectors",
}
# Text files among so many pages are documents too. Fewer pages among texts are strays.
_LEAST_SHARE_OF_PAGES = 0.2


def kind_of(file: Example) -> Kind | None:
    suffix = file.suffix
    return next((kind for kind, known in SUFFIXES.items() if suffix in known), None)


def main_kind(examples: Sequence[Example]) -> Kind:
    kinds = Counter(map(_kind, (example for example in examples if not example.error)))
    if kinds["documents"] > _LEAST_SHARE_OF_PAGES * kinds.total() > kinds["speech"]:
        return "documents"
    return next((kind for kind, _ in kinds.most_common() if kind), "text")


def screened(
    example: Example, kind: Kind, raw_mail: bool = False, within: tuple[str, ...] = ()
) -> Iterator[Example]:
    """The inputs that a file holds, with an error on what a detector of this kind cannot read.

    An mbox or a zip file holds its files. For a detector of documents, a mail holds its attachments.
    `within` has the extensions of the files around this one.
    """
    if example.error or (example.text is not None and kind == "text"):
        yield example
        return
    try:
        _check(example, kind)
        if example.suffix == ".zip" and ".zip" in within:
            raise UnreadableError("this is a zip file inside another; unpack it")
        inside = _inside(example, kind, raw_mail, not MAILS.isdisjoint(within))
        if inside is None:
            yield example
        for part in inside or ():
            yield from screened(part, kind, raw_mail, (*within, example.suffix))
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        yield replace(example, error=f"the file cannot be opened ({reason}); check the path")
    except NoneofError as error:
        yield replace(example, error=str(error))


def _kind(example: Example) -> Kind | None:
    if example.vector is not None:
        return "vectors"
    return kind_of(example) if example.path else "text"


def _inside(
    example: Example, kind: Kind, raw_mail: bool, is_attached: bool
) -> Iterable[Example] | None:
    suffix = example.suffix
    if suffix in CONTAINERS:
        return containers.members(example)
    if suffix not in MAILS or (raw_mail and suffix == ".eml"):
        return [_as_text(example, text_of(example))] if kind == "text" else None
    with example.open() as stream:
        content = stream.read()
    mail = read_mail(content, suffix, is_attached)
    context = tuple(dict(mail.context + example.context).items())
    example = replace(example, context=context, thread=mail.thread + example.thread)
    if kind != "text":
        return _documents(example, mail)
    mail = mail.with_attached_mails()
    has_more = any(not each.is_inline for each in mail.attachments)
    return [replace(_as_text(example, with_enclosures(mail)), truncated=has_more)]


def _as_text(file: Example, text: str) -> Example:
    read = text_example(file.id, text)
    return replace(file, path=None, content=None, text=read.text, error=read.error)


def _documents(example: Example, mail: Mail) -> Iterator[Example]:
    has_body, attachments = documents_of(mail)
    if has_body:
        content = mail.text.encode(errors="replace")
        yield replace(example, path=Path("mail.txt"), content=content, encoding="utf-8")
    for number, attachment in enumerate(attachments, start=1):
        covered = replace(example, covering=mail.text)
        yield containers.member(covered, number, attachment.name, attachment.content)


def _check(example: Example, kind: Kind) -> None:
    if example.path is None:
        what = "text" if example.vector is None else "a vector"
        raise UnreadableError(f"this is {what}, and the detector reads {READS[kind]}")
    size, suffix = len(example.content or b""), example.suffix
    if example.content is None:
        if not stat.S_ISREG((status := example.path.stat()).st_mode):
            raise UnreadableError("this is not a regular file")
        size = status.st_size
    if suffix not in SUFFIXES[kind] and any(letter.isalpha() for letter in suffix):
        raise UnreadableError(f"this is a {suffix} file, and the detector reads {READS[kind]}")
    if not size:
        raise UnreadableError("the file is empty")
    if size > MAX_FILE_BYTES and suffix != ".mbox":
        raise UnreadableError(f"the file is over {MAX_FILE_BYTES // 10**6} MB; split it")
    example.open().close()
