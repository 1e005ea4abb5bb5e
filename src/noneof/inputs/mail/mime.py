"""A mail to its text and its attachments."""

import base64
import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from email.message import Message
from email.utils import getaddresses
from pathlib import PurePath
from typing import Any

from noneof.errors import NoneofError, UnreadableError, first_line, require
from noneof.inputs.context import as_context
from noneof.inputs.example import Context
from noneof.inputs.formats import MAILS
from noneof.inputs.mail import outlook
from noneof.inputs.mail.automatic import automatic_kind
from noneof.inputs.mail.charsets import decoded, header
from noneof.inputs.markup import visible_text
from noneof.inputs.office import invitation_text, office_text

# Stands before the text of a mail that is attached to another.
ATTACHED = "\n\n-----Forwarded message (attached)-----\n\n"
_ENCRYPTED = "the mail is encrypted; open it in a mail program, and save it decrypted"
_BODIES = ("text/plain", "text/html", "text/rtf", "text/enriched")
# Signatures, keys, visiting cards and a Mac's file details say nothing of what a mail is about.
_TRIMMINGS = re.compile(r"pkcs7-signature|pgp-signature|pgp-keys|vcard|applefile|\.(?:p7s|vcf)$")
# Exchange makes such a file of the text that follows a picture.
_REST_OF_BODY = re.compile(r"att\d{5}\.(?:txt|htm)", re.IGNORECASE)
# A plain text so much shorter than its HTML only says to read that.
_STUB = 0.1
_MESSAGE_ID = re.compile(r"<[^<>\s]{1,998}>")
_MOST_REFERENCES = 50


class _Invitation(str):
    """What an event says. It counts only in a mail that has no other text."""


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    #: Whether it is shown in the body, as logos are, and photos from a phone too.
    is_inline: bool = False

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()


@dataclass(frozen=True)
class Mail:
    #: The subject, and under it the body.
    text: str
    attachments: list[Attachment]
    context: Context = ()
    #: Its own Message-ID, and those of the mails that it answers.
    thread: tuple[str, ...] = ()

    def with_attached_mails(self) -> "Mail":
        """Their texts follow its own. One that cannot be read stays an attachment."""
        texts, others = [self.text], []
        for attachment in self.attachments:
            whole = Mail("", [attachment])
            with suppress(UnreadableError, RecursionError):
                if attachment.suffix in MAILS:
                    inner = read_mail(attachment.content, attachment.suffix, is_attached=True)
                    whole = inner.with_attached_mails()
            texts.append(whole.text)
            others += whole.attachments
        return replace(self, text=ATTACHED.join(filter(None, texts)), attachments=others)


def read_mail(content: bytes, suffix: str, is_attached: bool) -> Mail:
    """A bounce that a person passes on is their request."""
    try:
        message = outlook.from_msg(content) if suffix == ".msg" else _parsed(content)
        if not is_attached and (kind := automatic_kind(message)):
            raise UnreadableError(f"this is {kind}, which a machine wrote; it needs no class")
        parts = list(_parts(message))
        body = _body(parts)
        if body.startswith("-----BEGIN PGP MESSAGE-----"):
            raise UnreadableError(_ENCRYPTED)
        text = f"{header(message, 'subject').strip()}\n\n{body}".strip()
        context, thread = _context(message), _thread(message)
    except NoneofError as error:
        raise UnreadableError(str(error)) from None
    except Exception as error:  # The parsers raise whatever a damaged file leads them to.
        raise UnreadableError(
            f"the mail is damaged ({first_line(error)}); save it again"
        ) from error
    return Mail(text, [part for part in parts if isinstance(part, Attachment)], context, thread)


def _context(message: Message) -> Context:
    """The names beside the addresses are left out, since anyone can choose theirs."""

    def addresses(name: str) -> list[str]:
        written = [str(value) for key, value in message.raw_items() if key.lower() == name]
        return [address.lower() for _, address in getaddresses(written) if "@" in address]

    own = {"sender": addresses("from")[:1], "to": addresses("to")}
    return as_context(own | {"subject": header(message, "subject")})


