"""Mail files to their subjects, bodies and attachments."""

import email
import email.policy
import mailbox
import mimetypes
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from email.message import MIMEPart
from pathlib import Path

from noneof.errors import UnreadableError, first_line
from noneof.inputs.example import Example
from noneof.inputs.markup import visible_text

SUFFIXES = {".eml", ".mbox", ".msg"}
_SIGNING = (
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
)


@dataclass(frozen=True)
class Mail:
    #: The subject, and under it the body.
    text: str
    #: Each one's name and content.
    attachments: list[tuple[str, bytes]]


def messages(box: Example) -> Iterator[Example]:
    """Each mail of an mbox as a file of its own."""
    if box.content is not None:
        raise UnreadableError("this is a mailbox inside a mail; save it as a file")
    with closing(mailbox.mbox(Path(box.path or ""), create=False)) as mails:
        if not len(mails):
            raise UnreadableError("the mailbox holds no mail; export it again as mbox")
        for number, key in enumerate(mails.iterkeys(), start=1):
            name = Path(f"{number}.eml")
            yield replace(box, id=f"{box.id}#{number}", path=name, content=mails.get_bytes(key))


def read_mail(example: Example) -> Mail:
    with example.open() as stream:
        content = stream.read()
    try:
        return _outlook(content) if example.suffix == ".msg" else _mime(content)
    except Exception as error:  # Both parsers raise whatever a damaged header leads them to.
        raise UnreadableError(
            f"the mail is damaged ({first_line(error)}); save it again"
        ) from error


def _mime(content: bytes) -> Mail:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(content, policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = _text(body) if body else ""
    if not text.strip() and (body := message.get_body(("html",))):
        text = _text(body)
    return _mail(str(message["subject"] or ""), text, list(_attachments(message, body)))


def _text(part: MIMEPart) -> str:
    # Mail that is labelled ASCII, or not at all, is UTF-8 more often than anything else.
    if part.get_content_charset("us-ascii") in ("us-ascii", "unknown-8bit"):
        part.set_param("charset", "utf-8")
    text = str(part.get_content())
    return visible_text(text) if part.get_content_subtype() == "html" else text


def _attachments(part: MIMEPart, body: MIMEPart | None) -> Iterator[tuple[str, bytes]]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield "forwarded.eml", part.get_content().as_bytes()
    elif part.is_multipart():
        for inner in part.iter_parts():
            yield from _attachments(inner, body)
    elif part is not body and kind not in _SIGNING:
        # A picture that the body refers to is a logo or an ornament.
        is_ornament = kind.startswith("image/") and part["content-id"] and not part.is_attachment()
        is_body = kind.startswith("text/") and not name
        if not is_ornament and not is_body:
            name = name or "attachment"
            suffix = "" if Path(name).suffix else mimetypes.guess_extension(kind) or ""
            content = part.get_payload(decode=True)
            yield name + suffix, content if isinstance(content, bytes) else b""


def _outlook(content: bytes) -> Mail:
    from oxmsg import Message

    message = Message.load(content)
    text = message.body or visible_text(message.html_body or "")
    files = [(a.file_name or "attachment", a.file_bytes or b"") for a in message.attachments]
    return _mail(message.subject or "", text, files)


def _mail(subject: str, body: str, attachments: list[tuple[str, bytes]]) -> Mail:
    """A mail that only passes on another is judged with that one's text."""
    passed_on = (content for name, content in attachments if name.lower().endswith(".eml"))
    if content := next(passed_on, None):
        body += f"\n\n-----Forwarded message-----\n\n{_mime(content).text}"
    return Mail(f"{subject.strip()}\n\n{body.strip()}".strip(), attachments)
