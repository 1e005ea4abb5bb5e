"""Outlook's own forms of a mail, .msg and winmail.dat, to MIME."""

import re
from dataclasses import replace
from email.message import EmailMessage
from email.parser import HeaderParser
from email.policy import default
from typing import Any

from noneof.errors import require
from noneof.inputs.mail.charsets import decoded

WINMAIL_START = b"\x78\x9f\x3e\x22"
# These are Microsoft's numbers, in MS-OXMSG and MS-OXPROPS.
_INNER_MAIL = "__substg1.0_3701000D"
_INNER_HEADER_BYTES = 24
_OLE_OBJECT = 6
_LONG_NAME = 0x3707
_CONTENT_ID = 0x3712
_AUTOMATIC_CLASS = re.compile(r"IPM\.Note\.Rules\.\w*(?:Oof|Reply)Template", re.IGNORECASE)


def from_msg(content: bytes) -> EmailMessage:
    from oxmsg import Message

    return _from_storage(Message.load(content)._storage)


def from_winmail(content: bytes) -> EmailMessage:
    require("winmail", "tnefparse")
    from tnefparse import TNEF

    winmail = TNEF(content, do_checksum=False)

    def text(value: str | bytes | None) -> str:
        found = decoded(value, winmail.codepage) if isinstance(value, bytes) else value
        return (found or "").rstrip("\0")

    subject = next((each.data for each in winmail.msgprops if each.name == TNEF.ATTSUBJECT), "")
    message = _mail(text(subject), text(winmail.body), text(winmail.htmlbody), winmail.rtfbody)
    for file in winmail.attachments:
        if hasattr(file, "embed"):
            message.add_attachment(from_winmail(file.data))
        elif file.data:
            own = {each.name: each.data for each in file.mapi_attrs}
            name = text(own.get(_LONG_NAME) or file._name)
            _attach(message, name, file.data, is_inline=_CONTENT_ID in own)
    return message


def _from_storage(storage: Any) -> EmailMessage:
    from oxmsg import Message
    from oxmsg.domain import constants as c

    source = Message(storage)
    own, body = source.properties, _text(source.properties, c.PID_BODY)
    page = own.binary_prop_value(c.PID_HTML)
    html = decoded(page, own.body_encoding) if page else _text(own, c.PID_BODY_HTML)
    rtf = None if (body + html).strip() else _unpacked(own.binary_prop_value(c.PID_RTF_COMPRESSED))
    message = _mail(_text(own, c.PID_SUBJECT), body, html, rtf)
    sent = HeaderParser().parsestr(_text(own, c.PID_TRANSPORT_MESSAGE_HEADERS))
    for name, value in sent.raw_items():
        if not name.lower().startswith(("content-", "mime-", "subject")):
            message.set_raw(name, value.encode("ascii", "replace").decode())
    if "from" not in message:  # Mail within one Exchange has no headers.
        message.set_raw("From", (source.sender or "").encode("ascii", "replace").decode())
    kind = source.message_class
    if kind.upper().startswith("REPORT."):
        message.set_raw("X-Failed-Recipients", "unknown")
    if _AUTOMATIC_CLASS.match(kind):
        message.set_raw("X-Autoreply", "yes")
    for file, place in zip(source.attachments, storage.iter_attachment_storages(), strict=True):
        if file.properties.int_prop_value(c.PID_ATTACH_METHOD) == _OLE_OBJECT:
            continue  # A picture of an object, inside an RTF body.
        if inner := next((each for each in place.storages if each.name == _INNER_MAIL), None):
            message.add_attachment(_from_storage(_as_a_file(inner)))
            continue
        names = (_text(file.properties, n) for n in (_LONG_NAME, c.PID_ATTACH_FILENAME))
        is_inline = bool(_text(file.properties, _CONTENT_ID))
        _attach(message, next(filter(None, names), ""), file.file_bytes or b"", is_inline)
    return message


def _text(properties: Any, number: int) -> str:
    try:
        return str(properties.str_prop_value(number) or "").rstrip("\0")
    except UnicodeDecodeError as error:  # Old files often state the wrong code page.
        return decoded(error.object, None).rstrip("\0")


def _as_a_file(storage: Any) -> Any:
    """The properties of a mail inside another have a shorter header, which oxmsg does not know."""

    def padded(stream: Any) -> Any:
        start, rest = stream.bytes_[:_INNER_HEADER_BYTES], stream.bytes_[_INNER_HEADER_BYTES:]
        is_properties = stream.name.startswith("__properties")
        return replace(stream, bytes_=start + bytes(8) + rest) if is_properties else stream

    return replace(storage, streams=tuple(map(padded, storage.streams)))


def _unpacked(rtf: bytes | None) -> bytes | None:
    if not rtf:
        return None
    require("winmail", "compressed_rtf", what="A mail whose only text is in RTF")
    from compressed_rtf import decompress

    return bytes(decompress(rtf))


def _mail(subject: str, text: str, html: str, rtf: bytes | None) -> EmailMessage:
    message = EmailMessage(default)
    message["Subject"] = " ".join(subject.split())
    forms = {"plain": text.encode(errors="replace"), "html": html.encode(errors="replace")}
    filled = (form for form in (forms | {"rtf": rtf or b""}).items() if form[1].strip())
    subtype, content = next(filled, ("plain", b""))
    message.set_content(content, "text", subtype, params={"charset": "utf-8"})
    return message


def _attach(message: EmailMessage, name: str, content: bytes, is_inline: bool) -> None:
    message.add_attachment(
        content,
        "application",
        "octet-stream",
        filename=" ".join(name.split()) or "attachment",
        cid="<inline>" if is_inline else None,
    )
