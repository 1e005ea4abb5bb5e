"""The verdicts on a workspace's history, which stand in for answers until live ones have come."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from noneof.detector.backend import Played
from noneof.workspace.ledger.classes import Classes, members
from noneof.workspace.ledger.ledger import Ledger


class PlayedRow(NamedTuple):
    """A row that was played through: its class or its tags by number, and those that are wrong."""

    closest: Sequence[int]
    wrong: Sequence[int]
    risk: float | None


def keep(ledger: Ledger, played: Mapping[str, Sequence[Played]]) -> None:
    classes = ledger.classes.now()
    for field, name in classes.fields.items():
        rows = [
            [*(members(classes.labelling(names, field)) for names in (closest, wrong)), risk]
            for closest, wrong, risk in played.get(name, ())
        ]
        ledger.set_note(f"history {field}", rows or None)


def remaining(ledger: Ledger, classes: Classes, field: int, live_answers: int) -> list[PlayedRow]:
    """The rows that still count. Each live answer pushes out the oldest."""
    rows = ledger.note(f"history {field}") or []
    return [
        PlayedRow([classes[n].number for n in closest], [classes[n].number for n in wrong], risk)
        for closest, wrong, risk in rows[: max(len(rows) - live_answers, 0)]
    ]
