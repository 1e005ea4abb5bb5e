"""`sort`: the pipeline with a fixed detector, and a ledger that lies in the sorted folder itself."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from noneof.batch.request import Request
from noneof.connectors.folder.claim import CLAIM, check_mounted
from noneof.connectors.folder.inbox import Inbox, stamp_of
from noneof.connectors.folder.log import FIELDS
from noneof.connectors.places import ORIGINALS, UNREADABLE, Naming
from noneof.detector.backend import MANIFEST, Backend
from noneof.detector.detector import Detector
from noneof.errors import AwayError, LedgerError, NoneofError, log
from noneof.inputs.folders import LEDGER, RECORDS, REVIEW, is_workspace
from noneof.support import polling
from noneof.support.output import numbered_names
from noneof.verdict import Row, as_row
from noneof.workspace import edits
from noneof.workspace.connecting import check_into, filed_folder, inbox_at
from noneof.workspace.intake import name_of, parts_of
from noneof.workspace.ledger import journal
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.pipeline import Pipeline
from noneof.workspace.policy.fixed import FixedPolicy
from noneof.workspace.policy.policy import Version


@dataclass(frozen=True)
class Sorting:
    """One call of `sort`."""

    inbox: str | os.PathLike[str]
    into: Path
    move: bool
    split: bool
    settle: float

    def run(self, detector: Detector, watch: bool, dry_run: bool) -> list[Row]:
        """The rows that were added to the log, or with `dry_run` those that would be."""
        backend, rows = Backend(detector), list[Row]()
        Request(split=self.split).check(backend.kind)
        check_into(self.into)
        if watch and dry_run:
            raise NoneofError("--dry-run files nothing, so there is nothing to watch. Drop one.")
        if (self.into / CLAIM).exists():
            raise NoneofError(
                f"{self.into} is a workspace's, which files there itself. Run that, or choose another --into."
            )
        # A ledger in memory finds every fault in the call before anything is made.
        trial = self._pipeline(
            backend, Ledger.copy_of(self.into / RECORDS / LEDGER if dry_run else None)
        )
        if isinstance(inbox := trial.others[0], Inbox):
            inbox.check()
        if dry_run and not isinstance(inbox, Inbox):
            raise NoneofError(
                "--dry-run needs a folder. Give `noneof predict` the mailbox instead."
            )
        if dry_run and isinstance(inbox, Inbox):
            return self._plan(trial, inbox)
        check_mounted(self.into)
        (self.into / RECORDS).mkdir(parents=True, exist_ok=True)
        if watch:
            self._watch(backend)
        pipeline = self._pipeline(backend, self._ledger())
        pipeline.filed.on_filed = rows.append
        try:
            pipeline.visit()
        finally:
            pipeline.ledger.close()
        return rows

    def _ledger(self) -> Ledger:
        if not (self.into / RECORDS).is_dir():
            raise AwayError(f"{self.into} is gone. Bring it back, or start again.")
        return Ledger.at(self.into / RECORDS / LEDGER)

    def _pipeline(self, backend: Backend, ledger: Ledger) -> Pipeline:
        policy = FixedPolicy(ledger, Version(1, backend))
        ledger.set_note("nested", bool(ledger.note("nested") or backend.nested))

        def naming() -> Naming:
            classes = ledger.classes.now()
            offered = [own.name for own in map(classes.find, backend.detector.classes) if own]
            return Naming(offered, classes.names(), (), ledger.note("nested"), None)

        filed = filed_folder(self.into, ledger, naming, None)
        inbox = inbox_at(self.inbox, filed, ledger, backend.folders, self.settle, self.move)
        pipeline = Pipeline(ledger, policy, filed, [inbox], self.split)
        pipeline.on_renamed = lambda renaming: edits.rename(
            ledger, edits.new_names({renaming.old: renaming.new or ""}, ledger.classes.now(), None)
        )
        return pipeline

    def _plan(self, pipeline: Pipeline, inbox: Inbox) -> list[Row]:
        """Tells where each new file would go."""
        filed, backend = pipeline.filed, pipeline.policy.at_work().backend
        if (self.into / RECORDS).is_dir():
            journal.read(pipeline.ledger, filed, is_workspace=False)
            filed.report(pipeline.answers.follow)
        rows, taken, places, classes = (
            [],
            set[Path](),
            filed.places(),
            pipeline.ledger.classes.now(),
        )
        for arrival in (each for each in inbox.preview() if not filed.has_taken(each)):
            (parts,), wanted = parts_of([arrival.example], backend, self.split), []
            for part in parts:
                verdict = part.judged.verdict
                place = places.of_class(getattr(classes.find(verdict.label), "name", "known"))
                place = UNREADABLE if verdict.error else REVIEW if verdict.review else place
                wanted.append((Path(place, part.name), as_row(verdict)))
            if all(part.content is not None for part in parts):
                wanted.append((Path(ORIGINALS, name_of(arrival.example)), {}))
            for name, verdict_row in wanted * (not all(part.stays(arrival) for part in parts)):
                taken.add(
                    free := next(
                        n
                        for n in numbered_names(name)
                        if n not in taken and not (self.into / n).exists()
                    )
                )
                own = {"source": arrival.source, "filed_as": free.as_posix()}
                rows.append({field: verdict_row.get(field) for field in FIELDS} | own)
        return rows

    def _watch(self, backend: Backend) -> None:
        """Sorts until the process ends.

        It takes up any new detector that is saved where this one came from.
        """
        origin, edition, pipeline = backend.origin, _edition(backend.origin), None

        def step() -> bool:
            nonlocal backend, edition, pipeline
            if origin and (latest := _edition(origin)) and latest != edition:
                edition = latest
                try:
                    Request(split=self.split).check((fresh := backend.reloaded(origin)).kind)
                    backend, pipeline = fresh, None
                    log.info(f"The new detector in {origin} is at work.")
                except NoneofError as error:
                    log.error(f"The new detector was not taken, so the old one stays. {error}")
            pipeline = pipeline or self._pipeline(backend, self._ledger())
            try:
                pipeline.filed.on_filed, before = log_filing, pipeline.ledger.items.last()
                pipeline.visit(watching=True)
            except NoneofError as error:
                # A ledger that was open on a share is of no use once that is back.
                if isinstance(error, LedgerError) or not (self.into / RECORDS).is_dir():
                    pipeline = None
                raise
            return pipeline.ledger.items.last() > before or pipeline.others[0].awaits

        with _outliving_hangups():
            polling.repeat(step, threading.Event())


def log_filing(row: Row) -> None:
    log.info(f"{row['source']} -> {row['filed_as']}")


def _edition(folder: Path | None) -> object:
    """Changes whenever another detector is saved there. In a workspace its limits may have moved too."""
    if folder and is_workspace(folder):
        ledger = Ledger.at(folder / LEDGER)
        return (
            ledger.versions.at_work()["folder"],
            ledger.decisions.last(),
            stamp_of(folder / "workspace.toml"),
        )
    return folder and stamp_of(folder / MANIFEST)


@contextmanager
def _outliving_hangups() -> Iterator[None]:
    """SIGHUP asks a service to read its files again, which this one does by itself."""
    if not hasattr(signal, "SIGHUP") or threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGHUP, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, usual)
