"""Texts, vectors, files and the rows of tables, to items. Files are filed as `sort` files them."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from noneof.batch.request import Request
from noneof.batch.sorting.folder import Output, SortedFolder
from noneof.batch.sorting.outputs import outputs_of
from noneof.detector import Detector
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, text_size
from noneof.inputs.folders import file_name
from noneof.inputs.formats import CONTAINERS, MAILS
from noneof.inputs.media import main_kind
from noneof.inputs.sorted_folder import WORKSPACE, Records
from noneof.inputs.tables.files import TABLE_SUFFIXES, read_table, suffix_of
from noneof.support.batches import batched
from noneof.support.cache import digest, file_digest
from noneof.verdict import Row, as_row
from noneof.workspace.items import Entry, Items, as_example, label_of
from noneof.workspace.ledger import Ledger, Record
from noneof.workspace.shelves import Shelves
from noneof.workspace.versions import Version, Versions

_TEXT_BATCH = 1024
_FILE_BATCH = 32


class _Placing(Request):
    """Its rows also have each input's vectors, as `position`."""

    def rows(self, detector: Any, examples: Iterable[Example]) -> Iterator[Row]:
        for batch in detector._batches(examples, self.split):
            vectors = zip(*detector._state.extractor.parts_of(batch.features), strict=True)
            for verdict in batch.verdicts(self.top):
                yield as_row(verdict) | {"position": None if verdict.error else next(vectors)}


_REQUEST = _Placing(top=5)


@dataclass(frozen=True)
class _Judged(Output):
    """An output with the input that it is, or with the rows of the table that it is."""

    entry: Entry | None = None
    rows: list[Example] = field(default_factory=list)


