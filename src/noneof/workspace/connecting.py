"""From the places that a user names to their connectors."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from noneof.connectors.contract import Connector
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.folder.inbox import Inbox
from noneof.connectors.imap.mailbox import Mailbox, store_name
from noneof.connectors.places import Naming
from noneof.errors import NoneofError
from noneof.inputs.folders import RECORDS
from noneof.inputs.mail.imap import Address, is_mailbox
from noneof.support.output import check_parent
from noneof.workspace.ledger import journal
from noneof.workspace.ledger.ledger import Ledger


def filed_folder(
    into: Path, ledger: Ledger, naming: Callable[[], Naming], workspace: Path | None
) -> FiledFolder:
    filed = FiledFolder(into, ledger.store("filed"), naming, workspace)
    filed.on_opened = partial(journal.take_over, ledger, filed, is_workspace=bool(workspace))
    return filed


def inbox_at(
    place: str | os.PathLike[str],
    filed: FiledFolder,
    ledger: Ledger,
    apart: list[Path],
    settle: float,
    move: bool,
) -> Connector:
    """The connector for an inbox.

    The folders that are `apart` are no part of it, even if they lie inside it.
    """
    if not is_mailbox(place):
        return Inbox(Path(place), ledger.store("inbox"), filed.folder, apart, settle, move)
    name = store_name(address := Address.of(place))
    lock = (ledger.database.path or filed.folder / RECORDS / name).with_name(f".{name}.lock")
    return Mailbox(address, ledger.store(name), filed.naming, lock)


def check_into(into: str | os.PathLike[str]) -> None:
    if is_mailbox(into):
        raise NoneofError(
            "--into is a folder on this machine, for a copy of each mail. On the server, the classes' "
            "folders are beside the inbox. Give a folder."
        )
    check_parent(Path(into, "_"))
