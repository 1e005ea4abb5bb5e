"""Sums over the items by week and class, which spare `status` and the cap from reading them all."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from noneof.workspace.ledger.classes import FIRST_FIELD
from noneof.workspace.ledger.database import Database
from noneof.workspace.ledger.standing import FILED, Standing

ALL_WEEKS = ""
# The class of the items that have none, such as unreadable ones.
NO_CLASS = 0


@dataclass(frozen=True)
class Tally:
    """Counts of items. A filed item's weight is one over its chance of an audit."""

    items: int = 0
    unreadable: int = 0
    pending: int = 0
    answered: int = 0
    filed: int = 0
    #: The sum of the caps under which the items were filed.
    allowed_errors: float = 0
    filed_weight: float = 0
    open_audits: int = 0
    #: Those that are answered.
    audits: int = 0
    audit_weight: float = 0
    #: The audits that failed, their weights, and the squares of those.
    errors: int = 0
    error_weight: float = 0
    error_squares: float = 0
    #: Errors that someone pointed out unasked.
    corrected: int = 0

    @classmethod
    def total(cls, tallies: Iterable[Self]) -> Self:
        columns = zip(*(vars(tally).values() for tally in tallies), strict=True)
        return cls(*map(sum, columns))


class Tallies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_class(self, field: int = FIRST_FIELD, week: str = ALL_WEEKS) -> dict[int, Tally]:
        query = "SELECT class, sums FROM tallies WHERE field = ? AND week = ? AND sums != '{}'"
        return {n: Tally(**json.loads(sums)) for n, sums in self._database.run(query, field, week)}

    def sum(self, name: str, field: int = FIRST_FIELD) -> int:
        query = "SELECT total(json_extract(sums, ?)) FROM tallies WHERE field = ? AND week = ''"
        return int(self._database.value(query, f"$.{name}", field))

    def latest_weeks(self, count: int) -> list[str]:
        weeks, query = ["9999"], "SELECT max(week) FROM tallies WHERE field = 1 AND week < ?"
        while len(weeks) <= count and (earlier := self._database.value(query, weeks[-1])):
            weeks.append(earlier)
        return sorted(weeks[1:])

    def exchange(self, old: Iterable[Standing], new: Iterable[Standing]) -> None:
        """Takes the first out of the sums, and adds the second."""
        changes = defaultdict[tuple[int, str, int], Counter[str]](Counter)
        for sign, standings in ((-1, old), (1, new)):
            for each in standings:
                for number, sums in _sums(each):
                    signed = {name: sign * value for name, value in sums.items() if value}
                    changes[each.field, each.week, number].update(signed)
                    changes[each.field, ALL_WEEKS, number].update(signed)
        query = "SELECT sums FROM tallies WHERE field = ? AND week = ? AND class = ?"
        for key, total in changes.items():
            total.update(json.loads(self._database.value(query, *key) or "{}"))
            kept = {name: value for name, value in total.items() if abs(value) > 1e-9}
            self._database.run("REPLACE INTO tallies VALUES (?, ?, ?, ?)", *key, kept)


def _sums(own: Standing) -> Iterator[tuple[int, dict[str, float]]]:
    """What came counts under its answer if it has one. What was filed counts where it was filed."""
    if own.outcome == "replaced":
        return
    came = {"items": 1, "unreadable": own.outcome == "unreadable", "answered": bool(own.answer)}
    yield own.answer or own.closest or NO_CLASS, came | {"pending": own.pending}
    if own.outcome not in FILED or not own.audit_chance:
        return
    weight, is_audit = 1 / own.audit_chance, own.outcome == "audit"
    checked, failed = is_audit and own.wrong is not None, is_audit and bool(own.wrong)
    yield (
        own.closest or NO_CLASS,
        {
            "filed": 1,
            "allowed_errors": own.max_error or 0,
            "filed_weight": weight,
            "open_audits": is_audit and own.pending,
            "audits": checked,
            "audit_weight": checked * weight,
            "errors": failed,
            "error_weight": failed * weight,
            "error_squares": failed * weight**2,
            "corrected": bool(own.wrong) and not is_audit,
        },
    )
