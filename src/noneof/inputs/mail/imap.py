"""A mailbox on an IMAP server: its address, a connection to it, and its mails as examples."""

import os
import re
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from noneof.errors import AwayError, NoneofError, first_line, log
from noneof.inputs.example import Example
from noneof.inputs.folders import REVIEW, class_of
from noneof.inputs.mail import own_folders

# A `Path` has only one of the two slashes, and on Windows turns it round.
_SCHEME = re.compile(r"(imaps?):[/\\]+", re.IGNORECASE)
_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT_SECONDS = 60
_SPECIAL = {rb"\all", rb"\archive", rb"\drafts", rb"\flagged", rb"\important"}
_SPECIAL |= {rb"\junk", rb"\sent", rb"\trash"}
_UNSELECTABLE = {rb"\noselect", rb"\nonexistent"}
_MOST_OF_A_CLASS = 2000
_STRETCH = 50_000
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
        user, folder = (each.replace("%", "%25") for each in (self.user, self.folder))
        return f"{self.scheme}://{user.replace('/', '%2F')}@{host}{port}/{folder}"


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

    token, context = _secret("TOKEN"), ssl.create_default_context()
    if not (secret := token or _secret("PASSWORD")):
        raise NoneofError(
            f"{address} needs a password. Set NONEOF_IMAP_PASSWORD or NONEOF_IMAP_TOKEN, or "
            "either with _COMMAND after it to a command that prints it."
        )
    is_wrapped = address.scheme == "imaps"
    client = IMAPClient(
        address.host, address.port, ssl=is_wrapped, ssl_context=context, timeout=_TIMEOUT_SECONDS
    )
    try:
        if not is_wrapped:
            client.starttls(context)
        if token:
            client.oauth2_login(address.user, token)
        elif (address.user + secret).isascii():
            client.login(address.user, secret)
        else:
            client.plain_login(address.user, secret)
    except BaseException:
        hang_up(client)
        raise
    return client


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
            "Microsoft 365 and Gmail want NONEOF_IMAP_TOKEN."
        ) from None
    except (IMAPClientError, OSError) as error:
        raise AwayError(
            f"The work on {address} stopped ({first_line(error)}). No mail is lost. Check the "
            "server, and try again."
        ) from error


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


def read_mailbox(address: Address, labelled: bool, nested: bool) -> Iterator[Example]:
    """The mails of its folder, or if `labelled` the latest of each folder that is a class."""
    with explaining(address), connect(address) as client:
        folders = Folders.at(client, address)
        if labelled:
            _check_guesses_are_marked(client, folders, address)
        for name in _class_folders(folders) if labelled else [folders.inbox]:
            end = client.select_folder(name, readonly=True)[b"UIDNEXT"]
            uids = search(client, 1, end, *["UNKEYWORD", own_folders.FILED] * labelled)
            if labelled and _holds_no_class(client, name, uids, address.user):
                continue
            if labelled and len(uids) > _MOST_OF_A_CLASS:
                log.warning(f"Of {name!r}, only the latest {_MOST_OF_A_CLASS:,} mails are read.")
                uids = uids[-_MOST_OF_A_CLASS:]
            label = class_of(folders.others[name].split("/"), nested) if labelled else None
            for uid in uids:
                if (content := fetch(client, uid)) is not None:
                    file = Path(f"{uid}.eml")
                    yield Example(
                        f"{name}#{uid}", None, file, label, source=str(address), content=content
                    )


def _class_folders(folders: Folders) -> list[str]:
    """Any folder but INBOX that has folders inside it stands for just those."""
    names = [name for name in folders.others if name not in folders.special]
    inside = [name for name in names if name.startswith(folders.inbox + folders.delimiter)]
    if inside and folders.inbox.upper() != "INBOX":
        names = inside
    return [name for name in names if not folders.others[name].startswith("_")]


def _holds_no_class(client: Client, folder: str, uids: list[int], user: str) -> bool:
    mails = client.fetch(uids[-own_folders.SAMPLE :], ["BODY.PEEK[HEADER]", "FLAGS"]).values()
    headers = (mail.get(b"BODY[HEADER]") or b"" for mail in mails)
    flags = ({flag.decode().lower() for flag in mail.get(b"FLAGS", ())} for mail in mails)
    return own_folders.holds_no_class(folder, headers, flags, user)


def _check_guesses_are_marked(client: Client, folders: Folders, address: Address) -> None:
    """Some servers keep no keywords, and then nothing tells noneof's filing from a person's."""
    if REVIEW not in folders.others.values():
        return
    for name in folders.others.keys() - folders.special:
        end = client.select_folder(name, readonly=True)[b"UIDNEXT"]
        if search(client, 1, end, "KEYWORD", own_folders.FILED):
            return
    raise NoneofError(
        f"noneof has sorted {address}, and its guesses cannot be told from people's labels there. "
        f"Give the folder of filed copies instead. If it has filed nothing, delete {REVIEW}."
    )


def _namespaces(client: Client) -> tuple[str, tuple[str, ...]]:
    """What the user's own folders start with, such as "INBOX.", and what other people's do."""
    if not client.has_capability("NAMESPACE"):
        return "", ()
    personal, others, shared = (each or () for each in client.namespace())
    return str(personal[0][0]) if personal else "", tuple(n for n, _ in (*others, *shared) if n)


def _secret(kind: str) -> str | None:
    name = f"NONEOF_IMAP_{kind}"
    if not (command := os.environ.get(f"{name}_COMMAND")):
        return os.environ.get(name)
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True)
    if done.returncode or not done.stdout.strip():
        raise NoneofError(f"{name}_COMMAND failed, or printed nothing. Run it by hand to see why.")
    return done.stdout.splitlines()[0]
