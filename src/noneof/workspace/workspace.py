"""The class that people use. It wires the workspace's parts together, and decides nothing itself."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any, Self, Unpack

from noneof.connectors.trackers.address import is_tracker
from noneof.detector.backend import Backend
from noneof.detector.detector import Contexts, Detector, PathLike
from noneof.errors import NoneofError, require
from noneof.inputs.class_list import ClassList, read_classes
from noneof.inputs.example import Example, Label
from noneof.inputs.fields import fields_in, is_labelled
from noneof.inputs.folders import LEDGER
from noneof.inputs.labels import means_unknown
from noneof.inputs.sources import Inputs, names, unlabelled, with_context, with_field
from noneof.inputs.tables.columns import ReadOptions
from noneof.support.output import check_output
from noneof.verdict import Change, Item
from noneof.workspace import creation, cuts, edits, listing, loop
from noneof.workspace.first_contact import FirstContact
from noneof.workspace.learning import history, start
from noneof.workspace.preview import preview
from noneof.workspace.site import Site
from noneof.workspace.status import status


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
        self._site = Site(Path(path), {"device": device, "cache": cache, "password": password})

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
        template: str | None = None,
        seed: int = 0,
        unknown_label: str | None = None,
        nested: bool | None = None,
        date_column: str | None = None,
        model: str | None = None,
        vision_model: str | None = None,
        false_alarm: float | None = None,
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
            Labelled inputs to fit the default detector on. The latest are played through as if they
            were new, which gives a forecast, and lets filing start at once.
            Beside `classes`, or without labels, they
            become the first items, and any labels their answers.
        classes : list, dict or Path, optional
            The classes' names, a description for each name, or a file that lists them.
        inbox, into : str or Path, optional
            The folder, mailbox, archive or issue tracker that `run` watches, and the folder for filed
            files, which is otherwise "filed" in the workspace. An archive or a tracker brings its own
            history, and `label_column` may then name sets of labels, such as "area/*".
        max_error : float or dict, default 0.05
            The largest share of what is filed that may be wrong. A dictionary caps single fields
            or classes, and under None all.
        audit : float, default 0.1
            The share of filed items that a person checks.
        move, split : bool, default False
            As for `Detector.sort`.
        template : str, optional
            Makes each file's path from its fields, such as "{type}/{correspondent}/{date} {name}".
        seed : int, default 0
            Draws the audits.
        date_column : str, optional
            The column of `data` that says when each row came. By default it is found by its name.
        model, vision_model, false_alarm : optional
            For the detector that is fitted. Each is as `Detector` would choose it by default.
        unknown_label, nested, **reading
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
        opening: dict[str, Any] = {"device": device, "cache": cache, "password": password}
        plain = {"audit": audit, "move": move, "split": split, "template": template, "seed": seed}
        if detector is not None and any(
            each is not None
            for each in (data, classes, unknown_label, model, vision_model, false_alarm)
        ):
            raise NoneofError("--detector brings its own model, classes and labels. Give it alone.")
        named = None if classes is None else read_classes(classes)
        if detector is None and data is None and inbox is not None and os.path.isfile(inbox):
            data, inbox = Path(inbox), None  # A pile may be a table.
            reading = reading | {"no_labels": not reading.get("label_column")}
        settings = creation.settings_for(Path(path), inbox, into, max_error, plain)
        # One text is no history, so a string is a place here.
        data, contact = Path(data) if isinstance(data, str) else data, None
        if is_tracker(settings.inbox):
            is_alone = detector is None and data is None
            given = names(reading.get("label_column") or ())
            label_sets = [each for each in given if is_alone or each.endswith("*")]
            contact = FirstContact.make(str(settings.inbox), label_sets, is_alone and named is None)
            settings = settings.model_copy(update={"tracker": contact.settings})
            reading = reading | {"label_column": [each for each in given if each not in label_sets]}
        examples = creation.first_inputs(data, reading, nested is not False, date_column)
        examples = contact.history.examples if contact and contact.history else examples
        chosen: dict[str, Any] = {"model": model, "false_alarm": false_alarm, "nested": nested}
        chosen |= {"documents": {"vision_model": vision_model}} if vision_model else {}
        unfitted = Detector(seed=seed, unknown_label=unknown_label, **chosen, **opening)
        if detector is not None:
            first, played = creation.given_detector(detector, opening)
        elif named is None and any(map(is_labelled, examples)):
            first = Backend(unfitted.fit(examples))
            played = history.play_through(first, examples, seed)
        else:
            if len(fields := fields_in(examples)) > 1 or fields[0].is_tags:
                raise NoneofError(
                    "--classes starts one field of classes. For more, give --data alone."
                )
            named = {n: w for n, w in (named or {}).items() if not means_unknown(n, unknown_label)}
            first, played = Backend.without_labels(unfitted, named, []), {}
        if contact:
            contact.check(first)
        creation.create(Path(path), first, settings, named, data, played)
        site = (workspace := cls(path, **opening))._site
        site.key()
        if contact:
            contact.conclude(site)
        elif inbox is not None or into is not None:
            site.pipeline.filed.make()
            site.pipeline.catch_up()
        if named is not None:
            creation.begin_with(site, examples)
        return workspace

    def add(
        self,
        inputs: Inputs,
        *,
        ids: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        context: Contexts | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[Item]:
        """Judge inputs, and file each or put it before a person. Files are copied.

        Parameters
        ----------
        inputs, **reading
            As for `Detector`.
        ids : list, optional
            Your own key for each input. A key that has come before gives its earlier item, unless
            the input is another: that gets an item of its own, such as "T-1041#2".
        groups : list, optional
            For each input a value, such as its sender, by which it can be forgotten.
        context : list of dict, optional
            What is known of each input besides its text, for the detector and for the rules.

        Returns
        -------
        list of Item
            In the order of the inputs. A file that is taken apart has one for each part.

        Examples
        --------
        >>> workspace.add(["Where is my parcel?"], ids=["T-1041"])[0].label
        'delivery'
        """
        site = self._site
        examples: Iterable[Example] = unlabelled(
            [inputs], site.policy.at_work().backend.columns(reading)
        )
        examples = with_context(examples, context)
        if groups is not None:
            examples = with_field(list(examples), "group", [each or None for each in names(groups)])
        if ids is not None:
            if not all(keys := names(ids)):
                raise NoneofError(f"Id number {keys.index('') + 1} is empty. Give each input one.")
            examples = with_field(list(examples), "id", keys)
        if start.is_open(site.ledger):
            site.learner.expect(examples := list(examples))
        return site.pipeline.records.numbered(site.pipeline.add(examples, keyed=ids is not None))

    def pending(
        self,
        count: int = 20,
        *,
        by: str | None = None,
        search: str | None = None,
        label: Label | None = None,
        outcome: str | None = None,
    ) -> list[Item]:
        """Give the items that a person should answer next: audits, second looks, then what teaches most.

        Parameters
        ----------
        count : int, default 20
        by : str, optional
            Who will answer. A second look at their own answer is left to a colleague, if there is one.
        search, label, outcome : str, optional
            As for `items`, where `label` is the class that the detector suggests. With any of these,
            the newest come first.

        Returns
        -------
        list of Item

        Examples
        --------
        >>> [item.outcome for item in workspace.pending(3)]
        ['audit', 'review', 'review']
        """
        if (search, label, outcome) != (None, None, None):
            return self.items(count, search=search, label=label, outcome=outcome, pending=True)
        return self._site.pipeline.records.numbered(self._site.questions(_count(count), by))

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
        records = self._site.pipeline.records
        return records.items(records.find([id]))[0]

    def items(
        self,
        count: int = 100,
        *,
        before: str | None = None,
        search: str | None = None,
        label: Label | None = None,
        outcome: str | None = None,
        pending: bool | None = None,
        field: str | None = None,
        by: str | None = None,
        rule: str | None = None,
    ) -> list[Item]:
        """Give the latest items, the newest first.

        Parameters
        ----------
        count : int, default 100
        before : str, optional
            The id of the last item of an earlier call, to go on from there.
        search, label, outcome : str, optional
            Only those that have all these words, or words that start so, in whatever was read of them;
            this label; or this outcome.
        pending : bool, optional
            Only those that wait for a person, or only the others.
        field : str, optional
            The field that the other filters are about. By default any will do.
        by, rule : str, optional
            Only those that this person has answered, or that the rule of this name has decided.

        Returns
        -------
        list of Item

        Examples
        --------
        >>> workspace.items(1)[0].id
        'T-1041'
        """
        wanted = listing.Search(search, label, outcome, pending, field, by, rule)
        return listing.find_items(self._site.pipeline, _count(count), before, wanted)

    def changes(self, after: int = 0, count: int = 1000) -> list[Change]:
        """Give the changes of items' labels, the oldest first. None is ever left out or altered.

        Parameters
        ----------
        after : int, default 0
            The `number` of the last change that you have seen.
        count : int, default 1000

        Returns
        -------
        list of Change

        Examples
        --------
        >>> [(change.id, change.label, change.by) for change in workspace.changes(after=41)]
        [('T-1041', 'delivery', 'detector'), ('T-1041', 'returns', 'kim')]
        """
        return self._site.ledger.decisions.changes(_count(after, "after"), _count(count))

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
        listing.write_items(self._site.pipeline, Path(out), self._own_files())

    def answer(self, labels: Mapping[str, Any], *, by: str | None = None) -> None:
        """Say where items belong. Their files move there, and a later answer overrules this one.

        Parameters
        ----------
        labels : dict
            The class of each id, or None for none of the classes. A new name starts a class.
            With several fields give a dictionary of those that you answer, and for tags a list.
        by : str, optional
            Who answers, for the ledger.

        Examples
        --------
        >>> workspace.answer({"T-1041": "returns"})
        """
        self._site.pipeline.answer(labels, by)

    def undo(self, ids: Iterable[str], *, by: str | None = None) -> None:
        """Take back the latest answer to each item. Its file moves back, and the next version unlearns it.

        Parameters
        ----------
        ids : list of str
        by : str, optional
            Who undoes them, for the ledger.

        Examples
        --------
        >>> workspace.undo(["T-1041"])
        """
        self._site.pipeline.undo(names(ids), by)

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
        with (pipeline := self._site.pipeline).changing():
            numbers = cuts.cut(pipeline, pipeline.records.find([id])[0], list(first_pages))
        return pipeline.records.numbered(numbers)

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
        self._site.ledger.set_note("paused", False)
        self._site.pipeline.catch_up()
        return self._site.learn()

    def update(
        self,
        *,
        rename: Mapping[Label, Label] | None = None,
        retire: Iterable[Label] = (),
        field: str | None = None,
        forget: Iterable[Any] = (),
        forget_group: Iterable[Any] = (),
    ) -> None:
        """Edit the classes, or forget items, in the ledger and in every kept version.

        Parameters
        ----------
        rename, retire, field, forget, forget_group
            As for `Detector.update`. Files follow a renamed class, and are never deleted. An id is an
            item's if one has it, and "row:17" is always a training row's.

        Examples
        --------
        >>> workspace.update(rename={"bills": "invoices"}, forget=["T-1041"])
        """
        self._site.pipeline.catch_up()
        self._site.edit(
            edits.EditRequest(
                rename or {}, names(retire), names(forget), names(forget_group), field
            )
        )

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
        with self._site.versions.lock, self._site.ledger.writing():
            self._site.versions.put_to_work(version)
            self._site.ledger.set_note("paused", True)

    def configure(self, *, dry_run: bool = False, **settings: Any) -> dict[str, Any]:
        """Change settings in workspace.toml, such as the cap and the rules.

        Parameters
        ----------
        dry_run : bool, default False
            Whether only to tell what that would have done.
        **settings
            Any keys of that file.

        Returns
        -------
        dict
            For the latest `items`: the share `filed` in each field, "now" and "then", and what each of
            the `rules` fits.

        Examples
        --------
        >>> workspace.configure(max_error=0.02, dry_run=True)["filed"]
        {'label': {'now': 0.81, 'then': 0.64}}
        """
        found = preview(self._site, self._site.settings.with_changes(settings))
        if not dry_run:
            self._site.settings.change(settings)
        return found

    def make_key(self, name: str, role: str = "clerk") -> str:
        """Give a person or a program a key of their own for the page and the API.

        Parameters
        ----------
        name : str
            Their answers are recorded under it. An earlier key of that name stops working.
        role : {"clerk", "manager", "program", "proxy"}, default "clerk"

        Returns
        -------
        str
            The key. Only its hash is kept, so it cannot be shown again.

        Examples
        --------
        >>> key = workspace.make_key("helpdesk", "program")
        """
        return self._site.ledger.keys.make(name, role)

    def revoke_key(self, name: str) -> None:
        """Make a key stop working, at once.

        Parameters
        ----------
        name : str

        Examples
        --------
        >>> workspace.revoke_key("helpdesk")
        """
        self._site.ledger.keys.revoke(name)

    def key_holders(self) -> list[dict[str, str]]:
        """Say who has a key.

        Returns
        -------
        list of dict
            The `name`, the `role` and the `time` when it was made.

        Examples
        --------
        >>> [holder["name"] for holder in workspace.key_holders()]
        ['helpdesk', 'kim']
        """
        return list(map(asdict, self._site.ledger.keys.holders()))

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
        found = status(self._site)
        if report is not None:
            require("reports", "matplotlib", "jinja2", what="A report")
            from noneof.workspace.report import write_status

            check_output(Path(report), self._own_files())
            write_status(self._site.folder.name, found, Path(report))
        return found

    def run(
        self,
        *,
        once: bool = False,
        host: str = "127.0.0.1",
        port: int = 8000,
        no_auth: bool = False,
    ) -> None:
        """Watch the inbox, serve the API and the page, and learn, until the process is stopped.

        Parameters
        ----------
        once : bool, default False
            Whether to do one round and serve nothing, as for a scheduler.
        host, port : str and int
            Where to listen. The address that is printed holds the workspace's key.
        no_auth : bool, default False
            Whether to let anyone in who can reach that address.

        Examples
        --------
        >>> workspace.run(once=True)
        """
        if once:
            loop.one_round(self._site)
            return
        from noneof.web.process import run

        run(self, self._site, host, port, no_auth)

    @property
    def detector(self) -> Detector:
        """The version at work. Its verdicts have `review` on whatever the workspace would not file now."""
        return self._site.policy.detector()

    def __repr__(self) -> str:
        return f"Workspace({str(self._site.folder)!r})"

    def _own_files(self) -> list[Path]:
        return [self._site.folder / LEDGER, self._site.settings.path]


def _count(count: int, name: str = "count") -> int:
    if not isinstance(count, Integral) or count < 0:
        raise NoneofError(f"`{name}` is {count!r}. Give a whole number, such as 20.")
    return min(int(count), 2**62)
