"""Sums over the items by week and class, which spare `status` and the cap from reading them all."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from noneof.workspace.ledger.classes import FIRST_FIELD, members
from noneof.workspace.ledger.database import Database
from noneof.workspace.ledger.standing import FILED, Standing

ALL_WEEKS = ""
# The class of the items that have none, such as unreadable ones.
NO_CLASS = 0
# Where there are several fields, this stands for all of an item's together.
WHOLE = 0
_OF_ALL = "untouched", "placed", "labelled", "copies"
Sums = dict[str, float]


@dataclass
class Tally:
    """Counts of items. A filed item's weight is one over its chance of an audit.

    In a field of tags, those from `filed` to `confirmed` count the tags that were put.
    """

    items: int = 0
    unreadable: int = 0
    pending: int = 0
    #: Those of the pending ones that a person will be shown. The others are their copies.
    questions: int = 0
    answered: int = 0
    second_looks: int = 0
    #: Those that were filed or settled without anyone being asked.
    untouched: int = 0
    #: All that were filed, and all that have a label by now.
    placed: int = 0
    labelled: int = 0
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
    #: The tags that answers name; those in the audits' answers; their weight, and that of the missed ones.
    named: int = 0
    true_tags: int = 0
    true_weight: float = 0
    missed_weight: float = 0

    @classmethod
    def total(cls, tallies: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*(vars(tally).values() for tally in tallies), strict=True)))


class Tallies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_class(self, field: int = FIRST_FIELD, week: str = ALL_WEEKS) -> dict[int, Tally]:
        return self._by_key(field, week, "integer")

    def by_rule(self, field: int) -> dict[str, Tally]:
        return self._by_key(field, ALL_WEEKS, "text")

    def of_items(self, week: str = ALL_WEEKS) -> Tally:
        """The counts of whole items. One waits if any field does, and is filed if all are."""
        return Tally.total(
            (self.by_class(WHOLE, week) or self.by_class(FIRST_FIELD, week)).values()
        )

    def sum(self, name: str, field: int = FIRST_FIELD) -> int:
        query = "SELECT total(json_extract(sums, ?)) FROM tallies WHERE field = ? AND week = ''"
        return int(
            self._database.value(f"{query} AND typeof(class) = 'integer'", f"$.{name}", field)
        )

    def latest_weeks(self, count: int) -> list[str]:
        weeks, query = ["9999"], "SELECT max(week) FROM tallies WHERE field = 1 AND week < ?"
        while len(weeks) <= count and (earlier := self._database.value(query, weeks[-1])):
            weeks.append(earlier)
        return sorted(weeks[1:])

    def exchange(
        self, old: Iterable[Sequence[Standing]], new: Iterable[Sequence[Standing]]
    ) -> None:
        """Takes the first items out of the sums, and adds the second. Each has a standing for each field."""
        changes = defaultdict[tuple[int, str, int | str], Counter[str]](Counter)
        for sign, items in ((-1, old), (1, new)):
            for own in filter(None, items):
                for field, key, sums in _sums(own):
                    signed = {name: sign * value for name, value in sums.items() if value}
                    changes[field, own[0].week, key].update(signed)
                    changes[field, ALL_WEEKS, key].update(signed)
        query = "SELECT sums FROM tallies WHERE field = ? AND week = ? AND class = ?"
        for place, total in changes.items():
            total.update(json.loads(self._database.value(query, *place) or "{}"))
            kept = {name: value for name, value in total.items() if abs(value) > 1e-9}
            self._database.run("REPLACE INTO tallies VALUES (?, ?, ?, ?)", *place, kept)

    def _by_key(self, field: int, week: str, kind: str) -> dict[Any, Tally]:
        query = "SELECT class, sums FROM tallies WHERE field = ? AND week = ? AND typeof(class) = ?"
        rows = self._database.run(f"{query} AND sums != '{{}}'", field, week, kind)
        return {key: Tally(**json.loads(sums)) for key, sums in rows}


def _sums(item: Sequence[Standing]) -> Iterator[tuple[int, int | str, Sums]]:
    """What came counts under its answer if it has one. What was filed counts where it was filed."""
    if item[0].outcome == "replaced":
        return
    came = list(map(_came, item))
    for own, counts in zip(item, came, strict=True):
        label = own.answer or own.closest
        found = [(label if isinstance(label, int) else NO_CLASS, counts), *_tags_named(own)]
        if own.outcome in FILED and own.audit_chance:
            found += [(number, _filed(own, number)) for number in members(own.closest)]
        for number, sums in found:
            yield own.field, number, sums
            yield from [(own.field, own.rule, sums)] if own.rule else ()
    if len(item) > 1:
        whole = {
            name: (min if name in _OF_ALL else max)(own[name] for own in came) for name in came[0]
        }
        yield WHOLE, NO_CLASS, whole


def _came(own: Standing) -> Sums:
    return {
        "items": 1,
        "unreadable": own.outcome == "unreadable",
        "pending": own.pending,
        "questions": own.asks,
        "answered": bool(own.answer) and not own.by_copy,
        "second_looks": max(own.looks - 1, 0),
        "untouched": own.by_copy or (own.outcome == "filed" and not own.reopened),
        "placed": own.outcome in FILED,
        "labelled": bool(own.label),
        "copies": own.outcome in FILED and bool(own.copy_of),
    }


def _tags_named(own: Standing) -> Iterator[tuple[int, Sums]]:
    is_checked = own.outcome in FILED and own.audit_chance and _is_drawn(own)
    weight = 1 / own.audit_chance if is_checked and own.audit_chance else 0
    for number in members(own.answer) if isinstance(own.answer, tuple) else ():
        missed = weight * (number not in members(own.closest))
        counts = {"named": not own.by_copy, "true_tags": bool(weight)}
        yield number, {**counts, "true_weight": weight, "missed_weight": missed}


def _filed(own: Standing, number: int) -> Sums:
    weight, is_drawn = 1 / (own.audit_chance or 1), _is_drawn(own)
    is_known, is_wrong = (
        own.wrong is not None,
        bool(own.wrong) and number not in members(own.answer),
    )
    checked = is_drawn and is_known
    sums: Sums = {
        "filed": 1,
        "allowed_errors": own.max_error or 0,
        "filed_weight": weight,
        "awaited": is_drawn and own.outcome == "filed" and not own.answer,
        "audits": checked,
        "audit_weight": checked * weight,
        "corrected": not is_drawn and is_wrong,
        "confirmed": not is_drawn and is_known and not is_wrong,
    }
    for count, name, applies in (
        ("open_audits", "open", own.outcome == "audit" and own.pending and not own.answer),
        ("errors", "error", checked and is_wrong),
        ("disputed", "disputed", checked and is_wrong and own.disputed),
    ):
        if applies:
            sums |= {count: 1, f"{name}_weight": weight, f"{name}_squares": weight**2}
    return sums


def _is_drawn(own: Standing) -> bool:
    return own.outcome == "audit" or own.audit_chance == 1
