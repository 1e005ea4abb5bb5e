"""Erases texts wherever the workspace holds them, and names the files that are the user's to delete."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from noneof.connectors.contract import Link
from noneof.connectors.folder.filed import FiledFolder
from noneof.detector.backend import Backend
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example
from noneof.inputs.tables.files import has_several_sheets, read_table
from noneof.inputs.tables.writing import write_table
from noneof.support.cache import file_digest
from noneof.support.output import numbered_names
from noneof.workspace.intake import is_table
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.items import FORGOTTEN
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.pipeline import Pipeline

#: This note is set with the forgetting, and stays until no trace is left, whatever happens in between.
UNFINISHED = "unfinished forgetting"
# An id that starts so names a row of the first detector, even if an item has the same.
_ROW = "row:"
_TO_REDACT = "to redact"
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Unwanted:
    """What is to be forgotten."""

    items: list[Record]
    #: The ids that were given for items, and those for rows that the first detector was fitted on.
    item_ids: list[str]
    row_ids: list[str]

    @property
    def contents(self) -> list[str]:
        """A detector is told of an item by its content, since one of its rows may share the id."""
        return list(filter(None, (item["content"] for item in self.items)))


def find(ledger: Ledger, ids: Sequence[str], groups: Sequence[str]) -> Unwanted:
    """The items of these ids and groups, their parts, and their copies under other ids."""
    by_id = {id: own for id in ids if (own := ledger.items.with_its_parts(id))}
    named = [
        *(item for own in by_id.values() for item in own),
        *ledger.items.having("group_name", groups),
    ]
    copies = ledger.items.having("content", (item["content"] for item in named))
    items = list({item["number"]: item for item in (*named, *copies)}.values())
    return Unwanted(items, list(by_id), [id.removeprefix(_ROW) for id in ids if id not in by_id])


def forget(pipeline: Pipeline, unwanted: Unwanted) -> None:
    """Erases the items in the ledger. Its caller holds a transaction, and calls `finish` after it."""
    ledger, filed = pipeline.ledger, pipeline.filed
    numbers = [item["number"] for item in unwanted.items]
    ledger.items.forget(numbers)
    ledger.search.erase(numbers)
    ledger.decisions.close(numbers, "forget")
    filed.store.part(_TO_REDACT).put(Link(each.key) for each in _tables(filed) if numbers)
    ledger.set_note(UNFINISHED, True)


def check_table(ledger: Ledger, filed: FiledFolder, digest: str, numbers: list[int]) -> None:
    """Marks a new table's copy for redaction.

    An export that brings a forgotten row again must not leave it in its copy.
    """
    if count := sum(item["erased"] == FORGOTTEN for item in ledger.items.get(numbers)):
        filed.store.part(_TO_REDACT).put(
            Link(each.key) for each in filed.store.find("digest", digest)
        )
        log.warning(f"A new table holds {count:,} row(s) that were forgotten. They stay forgotten.")


def finish(pipeline: Pipeline, versions: Versions, kept_versions: int) -> None:
    """Removes what a forgetting leaves in old versions, the cache, the log and copies of tables."""
    ledger = pipeline.ledger
    if ledger.note(UNFINISHED):
        with versions.lock:
            versions.prune(kept_versions)
        versions.at_work().backend.loader.cache.clear()
        if ledger.database.scrub():
            ledger.set_note(UNFINISHED, None)
        else:
            log.warning(
                f"Another program is reading {ledger.database.path}, so erased texts stay in its "
                "write-ahead log for now. Close that program, and run `noneof status`."
            )
    redact_tables(pipeline, versions)


def redact_tables(pipeline: Pipeline, versions: Versions) -> None:
    """Removes the forgotten rows from the copies of tables that are marked for it."""
    if due := (filed := pipeline.filed).store.part(_TO_REDACT).find("key"):
        pipeline.exchange(filed)
        with filed.turn():
            for link in filed.store.find("key", *(each.key for each in due)):
                _redact(link, pipeline, versions.at_work().backend)
            filed.store.part(_TO_REDACT).drop(each.key for each in due)


def tell(pipeline: Pipeline, unwanted: Unwanted, backend: Backend) -> None:
    """Says what was forgotten, and where it can still be read."""
    log.warning(f"Forgot {len(unwanted.items):,} item(s), and what the kept versions had of them.")
    if namesakes := list(filter(backend.has_row, unwanted.item_ids)):
        log.warning(
            f"A training row also has the id {listed(namesakes)}, and stays. If that is meant too, "
            f"forget {_ROW}{namesakes[0]}."
        )
    filed, places = (
        pipeline.filed,
        list(filter(None, [pipeline.ledger.note("data")] * bool(unwanted.row_ids))),
    )
    links = (
        filed.store.find("item", *(item["id"] for item in unwanted.items)) if unwanted.items else []
    )
    wholes = {
        *(link.data.get("whole") for link in links),
        *(item["batch"] for item in unwanted.items),
    }
    for link in (*links, *filed.store.find("key", "", *filter(None, wholes))):
        places += [str(filed.path(link)), link.data.get("source")]
    places += [item.verdict.source for item in pipeline.records.items(unwanted.items)]
    for link in _tables(filed) if unwanted.items else ():
        if _without_forgotten(filed.path(link), pipeline.ledger, backend) is not None:
            places += [
                link.data.get("source"),
                has_several_sheets(filed.path(link)) and str(filed.path(link)),
            ]
    if held := [p for p in dict.fromkeys(places) if p and ("://" in p or os.path.exists(p))]:
        log.warning(f"These still hold it, and are yours to delete or edit: {', '.join(held)}.")


def erase_old_texts(ledger: Ledger, keep_days: float | None) -> None:
    """Erases the texts that are older than `keep_days`, but not those that a person has yet to read."""
    if keep_days is None:
        return
    with ledger.writing():
        ledger.search.erase(erased := ledger.items.erase_before(oldest_kept(keep_days)))
    if erased:
        ledger.database.scrub()


def oldest_kept(keep_days: float) -> float:
    return time.time() - keep_days * _DAY_SECONDS


def _tables(filed: FiledFolder) -> list[Link]:
    """The copies of the tables whose rows became items."""
    wholes = (link for link in filed.store.find("place") if link.present and not link.item)
    return [link for link in wholes if is_table(Example("", path=filed.path(link)))]


def _without_forgotten(table: Path, ledger: Ledger, backend: Backend) -> list[Example] | None:
    """A table's other rows. None if it has no forgotten row."""
    forgotten = ledger.items.forgotten()
    ids, contents = ({item[key] for item in forgotten} for key in ("id", "content"))
    with suppress(NoneofError):
        rows = list(read_table(table, replace(backend.columns(), labels="ignored", keep=True)))
        kept = [
            r
            for r in rows
            if r.fingerprint() not in contents and not (r.columns.id and r.id in ids)
        ]
        return kept if len(kept) < len(rows) else None
    return None


def _redact(link: Link, pipeline: Pipeline, backend: Backend) -> None:
    """Removes the forgotten rows from a table's copy.

    The copy becomes a CSV file of the other rows. A workbook that holds more than those stays.
    """
    filed, path = pipeline.filed, pipeline.filed.path(link)
    if (rows := _without_forgotten(path, pipeline.ledger, backend)) is None or has_several_sheets(
        path
    ):
        return
    new = next(
        each
        for each in numbered_names(path.with_suffix(".csv"))
        if each == path or not each.exists()
    )
    write_table(new, (dict(row.cells) or {"text": row.text} for row in rows))
    if new != path:
        path.unlink()
    # Its digest stays that of the inbox's file, which is then not taken again.
    filed.store.put(
        [replace(link, name=new.name, size=None, data=link.data | {"redacted": file_digest(new)})]
    )
