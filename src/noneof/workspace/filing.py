"""Turns arriving files into items with a copy each. Copy and item count from the same transaction."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from noneof.connectors.contract import Arrival, Link
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.folder.log import FIELDS
from noneof.connectors.places import ORIGINALS
from noneof.inputs.example import Example
from noneof.inputs.formats import CONTAINERS, MAILS
from noneof.support.cache import digest
from noneof.verdict import Item, Row, as_row
from noneof.workspace.intake import Part, name_of, parts_of
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.items import Entry
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.policy.policy import Policy, Version
from noneof.workspace.records import Records


@dataclass(frozen=True)
class Staged:
    """An arrival whose copy is safe. That is what is judged, since the source may change or go."""

    arrival: Arrival
    link: Link
    example: Example


class Filing:
    """Stages, judges and enters files. All of this happens inside the filed folder's `taking`."""

    def __init__(
        self, ledger: Ledger, policy: Policy, records: Records, filed: FiledFolder
    ) -> None:
        self._ledger, self._policy, self._records, self._filed = ledger, policy, records, filed

    def stage(self, arrival: Arrival) -> Staged | None:
        """Copies an arrival into the filed folder. None if its file has changed or gone since it was seen."""
        file = arrival.example
        try:
            link = self._filed.stage(
                name_of(file), Path(file.path or "") if file.content is None else file.content
            )
        except OSError as error:
            if str(error.filename) != str(file.path):
                raise
            return None
        copy = replace(file, path=self._filed.path(link), content=None)
        return Staged(arrival, link, copy) if link.digest == arrival.digest else None

    def judge(self, files: Sequence[Staged], split: bool) -> tuple[list[list[Part]], Version]:
        policy, examples = self._policy, [each.example for each in files]
        version = policy.at_work()
        return parts_of(
            examples, version.backend, split, policy.files_nothing(), not policy.is_fixed
        ), version

    def enter(self, file: Staged, parts: Sequence[Part], version: Version) -> list[int]:
        """The numbers of its items. A file that is taken apart is also kept whole, so none of it is lost."""
        arrival, filed = file.arrival, self._filed
        entries = [self._entry(file, part, n, version) for n, part in enumerate(parts, start=1)]
        copies = [
            filed.stage(p.name, p.content) if p.content is not None else file.link for p in parts
        ]
        whole = None if file.link in copies else f"whole {file.link.place}"
        with filed.turn(), self._ledger.writing():
            numbers = self._records.enter(entries, [part.judged for part in parts], version.number)
            items, places, links = self._records.numbered(numbers), filed.places(), []
            for number, item, copy in zip(numbers, items, copies, strict=True):
                if not filed.has_copy_of(item.id, arrival):
                    data = _log_row(arrival, copy, item) | {"whole": whole}
                    data |= {} if whole else {"arrived_as": arrival.name}
                    key = f"item {item.id}"
                    links.append(
                        places.wanted(replace(copy, key=key, item=item.id, data=data), item)
                    )
                    self._note_pages(number, item, whole or key, file)
            if whole and not filed.has_taken(arrival) and (links or arrival.lingers or not parts):
                data = _log_row(arrival, file.link) | {"arrived_as": arrival.name}
                links.append(replace(file.link, key=whole, wanted=ORIGINALS, data=data))
            entered = time.time_ns()  # The log has its rows in this order.
            filed.store.put(
                replace(e, data=e.data | {"order": entered + n}) for n, e in enumerate(links)
            )
            self._records.index(numbers)  # Now with their names.
        return numbers

    def _entry(self, file: Staged, part: Part, position: int, version: Version) -> Entry:
        arrival, example, loader = file.arrival, file.example, version.backend.loader
        if part.content is not None:
            example = replace(example, path=Path(part.name), content=part.content)
        if loader.kind == "text" and not self._policy.is_fixed:
            example = next(loader.files([example]))
        elif (read := part.judged.example) and not self._policy.is_fixed:
            example = replace(
                example, context=read.context, thread=read.thread, covering=read.covering
            )
        key = arrival.key or self._filed.item_at(arrival)
        key = key and (key if position == 1 else f"{key}#{position}")
        return Entry(example, key, digest(arrival.name, arrival.digest, position))

    def _note_pages(self, number: int, item: Item, batch: str, file: Staged) -> None:
        """Notes a part's pages in its batch, so that cuts can be mended. Those in a mail's attachments
        cannot.
        """
        first, last = item.verdict.first_page, item.verdict.last_page
        if last and file.example.suffix not in MAILS | CONTAINERS:
            self._ledger.items.change(number, batch=batch, first_page=first, last_page=last)


def _log_row(arrival: Arrival, copy: Link, item: Item | None = None) -> Row:
    verdict = as_row(item.verdict) if item else {}
    own = {"time": iso_time(time.time()), "source": arrival.source, "sha256": copy.digest}
    return {name: verdict.get(name) for name in FIELDS} | own
