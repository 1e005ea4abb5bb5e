"""The mails on an IMAP server as examples. The reading goes on where a connection has dropped."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from noneof.errors import AwayError, NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.folders import REVIEW, class_of
from noneof.inputs.mail import own_folders
from noneof.inputs.mail.imap import (
    Address,
    Client,
    Folders,
    connect,
    explaining,
    fetch,
    hang_up,
    search,
)

_MOST_OF_A_CLASS = 2000
# Gmail locks an account that gives more than 2,500 MB in a day.
MOST_BYTES = 1_000_000_000
_SIZES_AT_ONCE = 500
_ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
Found = TypeVar("Found")


class _Session:
    """A connection that is made again, on the same folder, when a step fails."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._folder: str | None = None
        with explaining(address):
            self._client: Client = connect(address)

    def run(self, step: Callable[[Client], Found], folder: str | None = None) -> Found:
        retrying = Retrying(
            retry=retry_if_exception_type(AwayError),
            stop=stop_after_attempt(_ATTEMPTS),
            wait=_wait,
            reraise=True,
        )
        return retrying(lambda: self._attempt(step, folder))

    def close(self) -> None:
        if self._client:
            hang_up(self._client)
        self._client = self._folder = None

    def _attempt(self, step: Callable[[Client], Found], folder: str | None) -> Found:
        try:
            with explaining(self._address):
                self._client = self._client or connect(self._address)
                if folder not in (None, self._folder):
                    self._client.select_folder(folder, readonly=True)
                self._folder = folder
                return step(self._client)
        except AwayError:
            self.close()
            raise


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return float(getattr(error, "wait_seconds", 0) or FIRST_WAIT_SECONDS * 2**state.attempt_number)


def read_mailbox(address: Address, labelled: bool, nested: bool) -> Iterator[Example]:
    """The mails of its folder, or if `labelled` the latest of each folder that is a class."""
    with closing(_Session(address)) as session:
        folders = session.run(lambda client: Folders.at(client, address))
        if labelled:
            session.run(lambda client: _check_guesses_are_marked(client, folders, address))
        names = _class_folders(folders) if labelled else [folders.inbox]
        wanted = {
            name: session.run(partial(_sizes, name, labelled, address.user)) for name in names
        }
        for name, uids in (_within_the_budget(wanted) if labelled else wanted).items():
            label = class_of(folders.others[name].split("/"), nested) if labelled else None
            for uid in sorted(uids):
                if (content := session.run(partial(fetch, uid=uid), name)) is not None:
                    file = Path(f"{uid}.eml")
                    yield Example(
                        f"{name}#{uid}", None, file, label, source=str(address), content=content
                    )


def _sizes(folder: str, labelled: bool, user: str, client: Client) -> dict[int, int]:
    """The size of each mail that is to be read, by its number."""
    end = client.select_folder(folder, readonly=True)[b"UIDNEXT"]
    uids = search(client, 1, end, *["UNKEYWORD", own_folders.FILED] * labelled)
    if not labelled:
        return dict.fromkeys(uids, 0)
    if _holds_no_class(client, folder, uids, user):
        return {}
    if len(uids) > _MOST_OF_A_CLASS:
        log.warning(f"Of {folder!r}, only the latest {_MOST_OF_A_CLASS:,} mails are read.")
    sizes = dict.fromkeys(uids := uids[-_MOST_OF_A_CLASS:], 0)
    for start in range(0, len(uids), _SIZES_AT_ONCE):
        found = client.fetch(uids[start : start + _SIZES_AT_ONCE], ["RFC822.SIZE"])
        sizes |= {uid: own.get(b"RFC822.SIZE", 0) for uid, own in found.items() if uid in sizes}
    return sizes


def _within_the_budget(sizes: dict[str, dict[int, int]]) -> dict[str, dict[int, int]]:
    """Takes the latest mail of each folder in turn, for as long as they fit."""
    turns = [
        (age, name, uid) for name, own in sizes.items() for age, uid in enumerate(reversed(own))
    ]
    kept, room = {name: dict[int, int]() for name in sizes}, MOST_BYTES
    for _, name, uid in sorted(turns):
        if (size := sizes[name][uid]) <= room:
            kept[name][uid], room = size, room - size
    if (count := sum(map(len, kept.values()))) < len(turns):
        log.warning(
            f"Only the latest {count:,} mails are read, to stay within {MOST_BYTES // 10**6:,} MB."
        )
    return kept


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
