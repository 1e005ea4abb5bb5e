"""What `init` does with an archive or a tracker. It reads the history, and says what `run` will write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from noneof.connectors.trackers.catalogue import TrackerSettings
from noneof.connectors.trackers.history import History, exclusive_sets, read_history
from noneof.connectors.trackers.issues import Issues
from noneof.connectors.trackers.system import System
from noneof.connectors.trackers.tracker import BACKLOG, Tracker
from noneof.detector.backend import Backend
from noneof.errors import NoneofError, listed, log
from noneof.inputs.fields import Field
from noneof.workspace.connecting import system_at
from noneof.workspace.settings import FILE
from noneof.workspace.site import Site


@dataclass(frozen=True)
class FirstContact:
    system: System
    settings: TrackerSettings
    #: None if the workspace starts from other data.
    history: History | None

    @classmethod
    def make(cls, place: str, label_sets: Sequence[str], reads_history: bool) -> Self:
        system = system_at(place, TrackerSettings(label_sets=tuple(label_sets)))
        if wrong := [e for e in label_sets if not (isinstance(system, Issues) and e.endswith("*"))]:
            raise NoneofError(
                f"{listed(wrong)} is no set of issues' labels. Write one as 'area/*'."
            )
        system.account()
        settings = TrackerSettings(label_sets=(*label_sets, *exclusive_sets(system)))
        system = system_at(place, settings)
        titles = [each.title.casefold() for each in system.labels()]
        if empty := [
            e for e in label_sets if not any(t.startswith(e[:-1].casefold()) for t in titles)
        ]:
            raise NoneofError(
                f"No label of {system.address} fits {listed(empty)}. Check the spelling."
            )
        return cls(system, settings, read_history(system, settings) if reads_history else None)

    def check(self, backend: Backend) -> None:
        """Refuses a detector whose fields are not the system's."""
        own = {
            Field(each.field, not each.is_exclusive)
            for each in self.system.labels()
            if not each.is_reserved
        }
        if backend.kind != "text" or not own.issuperset(backend.fields):
            raise NoneofError(
                f"{self.system.address} needs a detector of texts whose fields are among "
                f"{listed(sorted(name for name, _ in own))}. Name the columns so, or give --inbox alone."
            )

    def conclude(self, site: Site) -> None:
        (tracker,), things = site.pipeline.others, self.system.things
        waiting = ""
        if self.history and isinstance(tracker, Tracker):
            tracker.start_after(self.history.newest)
            if count := min(self.history.unsorted, BACKLOG):
                waiting = f", and on the {count:,} latest that nobody has sorted"
        log.warning(
            f"Nothing was written to {self.system.address}. `run` will set "
            f"{', '.join(site.ledger.classes.now().fields.values())} on new {things}{waiting}, where it is "
            f"sure. It marks the others as {self.settings.review_label!r}, and makes that label if it is "
            f"missing. [tracker] in {FILE} can name another."
        )
