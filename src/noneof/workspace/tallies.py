"""Sums over the items by week and class, which the ledger keeps up to date."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Self

from noneof.inputs.example import Label
from noneof.workspace.ledger import AMONG, Ledger

ALL_WEEKS = ""
_WRONG = "answer NOTNULL AND answer != closest"
# What came counts under its answer if it has one. What was filed counts where it was filed.
_SUMS = {
    "coalesce(answer, closest, '')": {
        "items": "1",
        "unreadable": "outcome = 'unreadable'",
        "pending": "pending",
        "answered": "answer NOTNULL",
    },
    "iif(audit_chance, closest, NULL)": {
        "filed": "1",
        "allowed_errors": "max_error",
        "filed_weight": "1 / audit_chance",
        "open_audits": "outcome = 'audit' AND pending AND answer ISNULL",
        "audits": "outcome = 'audit' AND answer NOTNULL",
        "audit_weight": "(outcome = 'audit' AND answer NOTNULL) / audit_chance",
        "errors": f"outcome = 'audit' AND {_WRONG}",
        "error_weight": f"(outcome = 'audit' AND {_WRONG}) / audit_chance",
        "error_squares": f"(outcome = 'audit' AND {_WRONG}) / audit_chance / audit_chance",
        "corrected": f"outcome = 'filed' AND {_WRONG}",
    },
}


@dataclass(frozen=True)
class Tally:
    """A filed item's weight is one over its chance of an audit."""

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


def by_class(ledger: Ledger, week: str = ALL_WEEKS) -> dict[Label, Tally]:
    names = ", ".join(field.name for field in fields(Tally))
    found = ledger.run(f"SELECT class, {names} FROM tallies WHERE week = ?", week)
    return {name: Tally(*sums) for name, *sums in found if any(sums)}


def count(ledger: Ledger, numbers: list[int] | None, sign: int = 1) -> None:
    """Adds these items to the sums, or takes them out. None stands for all."""
    chosen, values = ("true", []) if numbers is None else (f"number {AMONG}", [numbers])
    for name, sums in _SUMS.items():
        terms = ", ".join(f"{sign} * sum({term})" for term in sums.values())
        added = ", ".join(f"{column} = {column} + excluded.{column}" for column in sums)
        for week in ("week", f"'{ALL_WEEKS}'"):
            ledger.run(
                f"INSERT INTO tallies (week, class, {', '.join(sums)}) "
                f"SELECT {week}, {name}, {terms} FROM items WHERE {chosen} AND {name} NOTNULL "
                f"GROUP BY 1, 2 ON CONFLICT DO UPDATE SET {added}",
                *values,
            )


@contextmanager
def changing(ledger: Ledger, numbers: list[int] | None) -> Iterator[None]:
    """A transaction in which these items change. None stands for all."""
    with ledger.writing():
        if numbers is None:
            ledger.run("DELETE FROM tallies")
        else:
            count(ledger, numbers, -1)
        yield
        count(ledger, numbers)
