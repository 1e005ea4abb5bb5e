"""The commands that the mailbox's connector sends. A mail is known by its headers, as a move renumbers it."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256

from noneof.errors import first_line, log
from noneof.inputs.mail.imap import Address, Client, asks_for_a_pause, connect, hang_up
from noneof.inputs.mail.own_folders import FILED

# Starts the mark of a mail without a Message-ID, whose other headers may be anyone's.
NAMELESS = "?"
_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM TO SUBJECT)]"
_STATUS = "UIDVALIDITY", "UIDNEXT", "MESSAGES"
_AT_ONCE = 500


def key_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


class Connection:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._client: Client = None
        self._refusals: set[str] = set()
        self._keeps_keywords = self._is_in_doubt = False

    @property
    def client(self) -> Client:
        if not self._client:
            self._client = connect(self.address)
            weakref.finalize(self, hang_up, self._client)
        return self._client

    def hang_up(self) -> None:
        if self._client:
            hang_up(self._client)
            self._client = None

    def hang_up_if_in_doubt(self) -> None:
        """After a new refusal. Microsoft 365 keeps a broken connection open, and still answers NOOP."""
        if self._is_in_doubt:
            self._is_in_doubt = False
            self.hang_up()

    def is_connected(self) -> bool:
        return bool(self._client)

    def status(self, folder: str) -> list[int]:
        """Its numbering, the number of its next mail, and how many it has."""
        status = self.client.folder_status(folder, _STATUS)
        return [status[name.encode()] for name in _STATUS]

    def select(self, folder: str, validity: int, readonly: bool = True) -> bool:
        """Whether its mails still have the numbers of this numbering."""
        answer = self.client.select_folder(folder, readonly)
        self._keeps_keywords = rb"\*" in answer.get(b"PERMANENTFLAGS", ())
        return bool(answer[b"UIDVALIDITY"] == validity)

    def leave(self, inbox: str) -> None:
        """A server may give a stale status of the folder that is selected. This expunges nothing."""
        self.client.select_folder(inbox, readonly=True)
        self.client.close_folder()

    def has(self, uid: int) -> bool:
        return uid in self.client.search(["UID", uid, "UNDELETED"])

    def marks(self, uids: Sequence[int]) -> dict[int, str]:
        """A hash of each one's headers. A server may leave out a mail that exists."""
        marks = {}
        for start in range(0, len(uids), _AT_ONCE):
            for uid, parts in self.client.fetch(uids[start : start + _AT_ONCE], [_HEADERS]).items():
                if found := [v for k, v in parts.items() if k.startswith(b"BODY[") and v]:
                    has_id = b"message-id:" in found[0].lower()
                    marks[uid] = ("" if has_id else NAMELESS) + key_of(b" ".join(found[0].split()))
        return marks

    def mark_as_guess(self, uid: int, is_guess: bool) -> None:
        """So that its folder is not taken for a person's label."""
        if self._keeps_keywords:
            (self.client.add_flags if is_guess else self.client.remove_flags)(
                [uid], [FILED], silent=True
            )

    def move(self, uid: int, target: str) -> None:
        if self.client.has_capability("MOVE"):
            self.client.move([uid], target)
        else:
            self.client.copy([uid], target)
            self.remove(uid)

    def remove(self, uid: int) -> None:
        """A plain EXPUNGE would also take what a person has only marked as deleted."""
        self.client.delete_messages([uid], silent=True)
        if self.client.has_capability("UIDPLUS"):
            self.client.uid_expunge([uid])
        elif list(self.client.search("DELETED")) == [uid]:
            self.client.expunge()

    @contextmanager
    def sparing(self, what: str) -> Iterator[None]:
        """A refusal holds up no other mail or folder. A lost connection ends the visit."""
        from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

        try:
            yield
        except (IMAPClientAbortError, LoginError):
            raise
        except IMAPClientError as error:
            if asks_for_a_pause(error) or "not connected" in str(error):
                raise
            if what not in self._refusals:
                self._is_in_doubt = True
                self._refusals.add(what)
                log.warning(f"{self.address} refused to {what} ({first_line(error)}).")
