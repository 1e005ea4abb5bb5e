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
from noneof.connectors.trackers.address import Address as TrackerAddress
from noneof.connectors.trackers.address import is_tracker
from noneof.connectors.trackers.catalogue import Fields, TrackerSettings
from noneof.connectors.trackers.issues import Gitea, GitHub
from noneof.connectors.trackers.paperless import Paperless
from noneof.connectors.trackers.system import System
from noneof.connectors.trackers.tracker import Tracker
from noneof.errors import NoneofError
from noneof.inputs.example import Label
from noneof.inputs.folders import RECORDS
from noneof.inputs.mail.imap import Address, is_mailbox
from noneof.support.cache import digest
from noneof.support.output import check_parent
from noneof.workspace.ledger import journal
from noneof.workspace.ledger.classes import is_active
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
    if is_tracker(place):
        raise NoneofError(
            "An archive or a tracker needs a workspace. Give it to `noneof init` as --inbox."
        )
    if not is_mailbox(place):
        return Inbox(Path(place), ledger.store("inbox"), filed.folder, apart, settle, move)
    name = store_name(address := Address.of(place))
    lock = (ledger.database.path or filed.folder / RECORDS / name).with_name(f".{name}.lock")
    return Mailbox(address, ledger.store(name), filed.naming, lock)


def is_remote(place: object) -> bool:
    return is_mailbox(place) or is_tracker(place)


def system_at(place: str | os.PathLike[str], settings: TrackerSettings) -> System:
    if (address := TrackerAddress.of(place)).kind == "paperless":
        return Paperless(address)
    return (GitHub if address.kind == "github" else Gitea)(address, settings.label_sets)


def tracker_at(place: str, settings: TrackerSettings, ledger: Ledger, workspace: Path) -> Connector:
    def fields() -> Fields:
        classes = ledger.classes.now()

        def present_name(field: str, name: Label) -> Label | None:
            own = classes.find(name, classes.field(field))
            return own.name if own and is_active(own) else None

        return Fields(
            {name: n in classes.of_tags for n, name in classes.fields.items()}, present_name
        )

    system = system_at(place, settings)
    name = f"tracker-{digest(str(system.address))[:8]}"
    return Tracker(system, ledger.store(name), settings, fields, workspace / f".{name}.lock")


def check_into(into: str | os.PathLike[str]) -> None:
    if is_mailbox(into):
        raise NoneofError(
            "--into is a folder on this machine, for a copy of each mail. On the server, the classes' "
            "folders are beside the inbox. Give a folder."
        )
    if is_tracker(into):
        raise NoneofError(
            "--into is a folder on this machine. Give an archive or a tracker as --inbox."
        )
    check_parent(Path(into, "_"))
