"""The class that people use. It wires the workspace's parts together, and decides nothing itself."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self, Unpack

from noneof.batch.sorting.places import inbox_at
from noneof.batch.sorting.sort import Sorter
from noneof.detector import Detector, PathLike
from noneof.errors import NoneofError, NoSuchItemError, listed, require_full_build
from noneof.inputs.class_list import ClassList, read_classes
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import NONE_OF_THESE, means_unknown
from noneof.inputs.mail.imap import is_mailbox
from noneof.inputs.sources import Inputs, as_label, names, unlabelled, with_field
from noneof.inputs.tables.columns import ReadOptions
from noneof.storage.hub import LEDGER
from noneof.support.batches import batched
from noneof.support.output import check_output
from noneof.verdict import Item
from noneof.workspace import creation, cuts, edits, learning, start
from noneof.workspace.edits import Edits
from noneof.workspace.intake import Intake
from noneof.workspace.items import Items, as_item
from noneof.workspace.ledger import Ledger, Record
from noneof.workspace.listing import latest, write_items
from noneof.workspace.questions import Questions
from noneof.workspace.settings import SettingsFile, WorkspaceSettings
from noneof.workspace.shelves import Shelves
from noneof.workspace.status import status
from noneof.workspace.versions import Versions

_REJUDGED_AT_ONCE = 256


class Workspace:
    """A folder that files what it is sure of, asks a person about the rest, and learns.

    Several threads and processes may use one at once.

    Parameters
    ----------
    path : str or Path
        A folder that `Workspace.create` or `noneof init` made.
    device, cache, password
        As for `Detector`.

    Examples
    --------
    >>> workspace = Workspace("mailroom")
    >>> workspace.add(["You billed my card twice"])[0].outcome
    'filed'
    """

    def __init__(
        self,
        path: PathLike,
        *,
        device: str = "auto",
        cache: bool = True,
        password: str | None = None,
    ) -> None:
        require_full_build("A workspace")
        self._path = Path(path).absolute()
        if not (self._path / LEDGER).is_file():
            raise NoneofError(
                f"{path} is not a workspace: it has no {LEDGER}. `noneof init` makes one."
            )
        self._ledger, self._settings = Ledger(self._path / LEDGER), SettingsFile(self._path)
        opening = {"device": device, "cache": cache, "password": password}
        self._versions = Versions(self._path, self._ledger, opening)
        self._items = Items(self._ledger, self._settings)
        self._questions = Questions(self._ledger)
        self._filing: tuple[object, Intake, Sorter | None] | None = None

    @classmethod
    def create(
        cls,
        path: PathLike,
        *,
        detector: Detector | PathLike | None = None,
        data: Inputs | None = None,
        classes: ClassList | None = None,
        inbox: PathLike | None = None,
        into: PathLike | None = None,
        max_error: float | Mapping[Label | None, float] = 0.05,
        audit: float = 0.1,
        move: bool = False,
        split: bool = False,
        seed: int = 0,
        unknown_label: str | None = None,
        device: str = "auto",
        cache: bool = True,
        password: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Self:
        """Make a workspace: from a detector, from labelled data, from the classes' names, or from nothing.

        Parameters
        ----------
        path : str or Path
            Its folder.
        detector : Detector, str or Path, optional
            A fitted detector, or its folder. It is copied.
        data : inputs, optional
            Labelled inputs to fit the default detector on. Beside `classes`, or without labels, they
            become the first items, and any labels their answers.
        classes : list, dict or Path, optional
            The classes' names, a description for each name, or a file that lists them.
        inbox, into : str or Path, optional
            The folder or the mailbox that `run` watches, and the folder for filed files, which is
            otherwise "filed" in the workspace.
        max_error : float or dict, default 0.05
            The largest share of what is filed that may be wrong. A dictionary caps single classes,
            and under None all.
        audit : float, default 0.1
            The share of filed items that a person checks.
        move, split : bool, default False
            As for `Detector.sort`.
        seed : int, default 0
            Draws the audits.
        unknown_label, **reading
            For `data`, as for `Detector`.
        device, cache, password
            As for `Detector`.

        Returns
        -------
        Workspace

        Examples
        --------
        >>> workspace = Workspace.create("mailroom", data=Path("sorted"), inbox="inbox")
        """
        require_full_build("A workspace")
        opening: dict[str, Any] = {"device": device, "cache": cache, "password": password}
        plain = {"audit": audit, "move": move, "split": split, "seed": seed}
        if detector is not None and any(
            each is not None for each in (data, classes, unknown_label)
        ):
            raise NoneofError("--detector brings its own classes and labels. Give it alone.")
        named = None if classes is None else read_classes(classes)
        if detector is None and data is None and inbox is not None and os.path.isfile(inbox):
            data, inbox = Path(inbox), None  # A pile may be a table.
            reading = reading | {"no_labels": not reading.get("label_column")}
        settings = creation.settings_for(Path(path), inbox, into, max_error, plain)
        examples = creation.first_inputs(Path(str(data)) if is_mailbox(data) else data, reading)
        first = Detector(seed=seed, unknown_label=unknown_label, **opening)
        if detector is not None:
            first = creation.given_detector(detector, opening)
        elif named is None and any(each.label is not None for each in examples):
            first.fit(examples)
        else:
            named = {n: w for n, w in (named or {}).items() if not means_unknown(n, unknown_label)}
            first._start(named, [])
        creation.create(Path(path), first, settings, named)
        workspace = cls(path, **opening)
        if inbox is not None or into is not None:
            workspace._intake.prepare()
            workspace._follow_moves()
        if named is not None:
            workspace._begin_with(examples)
        return workspace

    def add(
        self,
        inputs: Inputs,
        *,
        ids: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[Item]:
        """Judge inputs, and file each or put it before a person. Files are copied.

        Parameters
        ----------
        inputs, **reading
            As for `Detector`.
        ids : list, optional
            Your own key for each input. An input whose key has come before gives its earlier item.
        groups : list, optional
            For each input a value, such as its sender, by which it can be forgotten.

        Returns
        -------
        list of Item
            In the order of the inputs. A file that is taken apart has one for each part.

        Examples
        --------
        >>> workspace.add(["Where is my parcel?"], ids=["T-1041"])[0].label
        'delivery'
        """
        examples: Iterable[Example] = unlabelled([inputs], self.detector._columns(reading))
        if groups is not None:
            examples = with_field(list(examples), "group", [each or None for each in names(groups)])
        if ids is not None:
            if not all(keys := names(ids)):
                raise NoneofError(f"Id number {keys.index('') + 1} is empty. Give each input one.")
            examples = with_field(list(examples), "id", keys)
        if start.is_open(self._ledger):
            self._expect(examples := list(examples))
        numbers = self._intake.add(examples, ids is not None, self._follow_moves)
        return self._as_items(self._ledger.items(numbers))

    def pending(self, count: int = 20) -> list[Item]:
        """Give the items that a person should answer next: audits, and then what teaches most.

        Parameters
        ----------
        count : int, default 20

        Returns
        -------
        list of Item

        Examples
        --------
        >>> [item.outcome for item in workspace.pending(3)]
        ['audit', 'review', 'review']
        """
        hurried = start.is_hurried(self._ledger, self._items.cap().lacking())
        return self._as_items(self._ledger.items(self._questions.next(_count(count), hurried)))

    def item(self, id: str) -> Item:
        """Give one item as it is now.

        Parameters
        ----------
        id : str

        Returns
        -------
        Item

        Examples
        --------
        >>> workspace.item("T-1041").answered
        False
        """
        return self._as_items(self._records([id]))[0]

    def items(
        self,
        count: int = 100,
        *,
        before: str | None = None,
        search: str | None = None,
        label: Label | None = None,
        outcome: str | None = None,
    ) -> list[Item]:
        """Give the latest items, the newest first.

        Parameters
        ----------
        count : int, default 100
        before : str, optional
            The id of the last item of an earlier call, to go on from there.
        search, label, outcome : str, optional
            Only those that have these letters in their text, file name or id; this label; or this outcome.

        Returns
        -------
        list of Item

        Examples
        --------
        >>> workspace.items(1)[0].id
        'T-1041'
        """
        end = self._records([before])[0]["number"] if before else self._ledger.last("items") + 1
        return self._as_items(latest(self._ledger, _count(count), end, search, label, outcome))

    def write(self, out: PathLike) -> None:
        """Write a row for each item, the oldest first.

        Parameters
        ----------
        out : str or Path
            A .csv, .jsonl or .parquet file.

        Examples
        --------
        >>> workspace.write("routed.csv")
        """
        write_items(self._ledger, self._into, Path(out), [self._path / LEDGER, self._settings.path])

    def answer(self, labels: Mapping[str, Label | None], *, by: str | None = None) -> None:
        """Say where items belong. Their files move there, and a later answer overrules this one.

        Parameters
        ----------
        labels : dict
            The class of each id, or None for none of the classes. A new name starts a class.
        by : str, optional
            Who answers, for the ledger.

        Examples
        --------
        >>> workspace.answer({"T-1041": "returns"})
        """
        if not isinstance(labels, Mapping):
            raise NoneofError("Give the answers as a dictionary, such as {item.id: 'invoice'}.")
        given = {
            id: NONE_OF_THESE if each is None else as_label(each) for id, each in labels.items()
        }
        if blank := [id for id, label in given.items() if label is None]:
            raise NoneofError(f"The answer for {listed(blank)} is empty. Give a class, or None.")
        records, shelves = self._records(list(given)), self._intake.shelves
        # A move that was made earlier must not overrule this answer.
        if any(record["sha256"] for record in records):
            self._follow_moves()
        numbers = (record["number"] for record in records)
        self._items.answer(dict(zip(numbers, given.values(), strict=True)), by)  # type: ignore[arg-type]
        shelves.follow_labels()

    def cut(self, id: str, first_pages: Iterable[int]) -> list[Item]:
        """Mend the cuts in a batch that `split` took apart. Files that are replaced go to _originals.

        Parameters
        ----------
        id : str
            Of any item of the batch.
        first_pages : list of int
            The pages of the batch, counted from 1, that start a document.

        Returns
        -------
        list of Item
            The batch's documents. One whose pages stay the same keeps its item.

        Examples
        --------
        >>> len(workspace.cut("B-7", [1, 4]))
        2
        """
        self._follow_moves()
        (item,), loader = self._records([id]), self._versions.at_work().loader
        numbers = cuts.cut(self._ledger, self._intake, loader, item, list(first_pages))
        return self._as_items(self._ledger.items(numbers))

    def learn(self) -> int:
        """Learn from the new answers, and judge again what waits. It resumes paused learning.

        Returns
        -------
        int
            The version at work. A new one that is clearly worse is not put to work.

        Examples
        --------
        >>> workspace.learn()
        2
        """
        self._ledger.set_note("paused", False)
        self._follow_moves()
        return self._learn()

    def update(
        self,
        *,
        rename: Mapping[Label, Label] | None = None,
        retire: Iterable[Label] = (),
        forget: Iterable[Any] = (),
        forget_group: Iterable[Any] = (),
    ) -> None:
        """Edit the classes, or forget items, in the ledger and in every kept version.

        Parameters
        ----------
        rename, retire, forget, forget_group
            As for `Detector.update`. Files follow a renamed class, and are never deleted.

        Examples
        --------
        >>> workspace.update(rename={"bills": "invoices"}, forget=["T-1041"])
        """
        self._follow_moves()
        self._edit(Edits(rename or {}, names(retire), names(forget), names(forget_group)))

    def use_version(self, version: int) -> None:
        """Put a kept version to work. `run` then learns nothing until `learn` is called.

        Parameters
        ----------
        version : int
            One of those that `status` lists.

        Examples
        --------
        >>> workspace.use_version(1)
        """
        with self._versions.lock, self._ledger.writing():
            self._versions.put_to_work(version)
            self._ledger.set_note("paused", True)

    def status(self, *, report: PathLike | None = None) -> dict[str, Any]:
        """Say how much came, was filed, waits and was misfiled, and what needs attention.

        Parameters
        ----------
        report : str or Path, optional
            An HTML file to write.

        Returns
        -------
        dict
            What `noneof status --json` prints.

        Examples
        --------
        >>> workspace.status()["misfiled"]
        {'estimate': 0.031, 'low': 0.017, 'high': 0.052}
        """
        found = status(self._ledger, self._items.cap(), self._versions, self._into)
        found["warnings"] += filter(None, [self._settings.fault])
        if report is not None:
            from noneof.insight.report import write_status

            check_output(Path(report), [self._path / LEDGER, self._settings.path])
            write_status(self._path.name, found, Path(report))
        return found

    def run(self, *, once: bool = False, host: str = "127.0.0.1", port: int = 8000) -> None:
        """Watch the inbox, serve the API and the page, and learn, until the process is stopped.

        Parameters
        ----------
        once : bool, default False
            Whether to do one round and serve nothing, as for a scheduler.
        host, port : str and int
            Where to listen. Any host but loopback needs NONEOF_API_KEY.

        Examples
        --------
        >>> workspace.run(once=True)
        """
        from noneof.workspace import loop

        if once:
            loop.one_round(self)
        else:
            loop.serve(self, host, port)

    @property
    def detector(self) -> Detector:
        """The version at work."""
        return self._versions.at_work().detector

    def __repr__(self) -> str:
        return f"Workspace({str(self._path)!r})"

    @property
    def _into(self) -> Path:
        return self._path / os.path.expanduser(self._settings.current().into)

    @property
    def _intake(self) -> Intake:
        return self._parts()[0]

    def _parts(self) -> tuple[Intake, Sorter | None]:
        """Made anew when the settings name other folders, or another way to file."""
        settings = self._settings.current()
        key = settings.inbox, settings.into, settings.move, settings.split, settings.settle
        if not self._filing or self._filing[0] != key:
            shelves = Shelves(self._into, self._ledger, self._items)
            intake = Intake(shelves, self._ledger, self._items, self._versions, settings.split)
            self._filing = key, intake, self._sorter(settings, intake)
        return self._filing[1:]

    def _sorter(self, settings: WorkspaceSettings, intake: Intake) -> Sorter | None:
        if settings.inbox is None:
            return None
        is_local = not is_mailbox(settings.inbox)
        place = self._path / os.path.expanduser(settings.inbox) if is_local else settings.inbox
        inbox = inbox_at(place, self._into, [self._path], settings.settle)
        return Sorter(inbox, intake, intake.outputs_of, settings.move, self._expect_files)

    def _begin_with(self, examples: list[Example]) -> None:
        """A start without labels judges its pile at once."""
        if sorter := self._parts()[1]:
            sorter.once()
        self._expect(examples)
        by_label, answers = defaultdict[Label | None, list[Example]](list), dict[str, Label]()
        for example in examples:
            by_label[example.label].append(example)
        for label, own in by_label.items():
            items = self.add(own)
            answers |= {} if label is None else {item.id: label for item in items}
        if answers:
            self.answer(answers)
            self.learn()

    def _expect_files(self, files: list[Path]) -> None:
        if files and start.is_open(self._ledger):
            self._expect([Example(str(file), path=file) for file in files])

    def _expect(self, coming: list[Example]) -> None:
        """A pile that outnumbers the items so far is taken in before it is judged."""
        ledger, pile = self._ledger, self._intake.as_pile(coming)
        if len(pile) > max(ledger.last("items"), ledger.note("pile")):
            with self._versions.lock:
                start.take_in(ledger, self._versions, self._into, pile)
                self._versions.prune(self._settings.current().keep_versions)
            self._judge_again()

    def _records(self, ids: list[Any]) -> list[Record]:
        keys = names(ids)
        numbers = self._items.numbers("id", keys)
        if absent := [key for key in keys if key not in numbers]:
            raise NoSuchItemError(
                f"There is no item {listed(absent)}. Give an `id` that `add` gave."
            )
        return self._ledger.items(numbers[key] for key in keys)

    def _as_items(self, records: list[Record]) -> list[Item]:
        into = self._into
        return [as_item(record, into) for record in records]

    def _follow_moves(self) -> None:
        shelves = self._intake.shelves
        if shelves.folder.is_dir():
            if renamed := shelves.notice_moves():
                self._edit(Edits(renamed))
                shelves.notice_moves()
            shelves.prepare()
            shelves.follow_labels()

    def _edit(self, asked: Edits) -> None:
        settings = self._settings.current()
        with self._versions.lock:
            try:
                edits.edit(self._ledger, self._versions, asked, settings.max_error)
            finally:
                self._versions.prune(settings.keep_versions)
        self._intake.shelves.follow_labels()

    def _learn(self) -> int:
        ledger, versions, settings = self._ledger, self._versions, self._settings.current()
        with versions.lock:
            learned = versions.record()["last_answer"]
            try:
                if not ledger.note("paused"):
                    if start.has_outgrown_its_pile(ledger):
                        start.take_in(ledger, versions, self._into)
                    learning.learn(ledger, versions, self._into)
            except NoneofError as error:
                ledger.set_note("fault", str(error))
                raise
            finally:
                versions.prune(settings.keep_versions)
            ledger.set_note("fault", None)
            record = versions.record()
        changed = self._judge_again()
        if changed is not None and record["last_answer"] > learned:
            start.note_changes(ledger, record["last_answer"] - learned, changed)
        edits.erase_old_texts(ledger, settings.keep_days)
        return int(record["number"])

    def _judge_again(self) -> float | None:
        """The share of what waits that has another likeliest class now, if anything waits."""
        ledger, changed = self._ledger, 0
        waiting = ledger.column(
            "SELECT number FROM items WHERE pending AND outcome = 'review' AND version != ?",
            self._versions.record()["number"],
        )
        for numbers in batched(waiting, _REJUDGED_AT_ONCE, lambda _: 1):
            changed += self._intake.judge_again(ledger.items(numbers))
            self._intake.shelves.follow_labels()
        return changed / len(waiting) if waiting else None


def _count(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise NoneofError(f"`count` is {count!r}. Give how many items to list, such as 20.")
    return min(int(count), 2**62)
