"""Which items each browser tab has before it. The claims outlast a restart."""

import time
from collections.abc import Collection

from noneof.workspace.ledger.database import AMONG, Database

# An open page asks far more often, but a browser lets one in the background do so only once a minute.
_CLAIM_SECONDS = 150
_RENEWED_AFTER_SECONDS = 20


class Claims:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_others(self, tab: str) -> set[str]:
        query = "SELECT id FROM claims WHERE tab != ? AND until BETWEEN ? AND ?"
        return set(self._database.column(query, tab, now := time.time(), now + 2 * _CLAIM_SECONDS))

    def renew(self, tab: str, ids: Collection[str]) -> None:
        """From now on the tab has these and no others. Its caller has seen to it that no other tab does."""
        until = time.time() + _CLAIM_SECONDS
        held = dict(
            map(tuple, self._database.run("SELECT id, until FROM claims WHERE tab = ?", tab))
        )
        if (
            held.keys() != set(ids)
            or min(held.values(), default=until) < until - _RENEWED_AFTER_SECONDS
        ):
            query = f"DELETE FROM claims WHERE tab = ? OR until < ? OR id {AMONG}"
            self._database.run(query, tab, time.time(), list(ids))
            self._database.put("claims", [{"id": id, "tab": tab, "until": until} for id in ids])

    def extend_all(self) -> None:
        """While the service was away, no page could renew its claims."""
        self._database.run("UPDATE claims SET until = ?", time.time() + _CLAIM_SECONDS)
