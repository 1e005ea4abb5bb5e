"""The one way through a workspace, through `sort` and through `review`: take, decide, record, deliver."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from noneof.connectors.contract import Arrival, Connector, Renaming
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.webhook import Webhook
from noneof.detector.backend import Judged
from noneof.errors import AwayError, LedgerError, NoneofError
from noneof.inputs.example import Example, as_text, text_size
from noneof.inputs.folders import file_name
from noneof.support.batches import batched
from noneof.support.cache import file_digest
from noneof.workspace.answers import Answers
from noneof.workspace.filing import Filing, Staged
from noneof.workspace.intake import entries_of, is_table, rows_of
from noneof.workspace.ledger.classes import is_active
from noneof.workspace.ledger.items import Entry
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.policy.policy import Policy
from noneof.workspace.records import Records
from noneof.workspace.schedule import Schedule

_TEXT_BATCH = 1024
_FILE_BATCH = 32
_CHANGES = 5000


@dataclass
class Pipeline:
    """Takes inputs from callers and connectors, records them, and delivers every change."""

    ledger: Ledger
    policy: Policy
    #: Where labels go at once: the filed folder, or the table of `review`.
    home: Connector
    #: The other connectors, which `visit` goes to.
    others: Sequence[Connector] = ()
    split: bool = False
    #: These hear of inputs before they are judged, of renamed folders, of each table that is entered,
    #: and of files having reached their places.
    on_coming: Callable[[list[Example]], None] = lambda inputs: None
    on_renamed: Callable[[Renaming], None] = lambda renaming: None
    on_table: Callable[[str, list[int]], None] = lambda digest, items: None
    on_taken: Callable[[], None] = lambda: None
    #: Where changes go besides, on a schedule of its own.
    webhook: Webhook | None = None
    _schedule: Schedule = field(default_factory=Schedule)

    def __post_init__(self) -> None:
        self.records = Records(self.ledger, self.policy, self.home.paths)
        self.answers = Answers(self.ledger, self.policy)

    @property
    def filed(self) -> FiledFolder:
        if not isinstance(self.home, FiledFolder):
            raise NoneofError("A review keeps no files. Use a workspace.")
        return self.home

    def add(self, examples: Iterable[Example], keyed: bool) -> list[int]:
        """Takes in a caller's inputs, and gives the numbers of their items.

        If they are `keyed`, their ids are their senders' keys.
        """
        numbers = []
        for is_file, run in groupby(examples, _is_file):
            if not is_file:
                numbers += self._add_texts(run, keyed)
                continue
            for batch in batched((_arrival(file, keyed) for file in run), _FILE_BATCH):
                for arrival, own in zip(batch, self._take(batch), strict=True):
                    if own is None:
                        raise NoneofError(
                            f"{arrival.source} changed while it was copied. Give it again."
                        )
                    numbers += own
        return numbers

    def answer(self, labels: Mapping[str, object], by: str | None) -> None:
        """The answer for each id, as `Workspace.answer` takes it."""
        if not isinstance(labels, Mapping):
            raise NoneofError("Give the answers as a dictionary, such as {item.id: 'invoice'}.")
        given = [self.answers.values(own, id) for id, own in labels.items()]
        numbers = [item["number"] for item in self.records.find(labels)]
        with self.changing():
            self.answers.answer(dict(zip(numbers, given, strict=True)), as_text(by))

    def undo(self, ids: Iterable[str], by: str | None) -> None:
        numbers = [item["number"] for item in self.records.find(ids)]
        with self.changing():
            self.answers.undo(numbers, as_text(by))

    @property
    def connectors(self) -> list[Connector]:
        return [self.home, *self.others, *filter(None, [self.webhook])]

    def visit(self, watching: bool = False, is_stopping: Callable[[], bool] = bool) -> None:
        """Takes in what is new at each connector. One that is away holds up no other."""
        faults: list[str] = []
        for connector in (self.home, *self.others):
            try:
                with self._schedule.visiting(
                    connector, watching, self._is_behind(connector)
                ) as is_due:
                    if is_due:
                        self._visit(connector, watching, is_stopping)
            except AwayError as error:
                faults.append(str(error))
        if faults:
            raise AwayError(faults[0])

    def call_webhook(self, watching: bool) -> None:
        if self.webhook:
            with self._schedule.visiting(
                self.webhook, watching, self._is_behind(self.webhook)
            ) as is_due:
                if is_due:
                    self.exchange(self.webhook)

    def undelivered(self, connector: Connector) -> int:
        """How many changes it has not had yet, and how many of its things have yet to follow theirs."""
        last, cursor = self.ledger.database.last("changes"), connector.store.note("cursor")
        return connector.undelivered() + (
            last - cursor
            if cursor is not None and connector.takes_changes and connector.is_in_use()
            else 0
        )

    def exchange(self, connector: Connector) -> None:
        """Records what people have changed there, and then delivers the changes that it has not had."""
        if not connector.is_in_use():
            return
        with self._turn(connector):
            self.start_cursor(connector)
            connector.report(self.answers.follow)
            while True:
                changes = self.ledger.decisions.changes(
                    connector.store.note("cursor") or 0, _CHANGES
                )
                connector.apply(changes)
                if changes:
                    connector.store.set_note("cursor", changes[-1].number)
                if len(changes) < _CHANGES:
                    break
        classes = self.ledger.classes.now()
        # A folder that was emptied into another class's renames nothing, since a merge cannot be undone.
        for renaming in connector.renamed():
            own, other = (
                classes.find(each, classes.field(renaming.field)) for each in renaming[:2]
            )
            if is_active(own) and (not is_active(other) or own == other):
                self.on_renamed(renaming)

    def catch_up(self) -> None:
        """Exchanges with the filed folder. While that is away, its changes wait, and `status` says so."""
        with suppress(AwayError):
            self.exchange(self.home)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Surrounds a decision that moves files, so that it overrules earlier moves."""
        self.catch_up()
        yield
        self.catch_up()

    def start_cursor(self, connector: Connector) -> None:
        """A new connector holds no item yet, so the changes so far are nothing to it."""
        last, store = self.ledger.database.last("changes"), connector.store
        if connector.is_visited and store.note("cursor") is None and not store.find("key"):
            store.set_note("cursor", last)

    def _is_behind(self, connector: Connector) -> bool:
        return bool(self.ledger.database.last("changes") > (connector.store.note("cursor") or 0))

    def _visit(self, connector: Connector, watching: bool, is_stopping: Callable[[], bool]) -> None:
        if connector is self.home:
            self.exchange(connector)
            return
        if connector.has_files:
            self.filed.make()
        with self._turn(connector):
            self.exchange(connector)
            has_taken = False
            for arrivals in connector.arrivals(watching):
                self.on_coming([each.example for each in arrivals])
                for batch in batched(arrivals, _FILE_BATCH):
                    if is_stopping():
                        return
                    (self._take_files if connector.has_files else self._take_texts)(
                        connector, batch
                    )
                has_taken = True
            if has_taken:
                self.exchange(connector)
        self.exchange(self.home)

    @contextmanager
    def _turn(self, connector: Connector) -> Iterator[None]:
        """Holds a connector's turn, and notes its fault in the ledger for `status`."""
        try:
            connector.guard()
            self._schedule.check_pause(connector)
            with connector.turn():
                yield
        except AwayError as error:
            with suppress(LedgerError):
                connector.store.set_note("fault", str(error))
                self._schedule.note_pause(connector, error)
            raise
        connector.store.set_note("fault", None)

    def _take_files(self, connector: Connector, arrivals: Sequence[Arrival]) -> None:
        for arrival, numbers in zip(arrivals, self._take(arrivals), strict=True):
            if numbers is not None:
                connector.release(arrival, self.records.numbered(numbers))

    def _take_texts(self, connector: Connector, arrivals: Sequence[Arrival]) -> None:
        """A text may be edited at any time, so its item and its link count from the same transaction."""
        entries = list(entries_of((each.example for each in arrivals), keyed=True))
        judged, version = self._judged(entries)
        with self.ledger.writing():
            items = self.records.numbered(self.records.enter(entries, judged, version))
            for arrival, item in zip(arrivals, items, strict=True):
                connector.release(arrival, [item])

    def _judged(self, entries: Sequence[Entry]) -> tuple[list[Judged], int]:
        version, inputs = self.policy.at_work(), [entry.example for entry in entries]
        return list(
            version.backend.judge(inputs, cached=self.policy.files_nothing())
        ), version.number

    def _add_texts(self, examples: Iterable[Example], keyed: bool) -> list[int]:
        numbers = []
        for batch in batched(
            entries_of(examples, keyed), _TEXT_BATCH, lambda e: text_size(e.example)
        ):
            numbers += self.records.enter(batch, *self._judged(batch))
        return numbers

    def _take(self, arrivals: Sequence[Arrival]) -> list[list[int] | None]:
        """The items of each file, or None for one that stays where it is for now."""
        filed, found = self.filed, dict[int, list[int]]()
        filing = Filing(self.ledger, self.policy, self.records, filed)
        with filed.taking():
            files: dict[int, Staged] = {}
            for position, arrival in enumerate(arrivals):
                if arrival.lingers and filed.has_taken(arrival):
                    found[position] = []
                elif file := filing.stage(arrival):
                    if isinstance(rows := self._rows_of(file), list):
                        found[position] = self._add_texts(rows, keyed=False)
                        filing.enter(file, [], self.policy.at_work())
                        self.on_table(arrival.digest, found[position])
                    else:
                        files[position] = replace(file, example=rows)
            judged, version = filing.judge(list(files.values()), self.split)
            for (position, file), parts in zip(files.items(), judged, strict=True):
                if not all(part.stays(file.arrival) for part in parts):
                    found[position] = filing.enter(file, parts, version)
        self.exchange(filed)
        self.on_taken()
        return [found.get(position) for position in range(len(arrivals))]

    def _rows_of(self, file: Staged) -> list[Example] | Example:
        """In a workspace of texts, a table's rows become items. Any other file is given back."""
        backend = self.policy.at_work().backend
        if self.policy.is_fixed or backend.loader.reads_files or not is_table(file.example):
            return file.example
        rows = rows_of(file.example, backend, source := file.arrival.source)
        return [replace(row, source=source) for row in rows] if isinstance(rows, list) else rows


def _is_file(example: Example) -> bool:
    if not (path := example.path) or example.error:
        return False
    return example.content is not None or (os.path.isfile(path) and os.access(path, os.R_OK))


def _arrival(file: Example, keyed: bool) -> Arrival:
    """A file on the disk is known again by its path. One that is only in memory is always new."""
    path, key = Path(file.path or ""), file.id if keyed or file.columns.id else None
    if file.content is None:
        name, content = str(path.parent.resolve() / path.name), file_digest(path)
    else:
        name, content = secrets.token_hex(), sha256(file.content).hexdigest()
        file = replace(file, path=Path(file_name(path.name)))
    return Arrival(
        file, name if not keyed else f"key {key}", content, file.source or str(path), key
    )
