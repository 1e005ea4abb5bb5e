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


@dataclass
class Tally:
    """Counts of items. A filed item's weight is one over its chance of an audit."""

    items: int = 0
    unreadable: int = 0
    pending: int = 0
    #: Those of the pending ones that a person will be shown. The others are their copies.
    questions: int = 0
    answered: int = 0
    second_looks: int = 0
    #: Those that were filed or settled without anyone being asked.
    untouched: int = 0
    #: The copies that were filed. The cap counts each text once, so all the rest leaves them out.
    copies: int = 0
    filed: int = 0
    #: The sum of the caps under which the items were filed.
    allowed_errors: float = 0
    filed_weight: float = 0
    #: The audits that wait, their weights, and the squares of those.
    open_audits: int = 0
    open_weight: float = 0
    open_squares: float = 0
    #: The items that were not audited because a system is to report their outcome, and has not yet.
    awaited: int = 0
    #: The audits that are answered, and the outcomes that were awaited and have come.
    audits: int = 0
    audit_weight: float = 0
    #: Those of them that failed.
    errors: int = 0
    error_weight: float = 0
    error_squares: float = 0
    #: Those of the errors that wait for a second look.
    disputed: int = 0
    disputed_weight: float = 0
    disputed_squares: float = 0
    #: Other filed items that someone said unasked to be wrong, or right.
    corrected: int = 0
    confirmed: int = 0

    @classmethod
    def total(cls, tallies: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*(vars(tally).values() for tally in tallies), strict=True)))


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
    came: dict[str, float] = {
        "items": 1,
        "unreadable": own.outcome == "unreadable",
        "pending": own.pending,
        "questions": own.asks,
        "answered": bool(own.answer) and not own.by_copy,
        "second_looks": max(own.looks - 1, 0),
        "untouched": own.by_copy or (own.outcome == "filed" and not own.reopened),
        "copies": own.outcome in FILED and bool(own.copy_of),
    }
    yield own.answer or own.closest or NO_CLASS, came
    if own.outcome not in FILED or not own.audit_chance:
        return
    weight, is_open = (
        1 / own.audit_chance,
        own.outcome == "audit" and own.pending and not own.answer,
    )
    is_drawn = own.outcome == "audit" or own.audit_chance == 1
    checked = is_drawn and own.wrong is not None
    sums: dict[str, float] = {
        "filed": 1,
        "allowed_errors": own.max_error or 0,
        "filed_weight": weight,
        "awaited": is_drawn and own.outcome == "filed" and not own.answer,
        "audits": checked,
        "audit_weight": checked * weight,
        "corrected": not is_drawn and bool(own.wrong),
        "confirmed": not is_drawn and own.wrong is not None and not own.wrong,
    }
    for count, name, applies in (
        ("open_audits", "open", is_open),
        ("errors", "error", checked and own.wrong),
        ("disputed", "disputed", checked and own.disputed),
    ):
        if applies:
            sums |= {count: 1, f"{name}_weight": weight, f"{name}_squares": weight**2}
    yield own.closest or NO_CLASS, sums
