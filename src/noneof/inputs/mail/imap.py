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

from noneof.errors import NoneofError, first_line, log
from noneof.inputs.example import Example
from noneof.inputs.folders import MAIL_FOLDERS

# A `Path` has only one of the two slashes, and on Windows turns it round.
_SCHEME = re.compile(r"(imaps?):[/\\]+", re.IGNORECASE)
_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT_SECONDS = 60
_SPECIAL = {rb"\all", rb"\archive", rb"\drafts", rb"\flagged", rb"\important"}
_SPECIAL |= {rb"\junk", rb"\sent", rb"\trash"}
_UNSELECTABLE = {rb"\noselect", rb"\nonexistent"}
_MOST_OF_A_CLASS = 2000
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
        prefix = _prefix(client)
        wanted = address.folder.replace("/", delimiter).casefold()
        named = [
            name for *_, name in listed if name.casefold() in (wanted, prefix.casefold() + wanted)
        ]
        if not named:
            raise NoneofError(f"{address} has no such folder. Check the name after the host.")
        inbox, others, special = named[0], {}, set()
        parent = inbox[: inbox.rfind(delimiter) + 1] or prefix
        for flags, _, name in listed:
            if name.startswith(parent) and name != inbox and not flags & _UNSELECTABLE:
                start = inbox + delimiter if name.startswith(inbox + delimiter) else parent
                others[name] = name.removeprefix(start).replace(delimiter, "/")
                if flags & _SPECIAL or others[name].partition("/")[0].lower() in MAIL_FOLDERS:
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
        raise NoneofError(
            f"The certificate of {address.host} is not trusted ({error.verify_message}). For an "
            "authority of your own, set SSL_CERT_FILE to its certificate."
        ) from None
    except LoginError as error:
        raise NoneofError(
            f"{address} refused the login ({first_line(error)}). Check the user and the password. "
            "Microsoft 365 and Gmail want NONEOF_IMAP_TOKEN."
        ) from None
    except (IMAPClientError, OSError) as error:
        raise NoneofError(
            f"The work on {address} stopped ({first_line(error)}). No mail is lost. Check the "
            "server, and try again."
        ) from error


def fetch(client: Client, uid: int) -> bytes | None:
    """None if it has gone meanwhile. It stays unread."""
    return client.fetch([uid], ["BODY.PEEK[]"]).get(uid, {}).get(b"BODY[]")  # type: ignore[no-any-return]


def read_mailbox(address: Address, labelled: bool, nested: bool) -> Iterator[Example]:
    """The mails of its folder, or if `labelled` the latest of each folder that is a class."""
    with explaining(address), connect(address) as client:
        folders = Folders.at(client, address)
        for name, label in (
            _classes(folders, nested) if labelled else {folders.inbox: None}
        ).items():
            client.select_folder(name, readonly=True)
            uids = sorted(client.search("UNDELETED"))
            if labelled and len(uids) > _MOST_OF_A_CLASS:
                log.warning(f"Of {name!r}, only the latest {_MOST_OF_A_CLASS:,} mails are read.")
                uids = uids[-_MOST_OF_A_CLASS:]
            for uid in uids:
                if (content := fetch(client, uid)) is not None:
                    file = Path(f"{uid}.eml")
                    yield Example(
                        f"{name}#{uid}", None, file, label, source=str(address), content=content
                    )


def _classes(folders: Folders, nested: bool) -> dict[str, str | None]:
    """Any folder but INBOX that has folders inside it stands for just those."""
    names = [name for name in folders.others if name not in folders.special]
    inside = [name for name in names if name.startswith(folders.inbox + folders.delimiter)]
    if inside and folders.inbox.upper() != "INBOX":
        names = inside
    if "_review" in folders.others.values():
        log.warning(
            "noneof has filed mail in this mailbox, so its own guesses count as labels here. To "
            "learn only what people moved, give `update` the sorted folder."
        )
    paths = {
        name: folders.others[name] for name in names if not folders.others[name].startswith("_")
    }
    return {name: path if nested else path.partition("/")[0] for name, path in paths.items()}


def _prefix(client: Client) -> str:
    """Some servers keep all of a user's folders under "INBOX."."""
    personal = client.has_capability("NAMESPACE") and client.namespace().personal
    return str(personal[0][0]) if personal else ""


def _secret(kind: str) -> str | None:
    name = f"NONEOF_IMAP_{kind}"
    if not (command := os.environ.get(f"{name}_COMMAND")):
        return os.environ.get(name)
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True)
    if done.returncode or not done.stdout.strip():
        raise NoneofError(f"{name}_COMMAND failed, or printed nothing. Run it by hand to see why.")
    return done.stdout.splitlines()[0]
