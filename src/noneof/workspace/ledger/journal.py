"""Takes over a folder that was filled before: by noneof 2.0 or 3.0, by `sort`, or with records that are lost.

Those releases kept a journal in the folder, and a database for each mailbox beside it.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from noneof.connectors.contract import Link
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.folder.log import add_lines
from noneof.connectors.places import NO_CLASSES, ORIGINALS, UNREADABLE
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.folders import LEDGER, LOG, RECORDS, REVIEW, walk
from noneof.support.cache import file_digest
from noneof.verdict import Outcome, Row
from noneof.workspace.ledger.database import Database
from noneof.workspace.ledger.items import Entry
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision

_JOURNAL = f"{RECORDS}/journal.jsonl"
_CLASSES = f"{RECORDS}/classes.json"
_DONE = "taken over"


def take_over(ledger: Ledger, filed: FiledFolder, is_workspace: bool) -> None:
    """Migrates the folder's old records.

    The old records are removed only once the ledger has all that they said.
    """
    folder = filed.folder
    if filed.store.note(_DONE) and not (folder / _JOURNAL).exists():
        return
    read(ledger, filed, is_workspace, may_write=True)
    unlogged = folder / RECORDS / "unlogged"
    if unlogged.exists() and add_lines(folder / LOG, unlogged.read_bytes().splitlines(True)):
        unlogged.unlink()
    for mailbox in list(folder.glob(f"{RECORDS}/mailbox-*/")):
        shutil.rmtree(mailbox)
    for file in (*folder.glob(f"{RECORDS}/staged-*"), folder / _CLASSES, folder / _JOURNAL):
        file.unlink(missing_ok=True)


def is_lost(filed: FiledFolder) -> bool:
    """Whether noneof has filed there, and nothing tells any longer what."""
    folder, journal = filed.folder, filed.folder / _JOURNAL
    has_records = filed.store.note(_DONE) or (journal.exists() and journal.stat().st_size)
    return not has_records and ((folder / LOG).exists() or any(folder.glob(f"{REVIEW}/*")))


def read(ledger: Ledger, filed: FiledFolder, is_workspace: bool, may_write: bool = False) -> None:
    """Enters the old records in the ledger, in one transaction, unless that has been done."""
    folder, store = filed.folder, filed.store
    if store.note(_DONE):
        return
    files = {f.relative_to(folder).as_posix(): f for f in walk(folder) if f.parent != folder}
    files = files if is_lost(filed) or (folder / _JOURNAL).exists() else {}
    rows, renamed = _journal(folder)
    if is_lost(filed) and not is_workspace:
        rows = [{"filed_as": name, "sha256": file_digest(file)} for name, file in files.items()]
        log.warning(
            f"{folder} has lost its records, so the {len(rows):,} file(s) in it will teach only if "
            "someone moves them from now on."
        )
    sizes = {file_digest(file): file.stat().st_size for file in files.values() if file.is_file()}
    links = [_link(row, sizes, filed, may_write) for row in rows]
    with ledger.writing():
        if store.note(_DONE):
            return
        store.put(
            _joined(links, filed) if is_workspace else _as_items(links, renamed, ledger, filed)
        )
        store.put(_of_sort(folder) if is_workspace else ())
        for index in folder.glob(f"{RECORDS}/mailbox-*/index.sqlite"):
            _mailbox(Database(index).in_memory(), ledger, index.parent.name, filed, list(files))
        store.set_note("cursor", store.note("cursor") or ledger.database.last("changes"))
        store.set_note(_DONE, True)


def _journal(folder: Path) -> tuple[list[Row], dict[str, str]]:
    """A row for each file that was filed, and the folders that were renamed. A cut last line is nothing."""
    path, rows, renamed = folder / _JOURNAL, list[Row](), dict[str, str]()
    try:
        entries = (
            list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []
        )
    except ValueError:
        raise NoneofError(f"{path} is damaged. Restore it, or sort into a new folder.") from None
    for entry in entries:
        for old, new in (names := entry.get("renamed", {})).items():
            for row in (row for row in rows if row["filed_as"].startswith(f"{old}/")):
                row["filed_as"] = new + row["filed_as"].removeprefix(old)
        renamed = {old: names.get(new, new) for old, new in renamed.items()} | names
        for position, row in enumerate(entry.get("outputs", ())):
            whole = entry["outputs"][-1]
            row["staged"] = f"{RECORDS}/staged-{entry['number']}-{entry['sha256'][:16]}-{position}"
            row |= (
                {"arrived_as": entry["source"]}
                if row is whole
                else {"whole": f"whole {whole['filed_as']}"}
            )
            rows.append(row)
    return rows, {old: new for old, new in renamed.items() if not (folder / old).is_dir()}


def _link(row: Row, sizes: dict[str, int], filed: FiledFolder, may_write: bool) -> Link:
    """The link for a row of the journal. A run that was killed may have left the file short of its place."""
    at, staged = PurePosixPath(row["filed_as"]), filed.folder / row.pop("staged", RECORDS)
    link = Link(
        f"whole {at}",
        None,
        str(at.parent),
        at.name,
        None,
        row["sha256"],
        sizes.get(row["sha256"]),
        data=row,
    )
    if may_write and staged.is_file() and not filed.holds(link):
        return replace(filed.stage(at.name, staged), key=link.key, wanted=link.place, data=row)
    return link


def _as_items(
    links: list[Link], renamed: dict[str, str], ledger: Ledger, filed: FiledFolder
) -> Iterator[Link]:
    """Makes each of `sort`'s files an item, with the verdict that its first folder tells."""
    names = _class_names(filed.folder)
    ledger.set_note("nested", bool(ledger.note("nested")) or any("/" in name for name in names))
    for name in names.values():
        ledger.classes.entered(name, since=0)
    filed.store.set_note("successors", renamed)
    places, decisions = filed.places(), []
    for link in links:
        if (place := places.top(str(link.wanted or link.place))) == ORIGINALS:
            yield link
            continue
        (number,), _ = ledger.items.enter(
            [Entry(Example("", error="it was filed by an earlier release"))]
        )
        label = (
            None if place in NO_CLASSES else ledger.classes.entered(places.label(place), since=0)
        )
        outcome: Outcome = "filed" if label else "unreadable" if place == UNREADABLE else "review"
        ledger.items.change(number, verdict={"status": "known" if label else "unknown"})
        decisions.append(Decision(number, "verdict", "detector", label=label, outcome=outcome))
        id = ledger.items.get([number])[0]["id"]
        yield replace(link, key=f"item {id}", item=id)
    ledger.decisions.record(decisions)


