"""A mailbox on an IMAP server: its address, its folders, and a connection to it."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from noneof.errors import AwayError, NoneofError, first_line
from noneof.inputs.mail import own_folders
from noneof.support.secrets import secret

# A `Path` has only one of the two slashes, and on Windows turns it round.
_SCHEME = re.compile(r"(imaps?):[/\\]+", re.IGNORECASE)
_UNSAFE = re.compile(r"[%\\?\[\]]")
_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT_SECONDS = 60
_SPECIAL = {rb"\all", rb"\archive", rb"\drafts", rb"\flagged", rb"\important"}
_SPECIAL |= {rb"\junk", rb"\sent", rb"\trash"}
_UNSELECTABLE = {rb"\noselect", rb"\nonexistent"}
_BARE_NAME = {
    "LIST": re.compile(rb'(?<= )([^ "]*\[[^ "]*)$'),
    "STATUS": re.compile(rb'^([^ "]*\[[^ "]*)'),
}
_STRETCH = 50_000
# As Microsoft 365 and Gmail say it.
_BACKOFF = re.compile(r"backoff time: (\d{1,8}) milliseconds", re.IGNORECASE)
_THROTTLED = re.compile(
    r"throttl|\[(?:UNAVAILABLE|LIMIT)\]|bandwidth limit|too many", re.IGNORECASE
)
_USUAL_PAUSE_SECONDS = 300
Client = Any


def is_mailbox(place: object) -> bool:
    return isinstance(place, str | os.PathLike) and bool(_SCHEME.match(os.fspath(place)))


@dataclass(frozen=True)
class Address:
    scheme: str
    user: str
    host: str
    port: int
    #: With slashes between its parts, whatever the server has there.
    folder: str

    @classmethod
    def of(cls, place: str | os.PathLike[str]) -> Self:
        url = urlsplit(
            _SCHEME.sub(r"\1://", os.fspath(place)).replace("\\", "/"), allow_fragments=False
        )
        advice = "Write it as imaps://user@host/INBOX, and set NONEOF_IMAP_PASSWORD."
        if url.password is not None:
            raise NoneofError(f"A mailbox's address must not hold the password. {advice}")
        try:
            port = url.port or _PORTS[url.scheme]
        except ValueError:
            raise NoneofError(f"The port of the mailbox is not a number. {advice}") from None
        if not url.username or not url.hostname:
            raise NoneofError(f"The mailbox's address lacks a user or a host. {advice}")
        folder = unquote(url.path).strip("/") or "INBOX"
        return cls(url.scheme, unquote(url.username), url.hostname, port, folder)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        user, folder = (
            _UNSAFE.sub(lambda found: quote(found[0]), e) for e in (self.user, self.folder)
        )
        user = user.replace("/", "%2F").replace(":", "%3A")
        return f"{self.scheme}://{user}@{host}{port}/{folder}"


@dataclass(frozen=True)
class Folders:
    """The address's own folder, and those inside and beside it, which may be classes."""

    inbox: str
    #: What the name of a new folder starts with, and what stands between its parts.
    parent: str
    delimiter: str
    #: Each one's name below the inbox or the parent, with slashes.
    others: dict[str, str]
    #: Those of them that a mail program has for its own ends, such as Trash.
    special: set[str]

    @classmethod
    def at(cls, client: Client, address: Address) -> Self:
        listed = [(set(map(bytes.lower, f)), d, str(name)) for f, d, name in client.list_folders()]
        delimiter = next((each.decode() for _, each, _ in listed if each), "/")
        prefix, foreign = _namespaces(client)
        wanted = address.folder.replace("/", delimiter).casefold()
        named = [
            name for *_, name in listed if name.casefold() in (wanted, prefix.casefold() + wanted)
        ]
        if not named:
            raise NoneofError(f"{address} has no such folder. Check the name after the host.")
        inbox, others, special = named[0], {}, set()
        parent = inbox[: inbox.rfind(delimiter) + 1] or prefix
        for flags, _, name in listed:
            is_others = name.startswith(foreign) and not inbox.startswith(foreign)
            if name.startswith(parent) and not (
                name == inbox or is_others or flags & _UNSELECTABLE
            ):
                start = inbox + delimiter if name.startswith(inbox + delimiter) else parent
                others[name] = name.removeprefix(start).replace(delimiter, "/")
                if flags & _SPECIAL or own_folders.has_own_name(others[name].partition("/")[0]):
                    special.add(name)
        inside = tuple(name + delimiter for name in special if name.upper() != "INBOX")
        return cls(
            inbox, parent, delimiter, others, special | {n for n in others if n.startswith(inside)}
        )


