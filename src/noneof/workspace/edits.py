"""Renaming, retiring and forgetting, in the ledger and in every kept version at once."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from noneof.detector import Detector
from noneof.errors import NoneofError, NothingNewError, listed, log, without_notices
from noneof.inputs.example import Label, as_text
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.workspace import tallies
from noneof.workspace.cap import check_classes
from noneof.workspace.classes import Classes
from noneof.workspace.ledger import AMONG, Ledger
from noneof.workspace.versions import Versions

_ERASED = "text = NULL, vector = NULL, reading = NULL, position = NULL, doubt = NULL, erased = true"
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Edits:
    rename: Mapping[Label, Label] = field(default_factory=dict)
    retire: Sequence[Label] = ()
    forget: Sequence[str] = ()
    forget_group: Sequence[str] = ()


def edit(ledger: Ledger, versions: Versions, asked: Edits, max_error: float) -> None:
    """The edited versions are saved first, and one transaction then makes all of it count."""
    edits = _in_present_names(asked, Classes(ledger))
    forgotten = ledger.column(
        f"SELECT number FROM items WHERE id {AMONG} OR group_name {AMONG}",
        edits.forget,
        edits.forget_group,
    )
    contents = filter(None, (item["content"] for item in ledger.items(forgotten)))
    folders, with_contents = {}, replace(edits, forget=[*edits.forget, *contents])
    for record in versions.kept():
        detector = versions.load(record["number"], record["folder"]).detector
        if edited := _edited(detector, with_contents):
            folders[record["number"]] = versions.save(edited, record["number"])
    if not (folders or forgotten or edits.rename or edits.retire):
        named = listed([*edits.forget, *edits.forget_group])
        raise NothingNewError(f"The workspace holds nothing under {named}. Check the id or group.")
    with tallies.changing(ledger, None):
        for number, folder in folders.items():
            ledger.change("versions", number, folder=folder)
        _rename(ledger, edits.rename)
        for name in edits.retire:
            Classes(ledger).retire(name)
            ledger.run("UPDATE items SET teaches = false WHERE answer = ?", name)
        ledger.run(
            f"UPDATE items SET {_ERASED}, group_name = NULL, content = NULL, teaches = false, "
            f"pending = false WHERE number {AMONG}",
            forgotten,
        )
        check_classes(ledger, Classes(ledger).names, max_error)
        ledger.set_note("edits", ledger.note("edits") + 1)
    if edits.forget or edits.forget_group:
        ledger.scrub()
        versions.at_work().loader.cache.clear()
        _say_what_is_forgotten(ledger, forgotten)


def erase_old_texts(ledger: Ledger, keep_days: float | None) -> None:
    """But not those that a person has yet to read."""
    if keep_days is not None and ledger.run(
        f"UPDATE items SET {_ERASED} WHERE NOT erased AND pending = false AND time < ? RETURNING 1",
        oldest_kept(keep_days),
    ):
        ledger.scrub()


def oldest_kept(keep_days: float) -> float:
    return time.time() - keep_days * _DAY_SECONDS


def _in_present_names(asked: Edits, classes: Classes) -> Edits:
    names = {label_key(name): name for name in classes.names}
    if foreign := [old for old in (*asked.rename, *asked.retire) if label_key(old) not in names]:
        raise NoneofError(
            f"The workspace has no class {listed(foreign)}. Choose from {listed(classes.names)}."
        )
    if blank := [old for old, new in asked.rename.items() if not as_text(new)]:
        raise NoneofError(f"The new name of {listed(blank)} is empty. Give one, or retire it.")
    if not any(vars(asked).values()):
        raise NothingNewError("There is nothing to change. Give an edit, or a version.")
    # A merged class keeps the spelling that it has.
    staying = {key: name for key, name in names.items() if key not in map(label_key, asked.rename)}
    rename = {}
    for old, new in asked.rename.items():
        is_none = classes.present(new) == NONE_OF_THESE
        spelt = NONE_OF_THESE if is_none else staying.setdefault(label_key(new), new)
        rename[names[label_key(old)]] = spelt
    retire = [names[label_key(name)] for name in asked.retire]
    return Edits(
        rename, [rename.get(name, name) for name in retire], asked.forget, asked.forget_group
    )


def _edited(detector: Detector, edits: Edits) -> Detector | None:
    """None if it has nothing that the edits touch."""
    rename = {old: new for old, new in edits.rename.items() if old in detector.classes}
    renamed = [rename.get(name, name) for name in detector.classes]
    try:
        with without_notices():
            return detector.update(
                rename=rename,
                retire=[name for name in edits.retire if name in renamed],
                forget=edits.forget,
                forget_group=edits.forget_group,
            )
    except NothingNewError:
        return None


def _rename(ledger: Ledger, rename: Mapping[Label, Label]) -> None:
    if not rename:
        return
    Classes(ledger).rename(rename)
    cases, pairs = "WHEN ? THEN ? " * len(rename), [n for pair in rename.items() for n in pair]
    for column in ("closest", "answer"):
        ledger.run(
            f"UPDATE items SET {column} = CASE {column} {cases} END, misplaced = present "
            f"WHERE {column} {AMONG}",
            *pairs,
            list(rename),
        )
    for number, classes in ledger.run("SELECT number, classes FROM versions"):
        renamed = [rename.get(name, name) for name in json.loads(classes)]
        ledger.change("versions", number, classes=renamed)


def _say_what_is_forgotten(ledger: Ledger, numbers: list[int]) -> None:
    log.warning(
        f"Forgot {len(numbers):,} item(s), and whatever the kept versions had under those names."
    )
    if files := [f"{i['folder']}/{i['name']}" for i in ledger.items(numbers) if i["present"]]:
        log.warning(f"The filed copies are yours to delete: {listed(files)}.")