def _joined(links: list[Link], filed: FiledFolder) -> Iterator[Link]:
    """Adds the journal's rows to a workspace's links, which know better where their files are."""
    unclaimed = defaultdict[str | None, list[Link]](list)
    for own in filed.store.find("item"):
        unclaimed[own.digest].append(own)
    for link in links:
        if not (same := unclaimed[link.digest]):
            yield link
            continue
        same.remove(own := max(same, key=lambda each: each.name == link.name))
        yield (
            replace(own, data=link.data) if own.place else replace(link, key=own.key, item=own.item)
        )


def _of_sort(folder: Path) -> Iterator[Link]:
    """Links for a folder that `sort` has filled.

    What `sort` has filed there is no item, but must not be filed again.
    """
    links = Ledger.copy_of(folder / RECORDS / LEDGER).store("filed").find("key")
    return (replace(link, key=f"sorted {link.key}", item=None) for link in links)


def _mailbox(
    index: Database, ledger: Ledger, name: str, filed: FiledFolder, files: list[str]
) -> None:
    """Migrates a mailbox's index.

    The mails' numbers are left out, so the next visit looks for each, and finds those that were moved.
    """
    store, places, parts, folders = (
        ledger.store(name),
        filed.places(),
        defaultdict(list),
        dict[str, str](),
    )
    for link in filed.store.find("item"):
        parts[str(link.data.get("source", "")).rpartition("/mail-")[2].removesuffix(".eml")].append(
            link.item
        )
    for file in map(PurePosixPath, files):
        if file.name.startswith("mail-") and (place := places.top(str(file.parent))) != ORIGINALS:
            key = file.name.removeprefix("mail-")[:16]
            folders[key] = place if folders.get(key, place) == place else REVIEW
    moving = dict(map(tuple, index.run("SELECT key, target FROM moves")))
    for key, mark, place in (row for row in index.run("SELECT * FROM mails") if parts[row["key"]]):
        copies = index.column("SELECT folder FROM copies WHERE key = ? AND folder != ?", key, place)
        data: dict[str, Any] = {
            "moving": moving.get(key),
            "copies": [f for f in copies if f != moving.get(key)],
        }
        store.put([Link(key, None, place, folders.get(key, REVIEW), None, mark, data=data)])
        store.part("parts").put(Link(str(id), id, digest=key) for id in parts[key])


def _class_names(folder: Path) -> dict[str, str]:
    """The class of each folder. Without this file, a folder's own name serves."""
    try:
        return dict(json.loads((folder / _CLASSES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
