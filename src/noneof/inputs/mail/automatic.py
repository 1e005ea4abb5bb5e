"""Tells by its headers a mail that a machine sent in answer to another."""

import re
from email.message import Message

from noneof.inputs.mail.charsets import header

_POSTMASTER = re.compile(r"mailer-daemon|postmaster@", re.IGNORECASE)
_FORWARD = re.compile(r"\W*(?:fwd?|wg|tr|rv|enc|v[bls])\s?:", re.IGNORECASE)
_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-mail-autoreply")


def automatic_kind(message: Message) -> str | None:
    """Scanners, web forms and billing systems also mark their mail as generated, and that counts."""
    submitted, sender = header(message, "auto-submitted").lower(), header(message, "from")
    has_no_way_back = header(message, "return-path") == "<>"
    is_report = message.get_content_type() == "multipart/report" or "x-failed-recipients" in message
    if is_report or (
        _POSTMASTER.search(sender) and (has_no_way_back or "daemon" in sender.lower())
    ):
        return "a bounce or a receipt"
    answers = "in-reply-to" in message and not _FORWARD.match(header(message, "subject"))
    if (
        submitted.startswith("auto-replied")
        or (submitted.startswith("auto-") and (answers or has_no_way_back))
        or header(message, "precedence").lower() in ("auto_reply", "auto-reply")
        or any(header(message, name).lower() not in ("", "no", "false") for name in _REPLY_HEADERS)
    ):
        return "an automatic reply"
    return None
