"""The inbox that a user names: a folder, or a mailbox."""

import os
from pathlib import Path

from noneof.batch.sorting.inbox import Inbox
from noneof.batch.sorting.mailbox.mailbox import Mailbox
from noneof.errors import NoneofError
from noneof.inputs.mail.imap import Address, is_mailbox

NOT_A_FOLDER = (
    "--into is a folder on this machine, for a copy of each mail. On the server, the classes' "
    "folders are beside the inbox. Give a folder."
)


def inbox_at(place: str | os.PathLike[str], into: Path, apart: list[Path], settle: float) -> Inbox:
    if is_mailbox(into):
        raise NoneofError(NOT_A_FOLDER)
    if is_mailbox(place):
        return Mailbox(Address.of(place), into)
    return Inbox(Path(place), into, [folder.resolve() for folder in (into, *apart)], settle)
