"""Renames and retires classes, and forgets items, in the ledger and in every kept version at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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

    rename: Mapping[Label, Label] = field(default_factory=dict)
    retire: Sequence[Label] = ()
    forget: Sequence[str] = ()
    forget_group: Sequence[str] = ()


def edit(pipeline: Pipeline, versions: Versions, asked: EditRequest) -> None:
    """Carries out a request.

    The edited versions are saved first, and one transaction then makes all of it count.
    """
    if not any(vars(asked).values()):
        raise NothingNewError("There is nothing to change. Give an edit, or a version.")
    ledger, classes = pipeline.ledger, pipeline.ledger.classes.now()
    renamed = new_names(asked.rename, classes)
    retired = [renamed.get(own, own.name) for own in (_named(n, classes) for n in asked.retire)]
    unwanted = forgetting.find(ledger, asked.forget, asked.forget_group)
    edits = Edits(
        None,
        {k.name: v for k, v in renamed.items()},
        retired,
        unwanted.row_ids,
        asked.forget_group,
        withdraw=unwanted.contents,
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
        ledger.classes.retire(numbers := [ledger.classes.entered(name) for name in retired])
        ledger.decisions.refresh_classes(numbers)
        if asked.forget or asked.forget_group:
            forgetting.forget(pipeline, unwanted)
    if asked.forget or asked.forget_group:
        forgetting.tell(pipeline, unwanted, versions.at_work().backend)


def new_names(asked: Mapping[Label, Label], classes: Classes) -> dict[Class, Label]:
    """The new name of each class. A class that another is merged into keeps the spelling that it has."""
    if blank := [old for old, new in asked.items() if not as_text(new)]:
        raise NoneofError(f"The new name of {listed(blank)} is empty. Give one, or retire it.")
    wanted = {_named(old, classes): new for old, new in asked.items()}
    taken = {spelling_key(each.name): each.name for each in classes.active() if each not in wanted}
    is_none = {
        new: getattr(classes.find(new), "name", None) == NONE_OF_THESE for new in wanted.values()
    }
    return {
        own: NONE_OF_THESE if is_none[new] else taken.setdefault(spelling_key(new), new)
        for own, new in wanted.items()
    }


def rename(ledger: Ledger, names: Mapping[Class, Label]) -> None:
    """Renames classes in the ledger alone. Each of their items gets a change, and so its file follows."""
    with ledger.writing():
        ledger.classes.rename({own.number: name for own, name in names.items()})
        numbers = [own.number for own in names]
        ledger.decisions.refresh_classes(numbers, renamed=numbers)


def _named(name: Label, classes: Classes) -> Class:
    if not (own := classes.find(name)) or not is_active(own):
        raise NoneofError(
            f"The workspace has no class {listed([name])}. Choose from {listed(classes.names())}."
        )
    return own


def _edited(backend: Backend, edits: Edits) -> Backend | None:
    """Applies the edits to one version. None if it has nothing that the edits touch."""
    classes = backend.detector.classes
    rename = {old: new for old, new in edits.rename.items() if old in classes}
    retire = [name for name in edits.retire if name in [rename.get(each, each) for each in classes]]
    return backend.updated([], replace(edits, rename=rename, retire=retire))
