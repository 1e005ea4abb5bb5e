"""A start from a labelled history. Its latest rows are played through as if they were new.

Their verdicts stand in for a person's answers, so that filing starts at once, and they give the forecast.
"""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from noneof.detector.backend import Backend, Played
from noneof.inputs.dates import has_dates, oldest_first
from noneof.inputs.example import Example
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, number_of
from noneof.workspace.ledger.ledger import Ledger

_PARTS = 5
_MOST_PLAYED = 1000
# A smaller history is played through in several parts, each by a detector that has learned the others.
_FEWEST_PLAYED = 250
# The rows are sorted by class if the class changes under this share as often as it would by chance.
_SORTED = 0.2


class Row(NamedTuple):
    """A row that was played through, with its class by number."""

    closest: int | None
    risk: float | None
    wrong: bool


def play_through(backend: Backend, examples: Sequence[Example], seed: int) -> list[Played]:
    """The verdicts on the latest rows, the newest first. A copy of an earlier row would be too easy."""
    rows = [each for each in examples if each.label is not None and not each.error]
    shuffled = random.Random(seed).sample(rows, len(rows))
    is_sorted = not has_dates(rows) and _changes(rows) < _SORTED * _changes(shuffled)
    order = shuffled if is_sorted else oldest_first(rows)
    latest = list(dict.fromkeys(example.fingerprint() for example in order))[::-1]
    size, played = min(-(-len(latest) // _PARTS), _MOST_PLAYED), list[Played]()
    for start in range(0, len(latest), size):
        if len(played) < _FEWEST_PLAYED:
            played += backend.verdicts_without(latest[start : start + size])
    return played


def keep(ledger: Ledger, played: Sequence[Played], field: int = FIRST_FIELD) -> None:
    classes = ledger.classes.now()
    rows = [
        [number_of(classes.find(closest, field)), risk, wrong] for closest, risk, wrong in played
    ]
    ledger.set_note(f"history {field}", rows or None)


def remaining(ledger: Ledger, classes: Classes, field: int, live_answers: int) -> list[Row]:
    """The rows that still count. Each live answer pushes out the oldest."""
    rows = ledger.note(f"history {field}") or []
    kept = rows[: max(len(rows) - live_answers, 0)]
    return [Row(classes[closest].number, risk, wrong) for closest, risk, wrong in kept if closest]


def _changes(rows: Sequence[Example]) -> int:
    return sum(first.label != second.label for first, second in pairwise(rows))
