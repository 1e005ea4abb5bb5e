"""A workspace's policy: its latest version judges, and its live cap decides."""

from collections.abc import Callable, Mapping

from noneof.detector.detector import Detector
from noneof.verdict import Verdict
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision
from noneof.workspace.policy.cap import Cap
from noneof.workspace.policy.controller import NOTHING
from noneof.workspace.policy.copies import Copies
from noneof.workspace.policy.policy import Version
from noneof.workspace.settings import SettingsFile

# While no answer comes, the limits are worked out again after so many items.
_STALE_ITEMS = 100
_FIRST_AUDITS = 10


class LivePolicy:
    """The `Policy` of a workspace."""

    is_fixed = False

    def __init__(
        self, ledger: Ledger, settings: SettingsFile, at_work: Callable[[], Version]
    ) -> None:
        self._ledger, self._settings, self._at_work = ledger, settings, at_work
        self._cap: tuple[object, Cap] | None = None

    def at_work(self) -> Version:
        return self._at_work()

    def cap(self) -> Cap:
        """The cap as the ledger now has it."""
        ledger, settings = self._ledger, self._settings.current()
        answers = ledger.decisions.last_said(), ledger.versions.at_work()["learned"]
        state = answers, ledger.items.last() // _STALE_ITEMS, ledger.note("classes"), settings
        if not (known := self._cap) or known[0] != state:
            self._cap = known = state, Cap(ledger, settings)
        return known[1]

    def files_nothing(self) -> bool:
        return bool(self.cap().lacking())

    def decide(
        self, verdicts: Mapping[int, Verdict], version: int, is_backlog: bool
    ) -> list[Decision]:
        copies = Copies(self._ledger, verdicts)
        return copies.with_one_question(
            self.cap().decide(verdicts, version, self._room(is_backlog), copies.first)
        )

    def detector(self) -> Detector:
        """The version at work, with `review` on whatever would not be filed now."""
        backend, cap, has_room = self.at_work().backend, self.cap(), self._room(False) > 0
        found = {name: cap.classes.find(name) for name in backend.detector.classes}
        limits = {k: cap.limit(v.number) if v and has_room else NOTHING for k, v in found.items()}
        return backend.with_limits(limits)

    def _room(self, is_backlog: bool) -> int:
        """How many more audits may be opened. A backlog could all go at once, so it waits for its audits."""
        tallies, most = self._ledger.tallies, self._settings.current().max_open_audits
        if is_backlog:
            most = min(most, max(tallies.sum("audits"), _FIRST_AUDITS))
        return most - tallies.sum("open_audits")
