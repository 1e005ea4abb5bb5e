"""The inbox that a mailbox is. New mails are fetched to a hidden folder, and sorted from there."""

import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from noneof.batch.sorting.inbox import Inbox
from noneof.batch.sorting.mailbox.copies import Copies
from noneof.batch.sorting.mailbox.index import Index
from noneof.batch.sorting.mailbox.visit import Visit
from noneof.errors import NoneofError
from noneof.inputs.mail.imap import Address, Client, connect, explaining, hang_up
from noneof.inputs.sorted_folder import RECORDS
from noneof.support.cache import digest
from noneof.support.output import check_parent

# While watching, the server is asked so often. After a fault it is left alone for longer.
VISIT_SECONDS = 5.0
FAULT_SECONDS = 60.0


class Mailbox(Inbox):
    always_moves = True

    def __init__(self, address: Address, into: Path) -> None:
        self._address, self._own = address, into / RECORDS / f"mailbox-{digest(str(address))[:8]}"
        super().__init__(self._own / "fetched", into, [], settle=0)
        self._copies = Copies(into)
        self._client: Client = None
        self._next_visit, self._fault = 0.0, ""

    def check(self) -> None:
        check_parent(self._into / "_")

    def shown(self, file: Path) -> str:
        return f"{self._address}/{file.name}" if file.parent == self.folder else str(file)

    @contextmanager
    def visited(self, is_polling: bool = False) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        if is_polling and time.monotonic() < self._next_visit:
            if self._fault:
                raise NoneofError(self._fault)
            yield
            return
        self.catch_up()
        has_fetched = bool(self.files())
        yield
        if has_fetched:
            self.catch_up()

    def catch_up(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._own / "lock"), explaining(self._address):
                client = self._connected()
                with closing((index := Index(self._own / "index.sqlite", client)).database):
                    Visit(client, index, self._address, self._copies, self.folder).keep_in_step()
        except NoneofError as error:
            self._next_visit, self._fault = time.monotonic() + FAULT_SECONDS, str(error)
            self._copies = Copies(self._into)  # So that the next visit looks at everything.
            raise
        self._next_visit, self._fault = time.monotonic() + VISIT_SECONDS, ""

    def _connected(self) -> Client:
        """A server hangs up on a client that is idle, or whose token has run out."""
        if self._client:
            try:
                with explaining(self._address):
                    self._client.noop()
                return self._client
            except NoneofError:
                hang_up(self._client)
                self._client = None
        self._client = connect(self._address)
        weakref.finalize(self, hang_up, self._client)
        return self._client
