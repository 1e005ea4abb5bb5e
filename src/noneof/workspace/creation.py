"""A new workspace. Its ledger gets its name last, so a killed `init` can simply be repeated."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from noneof.batch.request import Request
from noneof.batch.sorting.inbox import Inbox
from noneof.batch.sorting.places import NOT_A_FOLDER
from noneof.detector import Detector, PathLike
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import label_key
from noneof.inputs.mail.imap import Address, Folders, connect, explaining, is_mailbox
from noneof.inputs.sources import Inputs, labelled
from noneof.inputs.tables.columns import Columns, ReadOptions
from noneof.storage.folder import MANIFEST
from noneof.storage.hub import LEDGER
from noneof.support.output import check_parent, replacing
from noneof.workspace.classes import Classes
from noneof.workspace.ledger import Ledger
from noneof.workspace.settings import FILE, WorkspaceSettings
from noneof.workspace.versions import Versions


def settings_for(
    folder: Path,
    inbox: PathLike | None,
    into: PathLike | None,
    max_error: float | Mapping[Label | None, float],
    others: dict[str, Any],
) -> WorkspaceSettings:
    """Whatever can be refused is refused here, before a detector is fitted."""
    if is_mailbox(into):
        raise NoneofError(NOT_A_FOLDER)
    if (folder / LEDGER).exists():
        raise NoneofError(f"{folder} is a workspace already. Use it, or choose another folder.")
    if taken := [name for name in (FILE, MANIFEST) if (folder / name).exists()]:
        raise NoneofError(f"{folder} holds a {taken[0]}. Choose a new folder.")
    check_parent(folder / LEDGER)
    caps = dict(max_error) if isinstance(max_error, Mapping) else {None: max_error}
    values = others | ({"max_error": caps.pop(None)} if None in caps else {})
    values["max_error_by_class"] = {str(name): share for name, share in caps.items()}
    if inbox is not None and is_mailbox(inbox):
        values["inbox"], inbox = _reachable(Address.of(inbox)), None
    places = {"inbox": inbox, "into": into}
    values |= {key: _seen_from(folder, Path(at)) for key, at in places.items() if at is not None}
    settings = WorkspaceSettings.checked(values)
    if folder.resolve().is_relative_to((folder / settings.into).resolve()):
        raise NoneofError(f"The workspace would be a class of {into}. Choose another --into.")
    check_parent(folder / settings.into / "_")
    if inbox is not None:
        if Path(inbox).resolve() == folder.resolve():
            raise NoneofError(
                f"{inbox} cannot be both the workspace and its inbox. Choose another."
            )
        if not os.path.lexists(inbox):
            Path(inbox).mkdir(parents=True)
            log.warning(f"Made the inbox {inbox}, which did not exist.")
        if Path(inbox).resolve().is_relative_to((folder / settings.into).resolve()):
            raise NoneofError(f"The inbox {inbox} would be a class. Choose another --into.")
        Inbox(Path(inbox), folder / settings.into, [], settings.settle).check()
    return settings


def first_inputs(data: Inputs | None, reading: ReadOptions) -> list[Example]:
    if data is None:
        if unused := [name for name, value in reading.items() if value]:
            raise NoneofError(f"{listed(unused)} applies to --data only. Drop it.")
        return []
    if not (examples := list(labelled(data, Columns.of(reading, "expected")))):
        raise NoneofError("The data has no rows. Check the file or folder.")
    return examples


def given_detector(detector: Detector | PathLike, opening: dict[str, Any]) -> Detector:
    if not isinstance(detector, Detector):
        detector = Detector.load(detector, **opening)
    if not detector.classes:
        raise NoneofError(
            "This detector has no classes. Start from --classes, or from --inbox alone."
        )
    if detector.summary()["max_error"]:
        log.warning("The workspace keeps a cap of its own, in place of the detector's.")
        return detector.update(remove_cap=True)
    return detector


def create(
    folder: Path, detector: Detector, settings: WorkspaceSettings, names: Mapping[Label, str] | None
) -> None:
    """`names` is None unless it starts without labels."""
    config, kind = detector._state.config, detector.summary()["kind"]
    if settings.split and names is not None:
        raise NoneofError(
            "--split learns from your own files. Start without it, and set split = true in "
            f"{FILE} once they are being filed."
        )
    Request(split=settings.split).check(kind)
    known = set(map(label_key, detector.classes))
    if foreign := [name for name in settings.max_error_by_class if label_key(name) not in known]:
        raise NoneofError(
            f"There is no class {listed(foreign)} to cap. Choose from {listed(detector.classes)}."
        )
    notes: dict[str, Any] = {
        "kind": kind,
        "nested": config.nested,
        "unknown_label": config.unknown_label,
    }
    notes |= {} if names is None else {"names": list(names.items()), "pile": 0}
    with replacing(folder / LEDGER) as unfinished:
        for leftover in folder.glob(f"{unfinished.name}*"):
            leftover.unlink()
        ledger = Ledger.create(unfinished)
        try:
            with ledger.writing():
                for key, value in (notes | {"mark": secrets.token_hex(3), "edits": 0}).items():
                    ledger.set_note(key, value)
                Classes(ledger).start(detector.classes, config.unknown_label)
            Versions(folder, ledger, {}).enter(detector, 0, [], None)
        finally:
            ledger.close()
        with replacing(folder / FILE) as file:
            file.write_text(settings.to_toml(), "utf-8")


def _reachable(address: Address) -> str:
    with explaining(address), connect(address) as client:
        Folders.at(client, address)
    return str(address)


def _seen_from(folder: Path, place: Path) -> str:
    """A place inside the workspace moves with it."""
    inside, whole = Path(os.path.abspath(folder)), Path(os.path.abspath(place))
    return whole.relative_to(inside).as_posix() if whole.is_relative_to(inside) else str(whole)
