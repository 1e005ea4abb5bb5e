"""`run`: one thread watches the folders, one learns, and the service answers meanwhile."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from noneof.batch.sorting.watch import repeat
from noneof.errors import NoneofError, log
from noneof.workspace.desk import WorkspaceDesk
from noneof.workspace.edits import erase_old_texts
from noneof.workspace.learning import untried_answers
from noneof.workspace.start import has_outgrown_its_pile

if TYPE_CHECKING:
    from noneof.workspace.workspace import Workspace

# It learns once so many answers have come, or once people have paused for so long.
ENOUGH_ANSWERS = 50
QUIET_SECONDS = 60.0
# After a start without labels, a tenth more answers are enough, but no fewer than these.
FEW_ANSWERS = 5
RETRY_SECONDS = 300.0
# These import themselves in circles, which fails if two threads are the first to use them at once.
_NEEDED_BY_ALL_THREADS = "scipy.cluster.hierarchy", "scipy.optimize", "sklearn.linear_model"


def one_round(workspace: "Workspace") -> None:
    """Learning comes first, so that the new version judges the inbox. That is filed even if it fails."""
    if sorter := workspace._parts()[1]:
        with suppress(NoneofError):  # Sorting will run into the same fault.
            sorter.inbox.catch_up()
    workspace._follow_moves()
    try:
        workspace._learn()
    finally:
        if sorter:
            for row in sorter.once():
                log.info(f"{row['source']} -> {row['filed_as']}")
            workspace._follow_moves()  # This finds a file that a killed run had all but filed.
            workspace._ledger.set_note("inbox_fault", None)


def serve(workspace: "Workspace", host: str, port: int) -> None:
    from noneof.web.app import create_app
    from noneof.web.process import Server, access_to, announce, listen

    access, desk = access_to(host), WorkspaceDesk(workspace)
    app = create_app(workspace.detector, access, desk, desk)
    with listen(host, port) as listener, Loop(workspace, app.state.take):
        announce(host, listener)
        Server(app, lambda: workspace.detector).run([listener])


class Loop:
    def __init__(self, workspace: "Workspace", take: Callable[..., None]) -> None:
        self._workspace, self._ledger, self._take = workspace, workspace._ledger, take
        for module in _NEEDED_BY_ALL_THREADS:
            import_module(module)
        self._stopping = threading.Event()
        self._serving = workspace.detector
        self._has_learned = False
        if workspace._parts()[1]:
            workspace._intake.prepare()
        self._note_fault(None)
        watching = self._watch, self._stopping, 0, self._note_fault
        learning = self._learn, self._stopping, RETRY_SECONDS
        self._threads = [
            threading.Thread(target=repeat, args=each, daemon=True) for each in (watching, learning)
        ]

    def __enter__(self) -> None:
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(1)
            if thread.is_alive():
                log.info("Finishing a step. To stop at once, press Ctrl+C again; nothing is lost.")
                thread.join()

    def _watch(self) -> bool:
        workspace, before = self._workspace, self._progress()
        if (detector := workspace.detector) is not self._serving:
            self._take(detector)
            self._serving = detector
        workspace._follow_moves()
        if sorter := workspace._parts()[1]:
            for row in sorter.settled():
                log.info(f"{row['source']} -> {row['filed_as']}")
                if self._stopping.is_set():
                    break
        return self._progress() != before or bool(sorter and sorter.awaits)

    def _note_fault(self, fault: str | None) -> None:
        with suppress(NoneofError):  # The fault may be the ledger's own.
            self._ledger.set_note("inbox_fault", fault)

    def _learn(self) -> bool:
        """The first round also finishes whatever a killed run had left."""
        ledger, workspace = self._ledger, self._workspace
        if self._has_learned and not self._is_due():
            erase_old_texts(ledger, workspace._settings.current().keep_days)
            return False
        before = workspace._versions.record()["number"]
        if (version := workspace._learn()) != before:
            log.info(f"Version {version} is at work.")
        self._has_learned = True
        return True

    def _is_due(self) -> bool:
        ledger = self._ledger
        if ledger.note("paused"):
            return False
        if not (count := untried_answers(ledger)):
            return has_outgrown_its_pile(ledger)
        latest = ledger.value("SELECT time FROM answers ORDER BY number DESC LIMIT 1")
        enough = min(ENOUGH_ANSWERS, max(ledger.last("answers") // 10, FEW_ANSWERS))
        return bool(
            count >= (enough if ledger.note("pile") else ENOUGH_ANSWERS)
            or time.time() - latest >= QUIET_SECONDS
        )

    def _progress(self) -> tuple[int, int]:
        return self._ledger.last("items"), self._ledger.last("answers")
