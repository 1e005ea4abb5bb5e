"""The verdicts on a workspace's history, which stand in for answers until live ones have come."""

from collections.abc import Sequence
from typing import NamedTuple

from noneof.detector.backend import Played
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, number_of
from noneof.workspace.ledger.ledger import Ledger


class PlayedRow(NamedTuple):
    """A row that was played through, with its class by number."""

    closest: int | None
    risk: float | None
    wrong: bool


def keep(ledger: Ledger, played: Sequence[Played], field: int = FIRST_FIELD) -> None:
    classes = ledger.classes.now()
    rows = [
        [number_of(classes.find(closest, field)), risk, wrong] for closest, risk, wrong in played
    ]
    ledger.set_note(f"history {field}", rows or None)


def remaining(ledger: Ledger, classes: Classes, field: int, live_answers: int) -> list[PlayedRow]:
    """The rows that still count. Each live answer pushes out the oldest."""
    rows = ledger.note(f"history {field}") or []
    kept = rows[: max(len(rows) - live_answers, 0)]
    return [
        PlayedRow(classes[closest].number, risk, wrong) for closest, risk, wrong in kept if closest
    ]
