"""Renames and retires classes, and forgets items, in the ledger and in every kept version at once."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from noneof.detector.backend import Backend, Edits
from noneof.errors import NoneofError, NothingNewError, listed
from noneof.inputs.example import Label, as_text
from noneof.inputs.labels import NONE_OF_THESE, spelling_key
from noneof.workspace import forgetting
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.classes import Class, Classes, is_active
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.pipeline import Pipeline


@dataclass(frozen=True)
class EditRequest:
    """What `Workspace.update` was asked for, in the user's own spelling."""

    rename: Mapping[Label, Label] = dataclasses.field(default_factory=dict)
    retire: Sequence[Label] = ()
    forget: Sequence[str] = ()
    forget_group: Sequence[str] = ()
    #: Without one, a class is that of the first field that has it.
    field: str | None = None


def edit(pipeline: Pipeline, versions: Versions, asked: EditRequest) -> None:
    """Carries out a request.

    The edited versions are saved first, and one transaction then makes all of it count.
    """
    if not (asked.rename or asked.retire or asked.forget or asked.forget_group):
        raise NothingNewError("There is nothing to change. Give an edit, or a version.")
    ledger, classes = pipeline.ledger, pipeline.ledger.classes.now()
    renamed = new_names(asked.rename, classes, asked.field)
    retired = [_named(name, classes, asked.field) for name in asked.retire]
    unwanted = forgetting.find(ledger, asked.forget, asked.forget_group)
    edits = [
        Edits(
            rename={own.name: new for own, new in renamed.items() if own.field == field},
            retire=[renamed.get(own, own.name) for own in retired if own.field == field],
            field=name,
        )
        for field, name in classes.fields.items()
    ]
    edits.append(
        Edits(forget=unwanted.row_ids, forget_group=asked.forget_group, withdraw=unwanted.contents)
    )
    folders = {
        record["number"]: versions.save(edited, record["number"])
        for record in ledger.versions.kept()
        if (edited := _edited(versions.load(record["folder"]), edits))
    }
    if not (folders or unwanted.items or renamed or retired):
        named = listed([*asked.forget, *asked.forget_group])
        raise NothingNewError(f"The workspace holds nothing under {named}. Check the id or group.")
    with ledger.writing():
        for number, folder in folders.items():
            ledger.versions.change(number, folder=folder)
        rename(ledger, renamed)
        ledger.classes.retire(
            numbers := [ledger.classes.now()[own.number].number for own in retired]
        )
        ledger.decisions.refresh_classes(numbers)
        if asked.forget or asked.forget_group:
            forgetting.forget(pipeline, unwanted)
    if asked.forget or asked.forget_group:
        forgetting.tell(pipeline, unwanted, versions.at_work().backend)


def new_names(
    asked: Mapping[Label, Label], classes: Classes, field: str | None
) -> dict[Class, Label]:
    """The new name of each class. A class that another is merged into keeps the spelling that it has."""
    if blank := [old for old, new in asked.items() if not as_text(new)]:
        raise NoneofError(f"The new name of {listed(blank)} is empty. Give one, or retire it.")
    wanted, names = {_named(old, classes, field): new for old, new in asked.items()}, {}
    staying = (
        own for number in classes.fields for own in classes.active(number) if own not in wanted
    )
    taken = {(own.field, spelling_key(own.name)): own.name for own in staying}
    for own, new in wanted.items():
        is_none = getattr(classes.find(new, own.field), "name", None) == NONE_OF_THESE
        names[own] = (
            NONE_OF_THESE if is_none else taken.setdefault((own.field, spelling_key(new)), new)
        )
    return names


def rename(ledger: Ledger, names: Mapping[Class, Label]) -> None:
    """Renames classes in the ledger alone. Each of their items gets a change, and so its file follows."""
    with ledger.writing():
        for field in {own.field for own in names}:
            ledger.classes.rename(
                {c.number: name for c, name in names.items() if c.field == field}, field
            )
        numbers = [own.number for own in names]
        ledger.decisions.refresh_classes(numbers, renamed=numbers)


def _named(name: Label, classes: Classes, field: str | None) -> Class:
    fields = list(classes.fields) if field is None else [classes.field(field)]
    for own in (classes.find(name, number) for number in fields):
        if own and is_active(own):
            return own
    names = (each for number in fields for each in classes.names(number))
    raise NoneofError(f"The workspace has no class {listed([name])}. Choose from {listed(names)}.")


def _edited(backend: Backend, edits: Sequence[Edits]) -> Backend | None:
    """Applies the edits to one version. None if it has nothing that they touch."""
    edited = backend
    for each in edits:
        classes = backend.classes(each.field) if each.field else []
        rename = {old: new for old, new in each.rename.items() if old in classes}
        retire = [name for name in each.retire if name in [rename.get(own, own) for own in classes]]
        edited = (
            edited.updated([], dataclasses.replace(each, rename=rename, retire=retire)) or edited
        )
    return None if edited is backend else edited
