"""Makes a new workspace. Its ledger gets its name last, so a killed `init` can simply be repeated."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noneof.batch.request import Request
from noneof.connectors.trackers.address import Address as TrackerAddress
from noneof.connectors.trackers.address import is_tracker
from noneof.detector.backend import MANIFEST, Backend, Played
from noneof.detector.detector import Detector, PathLike
from noneof.errors import NoneofError, listed, log
from noneof.inputs.dates import with_dates_only
from noneof.inputs.example import Example, Label
from noneof.inputs.folders import LEDGER
from noneof.inputs.labels import class_index, label_key
from noneof.inputs.mail.imap import Address, Folders, connect, explaining, is_mailbox
from noneof.inputs.sources import Inputs, labelled
from noneof.inputs.tables.columns import Columns, ReadOptions
from noneof.inputs.tables.names import plain_name
from noneof.support.output import check_parent, replacing
from noneof.workspace.connecting import check_into
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger import history
from noneof.workspace.ledger.classes import FIRST_FIELD
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.settings import FILE, WorkspaceSettings
from noneof.workspace.site import Site


def settings_for(
    folder: Path,
    inbox: PathLike | None,
    into: PathLike | None,
    max_error: float | Mapping[Label | None, float],
    others: dict[str, Any],
) -> WorkspaceSettings:
    """The settings for what was asked. Whatever can be refused is, before a detector is fitted."""
    if (folder / LEDGER).exists():
        raise NoneofError(f"{folder} is a workspace already. Use it, or choose another folder.")
    if taken := [name for name in (FILE, MANIFEST) if (folder / name).exists()]:
        raise NoneofError(f"{folder} holds a {taken[0]}. Choose a new folder.")
    check_parent(folder / LEDGER)
    check_into(folder if into is None else into)
    caps = dict(max_error) if isinstance(max_error, Mapping) else {None: max_error}
    values = others | ({"max_error": caps.pop(None)} if None in caps else {})
    values["max_error_by_class"] = {str(name): share for name, share in caps.items()}
    if inbox is not None and is_tracker(inbox):
        values["inbox"], inbox = str(TrackerAddress.of(inbox)), None
        if values["move"] or values["split"]:
            raise NoneofError(
                "--move and --split are for files, and this inbox gives texts. Drop them."
            )
    elif inbox is not None and is_mailbox(inbox):
        values["inbox"], inbox = _reachable(Address.of(inbox)), None
    places = {"inbox": inbox, "into": into}
    values |= {key: _seen_from(folder, Path(at)) for key, at in places.items() if at is not None}
    settings = WorkspaceSettings.checked(values)
    if folder.resolve().is_relative_to(filed := (folder / settings.into).resolve()):
        raise NoneofError(f"The workspace would be a class of {into}. Choose another --into.")
    if inbox is not None:
        _prepare_inbox(Path(inbox), folder, filed)
    return settings


def first_inputs(
    data: Inputs | None, reading: ReadOptions, nested: bool, date_column: str | None
) -> list[Example]:
    if data is None:
        if unused := [
            name for name, value in {**reading, "date_column": date_column}.items() if value
        ]:
            raise NoneofError(f"{listed(unused)} applies to --data only. Drop it.")
        return []
    if not (
        examples := list(
            labelled(data, replace(Columns.of(reading, "expected"), nested=nested, keep=True))
        )
    ):
        raise NoneofError("The data has no rows. Check the file or folder.")
    return with_dates_only(examples, date_column)


def given_detector(
    detector: Detector | PathLike, opening: dict[str, Any]
) -> tuple[Backend, dict[str, list[Played]]]:
    """With the verdicts on the sample of its cap, if it has one."""
    if not isinstance(detector, Detector):
        detector = Detector.load(detector, **opening)
    if not any(map((backend := Backend(detector)).classes, dict(backend.fields))):
        raise NoneofError(
            "This detector has no classes. Start from --classes, or from --inbox alone."
        )
    if played := backend.verdicts_on_its_sample():
        log.warning(
            "The workspace keeps a cap of its own, and starts from the sample of the detector's."
        )
        detector = detector.update(remove_cap=True)
    return Backend(detector), played


def create(
    folder: Path,
    backend: Backend,
    settings: WorkspaceSettings,
    names: Mapping[Label, str] | None,
    data: object,
    played: Mapping[str, Sequence[Played]],
) -> None:
    """Writes the folder. `names` is None unless it starts without labels."""
    if settings.split and names is not None:
        raise NoneofError(
            "--split learns from your own files. Start without it, and set split = true in "
            f"{FILE} once they are being filed."
        )
    Request(split=settings.split).check(backend.kind)
    settings = _with_caps_of_fields(settings, backend)
    if backend.fields[0].is_tags and is_mailbox(settings.inbox):
        raise NoneofError(
            "A mail lies in one folder, so a mailbox needs classes. Add --label-column."
        )
    notes: dict[str, Any] = {
        "kind": backend.kind,
        "nested": backend.nested,
        "unknown_label": backend.unknown_label,
    }
    notes |= {} if names is None else {"names": list(names.items()), "pile": 0}
    notes |= {"data": os.path.abspath(data)} if isinstance(data, os.PathLike) else {}
    with replacing(folder / LEDGER) as unfinished:
        for leftover in folder.glob(f"{unfinished.name}*"):
            leftover.unlink()
        unfinished.touch(0o600)
        (folder / "versions").mkdir(0o700, exist_ok=True)
        ledger = Ledger.at(unfinished, is_local=True)
        try:
            with ledger.writing():
                for key, value in notes.items():
                    ledger.set_note(key, value)
                for name, is_tags in backend.fields:
                    ledger.classes.add_field(
                        name, backend.classes(name), backend.unknown_label, is_tags
                    )
                settings.check_fields(ledger.classes.now())
                history.keep(ledger, played)
            Versions(folder, ledger, {}).enter(backend, 0, [], None)
        finally:
            ledger.close()
        with replacing(folder / FILE) as file:
            file.write_text(settings.to_toml(), "utf-8")


def _with_caps_of_fields(settings: WorkspaceSettings, backend: Backend) -> WorkspaceSettings:
    """A cap may be given under the name of a class, or of a field."""
    fields = [name for name, _ in backend.fields]
    classes, caps = (
        [each for name in fields for each in backend.classes(name)],
        settings.max_error_by_class,
    )
    by_class = {
        name: share for name, share in caps.items() if label_key(name) in class_index(classes)
    }
    by_field = {name: share for name, share in caps.items() if name not in by_class}
    if foreign := [name for name in by_field if plain_name(name) not in map(plain_name, fields)]:
        choices = listed(fields * (len(fields) > 1) + classes)
        raise NoneofError(f"There is no class {listed(foreign)} to cap. Choose from {choices}.")
    return settings.model_copy(
        update={"max_error_by_class": by_class, "max_error_by_field": by_field}
    )


def begin_with(site: Site, examples: list[Example]) -> None:
    """A start without labels judges its first inputs at once. Any labels that they have are answers."""
    site.pipeline.visit()
    site.learner.expect(examples)
    by_label, answers = (
        defaultdict[Label | None, list[Example]](list),
        dict[int, dict[int, list[Label]]](),
    )
    for example in examples:
        by_label[example.label].append(example)
    for label, own in by_label.items():
        numbers = site.pipeline.add(own, keyed=False)
        answers |= {} if label is None else {number: {FIRST_FIELD: [label]} for number in numbers}
    if answers:
        with site.pipeline.changing():
            site.pipeline.answers.answer(answers, None)
        site.learn()


def _prepare_inbox(inbox: Path, workspace: Path, filed: Path) -> None:
    if inbox.resolve() == workspace.resolve():
        raise NoneofError(f"{inbox} cannot be both the workspace and its inbox. Choose another.")
    if inbox.resolve().is_relative_to(filed):
        raise NoneofError(f"The inbox {inbox} would be a class. Choose another --into.")
    if not os.path.lexists(inbox):
        inbox.mkdir(parents=True)
        log.warning(f"Made the inbox {inbox}, which did not exist.")
    if not inbox.is_dir():
        raise NoneofError(f"{inbox} is not a folder. Give the folder of files to sort.")


def _reachable(address: Address) -> str:
    with explaining(address), connect(address) as client:
        Folders.at(client, address)
    return str(address)


def _seen_from(folder: Path, place: Path) -> str:
    """A place inside the workspace moves with it."""
    inside, whole = Path(os.path.abspath(folder)), Path(os.path.abspath(place))
    return whole.relative_to(inside).as_posix() if whole.is_relative_to(inside) else str(whole)