class Intake(SortedFolder):
    """The sorted folder of a workspace. A file is an item before it is filed, so a kill loses neither."""

    def __init__(
        self, shelves: Shelves, ledger: Ledger, items: Items, versions: Versions, split: bool
    ) -> None:
        super().__init__(shelves.folder, (), ledger.note("nested"))
        self.shelves, self._ledger, self._items, self._versions = shelves, ledger, items, versions
        self._request = replace(_REQUEST, split=split)

    def add(
        self, examples: Iterable[Example], keyed: bool, before_filing: Callable[[], None]
    ) -> list[int]:
        """The numbers of their items. If they are `keyed`, their ids are their keys."""
        numbers = []
        for is_file, run in groupby(examples, _is_file):
            if is_file:
                self.folder.mkdir(parents=True, exist_ok=True)
                before_filing()
            for batch in batched(run, _FILE_BATCH if is_file else _TEXT_BATCH, text_size):
                numbers += self._add_files(batch, keyed) if is_file else self._add(batch, keyed)
        return numbers

    def prepare(self) -> None:
        super().prepare()
        (self._records / WORKSPACE).touch()

    def add_documents(self, files: list[Example]) -> list[int]:
        """Each is one item under its id, and is not cut."""
        uncut = Intake(self.shelves, self._ledger, self._items, self._versions, split=False)
        return uncut._add_files(files, keyed=True)

    def judge_again(self, waiting: list[Record]) -> int:
        """For how many of them another class is now the likeliest."""
        version = self._versions.at_work()
        found = {item["number"]: as_example(item, self.folder) for item in waiting}
        examples = [replace(example, id=str(n)) for n, example in found.items() if example]
        rows = groupby(_REQUEST.rows(version.rejudging, examples), lambda row: row["id"])
        verdicts = {id: list(own) for id, own in rows}
        entries = {}
        for item in waiting:
            # Several verdicts on one file need a person, as they did.
            own, example = verdicts.get(str(item["number"]), []), found[item["number"]]
            if example and len(own) == 1 and own[0]["status"] != "unreadable":
                entries[item["number"]] = Entry(example, own[0], version.number)
        self._items.judge_again(entries)
        before = {item["number"]: item["closest"] for item in waiting}
        return sum(entry.verdict["closest"] != before[number] for number, entry in entries.items())

    def as_pile(self, examples: Iterable[Example]) -> list[Example]:
        """A table stands for its rows, unless the other files are documents."""
        examples = list(examples)
        tables = dict.fromkeys(each for each in examples if _is_file(each) and _is_table(each))
        others = [each for each in examples if each not in tables]
        if main_kind(others) != "text":
            return examples
        return others + [row for table in tables for row in getattr(self._table(table), "rows", ())]

    def outputs_of(self, files: Sequence[Example], keyed: bool = False) -> Iterator[list[Output]]:
        version = self._versions.at_work()
        loader, request = version.loader, self._request.check(version.loader.kind)
        tables = {f: self._table(f) for f in files if not loader.reads_files and _is_table(f)}
        others = [tables.get(file, file) for file in files]
        plain = [each for each in others if isinstance(each, Example)]
        judged = outputs_of(plain, self._detector(version), loader, request)
        for file in others:
            if isinstance(file, Output):
                yield [file]
                continue
            outputs = enumerate(next(judged), start=1)
            yield [
                self._with_entry(out, n, file, keyed) if out.verdict else out for n, out in outputs
            ]

    def file(self, source: Path, outputs: Sequence[Output]) -> list[Row]:
        return self._file(source, outputs)[1]

    def _add(self, examples: list[Example], keyed: bool, table: str | None = None) -> list[int]:
        version = self._versions.at_work()
        entries = []
        for example, row in zip(
            examples, _REQUEST.rows(self._detector(version), examples), strict=True
        ):
            own_id = example.id if example.columns.id else None
            origin = None
            if own_id or table:
                origin = digest(example.id, example.error or example.content_key(), own_id or table)
            key = example.id if keyed else None
            entries.append(Entry(example, row, version.number, key, origin, own_id))
        numbers = self._items.enter(entries)
        if keyed:
            pairs = zip(examples, self._ledger.items(numbers), strict=True)
            if changed := [e.id for e, item in pairs if item["text"] not in (None, e.text)]:
                log.warning(f"{listed(changed, 3)} came before with another text, which stands.")
        return numbers

    def _detector(self, version: Version) -> Detector:
        """While nothing is filed, every item will be judged again."""
        return version.rejudging if self._items.cap().lacking() else version.detector

    def _add_files(self, files: list[Example], keyed: bool) -> list[int]:
        with tempfile.TemporaryDirectory(prefix="noneof-") as folder:
            files = [_on_disk(file, Path(folder, str(n))) for n, file in enumerate(files)]
            judged, numbers = list(self.outputs_of(files, keyed)), []
            with self.stopping_safely(), self.locked():
                for file, outputs in zip(files, judged, strict=True):
                    numbers += self._file(Path(file.path or ""), outputs)[0]
        return numbers

    def _table(self, file: Example) -> Example | Output:
        """It is kept whole, and its rows become items. One that cannot be read is itself an item."""
        path, columns = Path(file.path or ""), self._versions.at_work().detector._columns({})
        try:
            return _Judged(
                path.name, {}, rows=list(read_table(path, replace(columns, labels="ignored")))
            )
        except NoneofError as error:
            return replace(file, error=str(error))

    def _with_entry(self, output: Output, part: int, file: Example, keyed: bool) -> _Judged:
        version, path, content = self._versions.at_work(), Path(file.path or ""), output.content
        example = (
            file if content is None else replace(file, path=Path(output.name), content=content)
        )
        if version.loader.kind == "text":
            example = next(version.loader.files([example]))
        id = file.id if part == 1 else f"{file.id}#{part}"
        entry = Entry(
            example,
            output.verdict,
            version.number,
            key=id if keyed else None,
            origin=digest(*self._key(path), part),
            own_id=id if file.columns.id else None,
            sha256=file_digest(path) if content is None else sha256(content).hexdigest(),
            size=path.stat().st_size if content is None else len(content),
        )
        return _Judged(output.name, output.verdict, content, entry)

    def _file(self, source: Path, outputs: Sequence[Output]) -> tuple[list[int], list[Row]]:
        judged = [output for output in outputs if isinstance(output, _Judged)]
        numbers = [
            number
            for output in judged
            for batch in batched(output.rows, _TEXT_BATCH, text_size)
            for number in self._add(batch, False, file_digest(source))
        ]
        entries = {n: e for n, out in enumerate(outputs) if (e := getattr(out, "entry", None))}
        with self.shelves.lock:
            numbers += (own := self._items.enter(list(entries.values())))
            items = dict(zip(entries, self._ledger.items(own), strict=True))
            lacking = [n for n, item in items.items() if _lacks_its_file(item, entries[n])]
            if (items and not lacking) or self.holds_copy(source):
                return numbers, []
            decided = [
                _as_decided(out, items[n]) if n in items else out for n, out in enumerate(outputs)
            ]
            rows = super().file(source, decided)
            with self._ledger.writing():
                for n in lacking:
                    at, batch = (
                        PurePosixPath(rows[n]["filed_as"]),
                        _in_its_batch(source, rows[n], rows),
                    )
                    content = {"sha256": entries[n].sha256, "size": entries[n].size}
                    self.shelves.note(items[n]["number"], at, **content, **batch)
        return numbers, rows

    def folder_for(self, verdict: Row) -> str:
        is_labelled = verdict and not verdict["review"]
        return (
            self.shelves.class_folder(verdict["label"])
            if is_labelled
            else super().folder_for(verdict)
        )

    def _follow_renames(self, records: Records) -> dict[str, str]:
        """The ledger knows better where files belong, so the shelves follow renamed folders."""
        return {}


def _lacks_its_file(item: Record, entry: Entry) -> bool:
    """A part of a locked PDF has other bytes each time that it is cut."""
    is_same = item["sha256"] == entry.sha256 or item["origin"] == entry.origin
    return is_same and not item["present"]


def _in_its_batch(source: Path, row: Row, rows: list[Row]) -> dict[str, object]:
    """The whole file is filed last. The cuts in a mail's attachments cannot be mended."""
    if not row["last_page"] or source.suffix.lower() in MAILS | CONTAINERS:
        return {}
    pages = {name: row[name] for name in ("first_page", "last_page")}
    return pages | {"batch": rows[-1]["filed_as"] if len(rows) > 1 else ""}


def _as_decided(output: Output, item: Record) -> Output:
    label = label_of(item)
    return replace(output, verdict=output.verdict | {"label": label, "review": label is None})


def _is_file(example: Example) -> bool:
    if not (path := example.path) or example.error:
        return False
    return example.content is not None or (os.path.isfile(path) and os.access(path, os.R_OK))


def _on_disk(file: Example, folder: Path) -> Example:
    if file.content is None:
        return file
    folder.mkdir()
    (path := folder / file_name(Path(file.path or "").name)).write_bytes(file.content)
    return replace(file, path=path, content=None)


def _is_table(file: Example) -> bool:
    return suffix_of(Path(file.path or "")) in TABLE_SUFFIXES