def _thread(message: Message) -> tuple[str, ...]:
    headers = (header(message, name) for name in ("message-id", "in-reply-to", "references"))
    return tuple(dict.fromkeys(_MESSAGE_ID.findall(" ".join(headers))))[:_MOST_REFERENCES]


def _body(parts: list[str | Attachment]) -> str:
    """Outlook repeats it inside winmail.dat, and in an invitation."""
    written = [part for part in parts if isinstance(part, str) and part.strip()]
    texts = [part.strip() for part in written if not isinstance(part, _Invitation)] or written
    return "\n\n".join({" ".join(text.split()): text for text in texts if text}.values())


def _parsed(content: bytes) -> Message:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    return email.message_from_bytes(content, policy=email.policy.default)


def _parts(part: Message) -> Iterator[str | Attachment]:
    """The texts of the body, and the attachments, in their order."""
    kind, name = part.get_content_type(), part.get_filename() or ""
    inner: Any = part.get_payload()
    if kind == "multipart/encrypted" or name.lower().endswith(".rpmsg"):
        raise UnreadableError(_ENCRYPTED)
    if not part.is_multipart():
        yield from _leaf(part, kind, name)
    elif kind in ("message/rfc822", "message/global"):
        yield Attachment("forwarded.eml", _attached_mail(part, inner[0]))
    elif kind == "multipart/alternative":
        yield from _one_text_of([list(_parts(each)) for each in inner])
    elif kind.startswith("multipart/"):
        for each in inner:
            yield from _parts(each)


def _leaf(part: Message, kind: str, name: str) -> Iterator[str | Attachment]:
    content = part.get_payload(decode=True)
    content, disposition = (
        content if isinstance(content, bytes) else b"",
        part.get_content_disposition(),
    )
    if content.startswith(outlook.WINMAIL_START):
        yield from _parts(outlook.from_winmail(content))
    elif name.lower() == "smime.p7m" or (kind.endswith("pkcs7-mime") and not name):
        yield from _parts(_parsed(_signed_content(content)))
    elif kind in _BODIES and (
        _REST_OF_BODY.fullmatch(name) if name else disposition != "attachment"
    ):
        yield _text(content, kind, part.get_content_charset())
    elif kind == "text/calendar" and not name:
        with suppress(ValueError):  # A damaged one must not cost the mail's own text.
            yield _Invitation(invitation_text(decoded(content, part.get_content_charset())))
    elif not _TRIMMINGS.search(f"{kind} {name.lower()}"):
        suffix = "" if PurePath(name).suffix else mimetypes.guess_extension(kind) or ""
        is_inline = "content-id" in part or disposition == "inline"
        yield Attachment((name or "attachment") + suffix, content, is_inline)


def _text(content: bytes, kind: str, charset: str | None) -> str:
    if kind == "text/rtf":
        return office_text(content)
    text = decoded(content, charset)
    return text if kind == "text/plain" else visible_text(text)


def _one_text_of(forms: list[list[str | Attachment]]) -> Iterator[str | Attachment]:
    """The plainest form's, which comes first. Files may be in any of them."""
    written = [[each for each in form if not isinstance(each, _Invitation)] for form in forms]
    texts = list(map(_body, written if any(map(_body, written)) else forms))
    longest = max(map(len, texts), default=0)
    yield next((text for text in texts if len(text) > _STUB * longest), "")
    yield from (part for form in forms for part in form if isinstance(part, Attachment))


def _attached_mail(part: Message, inner: Message) -> bytes:
    """Some programs encode it, against the standard, and Python then takes it for a bare body."""
    content = inner.as_bytes(policy=email.policy.default.clone(refold_source="none"))
    if header(part, "content-transfer-encoding").lower() == "base64" and not inner.keys():
        return base64.b64decode(content)
    return content


def _signed_content(content: bytes) -> bytes:
    """The signature is not checked. Outlook keeps a mail that is signed in the clear as it is."""
    if not content.startswith(b"\x30"):
        return content
    require("smime", "asn1crypto", what="A mail that is wrapped in its signature")
    from asn1crypto.cms import ContentInfo

    envelope = ContentInfo.load(content)
    if envelope["content_type"].native != "signed_data":
        raise UnreadableError(_ENCRYPTED)
    return bytes(envelope["content"]["encap_content_info"]["content"].native or b"")
