"""An archive or an issue tracker as a connector. It puts labels, and a person's labels are answers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from noneof.connectors.contract import Arrival, Connector, Link, Recorder, Renaming, Report, Store
from noneof.connectors.http import RefusedError
from noneof.connectors.trackers.catalogue import Catalogue, Fields, TrackerSettings
from noneof.connectors.trackers.edits import Accounts, Comparison
from noneof.connectors.trackers.history import as_example
from noneof.connectors.trackers.known import Known
from noneof.connectors.trackers.plan import needs_review, planned
from noneof.connectors.trackers.system import System, Thing
from noneof.inputs.fields import as_value, members_of
from noneof.support.batches import batched
from noneof.verdict import Change, Item

#: So many of the things that were unsorted before noneof came are taken, the newest.
BACKLOG = 500
# An index may lag, so each look goes back a little. Once an hour it goes back a day, and finds what is gone.
_OVERLAP_SECONDS = 120
_SWEEP_SECONDS = 3600
_SWEEP_OVERLAP_SECONDS = 86_400
_BATCH = 50
# A change that the history has not shown after so many looks is taken for a program's.
_PATIENCE = 3
_DUE = "due"


class Tracker(Connector):
    """Each link is a thing, with `Known` as its data, and without an item until that is taken.

    It is `wanted` while something remains to be done. If the system has refused that, it says why.
    """

    rest_seconds = 60.0
    fault_seconds = 30.0
    has_files = False

    def __init__(
        self,
        system: System,
        store: Store,
        settings: TrackerSettings,
        fields: Callable[[], Fields],
        lock: Path,
    ) -> None:
        super().__init__(str(system.address), store)
        self._system, self._settings, self._fields = system, settings, fields
        self._lock, self._swept = FileLock(lock), -math.inf
        self._accounts = Accounts(None, settings.programs)
        self._catalogue = Catalogue([], settings, fields(), {})
        self._record: Recorder = lambda report: []

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            yield

    def start_after(self, key: int) -> None:
        """Whatever has a higher number is new, even if it comes with labels."""
        self.store.set_note("newest", key)

    def report(self, record: Recorder) -> None:
        system, since, self._record = self._system, self.store.note("since"), record
        if is_sweep := time.monotonic() > self._swept + _SWEEP_SECONDS:
            self._accounts = replace(self._accounts, own=system.account())
        self._read_labels()
        now, overlap = system.client.now, _SWEEP_OVERLAP_SECONDS if is_sweep else _OVERLAP_SECONDS
        changed = {each.key: each for each in system.changed(since and since - overlap)}
        links = {link.key: link for link in self.store.find("key", *changed)} if changed else {}
        new = self._new([each for key, each in changed.items() if key not in links], since is None)
        doubtful = [
            e for e in links.values() if not (e.present and _known(e).matches(changed[e.key]))
        ]
        doubtful += self._perhaps_gone() if is_sweep else []
        with self.store.writing():
            self.store.put(Link(each.key, wanted=_DUE) for each in new)
            self.store.put(
                _with(link, replace(_known(link), is_unchecked=True)) for link in doubtful
            )
            self.store.set_note("since", now)
        self._swept = time.monotonic() if is_sweep else self._swept
        for link in self._due():
            with self._sparing(link):
                if _known(link).is_unchecked:
                    self._look_at(link)

    def arrivals(self, watching: bool) -> Iterator[list[Arrival]]:
        waiting = sorted((e.key for e in self.store.find("wanted") if not e.item), key=int)
        for keys in batched(waiting, _BATCH):
            things = {key: self._system.thing(key) for key in keys}
            self.store.drop(key for key, thing in things.items() if not thing)
            yield [
                Arrival(as_example(e), e.key, "", self.title, e.key) for e in things.values() if e
            ]

    def release(self, arrival: Arrival, items: Sequence[Item]) -> None:
        self.store.put([_with(Link(arrival.name, items[0].id), Known().wanting(items[0]))])

    def apply(self, changes: Sequence[Change]) -> None:
        links = (
            {e.item: e for e in self.store.find("item", *{c.id for c in changes})}
            if changes
            else {}
        )
        for change in (each for each in changes if each.id in links):
            links[change.id] = _with(links[change.id], _known(links[change.id]).wanting(change))
        self.store.put(link for link in links.values() if link.present)
        for link in self._due():
            with self._sparing(link):
                if not _known(link).is_unchecked:
                    self._write(link)

    def renamed(self) -> list[Renaming]:
        present = self._fields().present_name
        return [
            e for e in self._catalogue.renamings.values() if present(str(e.field), e.old) == e.old
        ]

    def warnings(self) -> list[str]:
        if not (refused := [link for link in self._due() if link.wanted != _DUE]):
            return []
        return [
            f"{len(refused):,} of the {self._system.things} cannot be labelled, such as number "
            f"{refused[0].key}. {refused[0].wanted} Check the rights of noneof's account."
        ]

    def _due(self) -> list[Link]:
        return [link for link in self.store.find("wanted") if link.item]

    def _new(self, things: list[Thing], is_first: bool) -> list[Thing]:
        """Those that came after the history was read, and at the first visit those that nobody has sorted."""
        if (newest := self.store.note("newest")) is None:
            self.store.set_note(
                "newest", newest := max((int(each.key) for each in things), default=0)
            )
        older = [
            e
            for e in things
            if is_first and int(e.key) <= newest and self._catalogue.is_unsorted(e)
        ]
        return [each for each in things if int(each.key) > newest and not each.is_closed] + older[
            :BACKLOG
        ]

    def _perhaps_gone(self) -> list[Link]:
        links = [
            link for link in self.store.find("item") if link.present and not _known(link).is_closed
        ]
        present = self._system.present([link.key for link in links]) if links else set()
        return [link for link in links if link.key not in present]

    def _read_labels(self) -> None:
        noted = self.store.note("labels") or {}
        # The mark is followed through a renaming, until the settings name another.
        title = self._settings.review_label
        review = (self.store.note("review") or {}).get(title)
        self._catalogue = Catalogue(
            self._system.labels(), self._settings, self._fields(), noted, review
        )
        self.store.set_note("review", {title: self._catalogue.review and self._catalogue.review.id})
        self.store.set_note("labels", self._catalogue.to_note())

    def _look_at(self, link: Link) -> Link:
        """Records what others have done to a thing, and gives its link as it then is."""
        known, item = _known(link), str(link.item)
        if not (thing := self._system.thing(link.key)):
            link, reports = (
                replace(link, wanted=None, present=False),
                [Report([item], None, is_gone=True)],
            )
        else:
            if not thing.labels <= self._catalogue.all.keys():
                self._read_labels()
            has_history = (
                not known.matches(thing) or known.writing or (known.is_unchecked and known.labels)
            )
            edits = self._system.edits(thing, self._catalogue.all) if has_history else []
            if any(
                e.label and e.label not in self._catalogue.all and e.number > known.edit
                for e in edits
            ):
                self._read_labels()
            comparison = Comparison(known, thing, edits, self._catalogue, self._accounts)
            link, reports = _with(link, comparison.known), list(comparison.reports(item))
            if comparison.is_ahead and known.waits < _PATIENCE:
                link, reports = (
                    _with(link, replace(known, is_unchecked=True, waits=known.waits + 1)),
                    [],
                )
        with self.store.writing():
            self.store.put([link])
            for report in reports:
                self._record(report)
        return link

    def _write(self, link: Link) -> None:
        """Neither system can write on a condition, so it looks just before, and reads the history after."""
        if self._planned(_known(link)) != _known(link).labels:
            link = self._look_at(link)
        if not link.present or (known := _known(link)).is_unchecked:
            return
        labels, by_id = self._planned(known), self._catalogue.all
        put, taken = labels - known.labels, known.labels - labels
        if put or taken:
            self.store.put([_with(link, replace(known, writing=put | taken, is_unchecked=True))])
            self._system.write(link.key, [by_id[id] for id in put], [by_id[id] for id in taken])
            known = replace(
                known, labels=labels, ours=(known.ours | put) - taken, is_unchecked=True
            )
            self.store.put([link := _with(link, replace(known, answered=frozenset()))])
            if (
                known := _known(link := self._look_at(link))
            ).is_unchecked or known.labels != labels:
                return
        self.store.put([replace(_with(link, replace(known, answered=frozenset())), wanted=None)])

    def _planned(self, known: Known) -> frozenset[str]:
        """Makes the labels that it needs: the mark for review, and one for each class that is new."""
        for field, value in known.wanted.items():
            for name in members_of(as_value(value)):
                is_deleted = Renaming(name, None, field) in self._catalogue.renamings.values()
                is_class = self._fields().present_name(field, name) == name
                if is_class and not (is_deleted or self._catalogue.label_for(field, name)):
                    self._system.create(field, str(name))
                    self._read_labels()
        if (is_marked := needs_review(known, self._catalogue)) and not self._catalogue.review:
            self._system.create(self._system.tags, self._settings.review_label)
            self._read_labels()
        review, ids = self._catalogue.review, planned(known, self._catalogue)
        unknown = known.labels - self._catalogue.all.keys()
        return frozenset({*ids, *unknown, *([review.id] if review and is_marked else [])})

    @contextmanager
    def _sparing(self, link: Link) -> Iterator[None]:
        """A refusal holds up no other thing."""
        try:
            yield
        except RefusedError as error:
            self.store.put(
                replace(each, wanted=str(error)) for each in self.store.find("key", link.key)
            )


def _known(link: Link) -> Known:
    return Known.of(link.data)


def _with(link: Link, known: Known) -> Link:
    return replace(link, wanted=link.wanted or _DUE, present=True, data=known.to_data())
