"""When each connector is visited: after its rest, later after faults, and never while it asks for a pause."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from noneof.connectors.contract import Connector
from noneof.errors import AwayError

_LONGEST_REST_SECONDS = 600


class Schedule:
    def __init__(self) -> None:
        #: By each connector's title: when it is due, and how many visits in a row have failed.
        self._due: dict[str, tuple[float, int]] = {}

    @contextmanager
    def visiting(self, connector: Connector, watching: bool, is_behind: bool) -> Iterator[bool]:
        """Surrounds a visit, and says whether that is due. One that `is_behind` has changes to take."""
        due, failures = self._due.get(connector.title, (0, 0))
        if watching and time.monotonic() < due and (failures or not is_behind):
            if failures and (fault := connector.store.note("fault")):
                raise AwayError(fault)
            yield False
            return
        rest = min(connector.fault_seconds * 2 ** min(failures, 20), _LONGEST_REST_SECONDS)
        self._due[connector.title] = time.monotonic() + rest, failures + 1
        yield not (watching and not (failures or is_behind) and connector.is_quiet())
        self._due[connector.title] = time.monotonic() + connector.rest_seconds, 0

    def note_pause(self, connector: Connector, error: AwayError) -> None:
        """It is kept in the ledger, so that it holds for the next process too."""
        if error.wait_seconds:
            connector.store.set_note("pause", [time.time(), error.wait_seconds])

    def check_pause(self, connector: Connector) -> None:
        began, seconds = connector.store.note("pause") or (0, 0)
        if 0 <= time.time() - began < seconds:
            raise AwayError(connector.store.note("fault"))