def connect(address: Address) -> Client:
    """Nothing is sent before the certificate is checked."""
    from imapclient import IMAPClient

    token, context = secret("NONEOF_IMAP_TOKEN"), ssl.create_default_context()
    if not (password := token or secret("NONEOF_IMAP_PASSWORD")):
        raise NoneofError(
            f"{address} needs a password. Set NONEOF_IMAP_PASSWORD, or for OAuth set "
            "NONEOF_IMAP_TOKEN_COMMAND to a command that prints a fresh token."
        )
    is_wrapped = address.scheme == "imaps"
    client = IMAPClient(
        address.host, address.port, ssl=is_wrapped, ssl_context=context, timeout=_TIMEOUT_SECONDS
    )
    _quote_names_with_brackets(client)
    try:
        if not is_wrapped:
            client.starttls(context)
        if token:
            client.oauth2_login(address.user, token)
        elif (address.user + password).isascii():
            client.login(address.user, password)
        else:
            client.plain_login(address.user, password)
    except BaseException:
        hang_up(client)
        raise
    return client


def _quote_names_with_brackets(client: Client) -> None:
    """A server may send a name such as Projekt[alt bare, and IMAPClient then looks for the other bracket."""
    usual = client._imap._append_untagged

    def append(kind: str, data: object) -> None:
        if kind in _BARE_NAME and isinstance(data, bytes):
            data = _BARE_NAME[kind].sub(rb'"\1"', data)
        usual(kind, data)

    client._imap._append_untagged = append


def hang_up(client: Client) -> None:
    with suppress(OSError):
        client.shutdown()


@contextmanager
def explaining(address: Address) -> Iterator[None]:
    from imapclient.exceptions import IMAPClientError, LoginError

    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise AwayError(
            f"The certificate of {address.host} is not trusted ({error.verify_message}). For an "
            "authority of your own, set SSL_CERT_FILE to its certificate."
        ) from None
    except LoginError as error:
        raise AwayError(
            f"{address} refused the login ({first_line(error)}). Check the user and the password. "
            "Microsoft 365 and Gmail want OAuth, whose tokens soon expire, so set "
            "NONEOF_IMAP_TOKEN_COMMAND to a command that prints a fresh one.",
            asks_for_a_pause(error),
        ) from None
    except (IMAPClientError, OSError) as error:
        raise AwayError(
            f"The work on {address} stopped ({first_line(error)}). No mail is lost. Check the "
            "server, and try again.",
            asks_for_a_pause(error),
        ) from error


def asks_for_a_pause(error: Exception) -> float:
    """For how many seconds a server that throttles is to be left alone, or else 0."""
    if named := _BACKOFF.search(str(error)):
        return int(named[1]) / 1000 + 1
    return _USUAL_PAUSE_SECONDS if _THROTTLED.search(str(error)) else 0


def fetch(client: Client, uid: int) -> bytes | None:
    """None if it has gone meanwhile. It stays unread."""
    return client.fetch([uid], ["BODY.PEEK[]"]).get(uid, {}).get(b"BODY[]")  # type: ignore[no-any-return]


def search(client: Client, first: int, end: int, *criteria: str) -> list[int]:
    """The numbers of the selected folder's mails from `first` to before `end`, a stretch at a time.

    A whole folder's would be too long a line for imaplib.
    """
    spans = (f"{at}:{min(at + _STRETCH, end) - 1}" for at in range(max(first, 1), end, _STRETCH))
    found = (uid for span in spans for uid in client.search(["UID", span, "UNDELETED", *criteria]))
    return sorted(uid for uid in set(found) if first <= uid < end)


def _namespaces(client: Client) -> tuple[str, tuple[str, ...]]:
    """What the user's own folders start with, such as "INBOX.", and what other people's do."""
    if not client.has_capability("NAMESPACE"):
        return "", ()
    personal, others, shared = (each or () for each in client.namespace())
    return str(personal[0][0]) if personal else "", tuple(n for n, _ in (*others, *shared) if n)
