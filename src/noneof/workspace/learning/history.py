"""A start from a labelled history. Its latest rows are played through as if they were new.

Their verdicts stand in for a person's answers, so that filing starts at once, and they give the forecast.
"""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from noneof.detector.backend import Backend, Played
from noneof.errors import log
from noneof.inputs.dates import has_dates, oldest_first
from noneof.inputs.example import Example
from noneof.inputs.fields import is_labelled

# A tenth is played at a time, by a detector that has learned the rest. Of a small history it is a fifth.
_PART = 0.1
_SMALL_PART = 0.2
_PART_ROWS = 150, 1000
_FEWEST_PLAYED = 300
# The rows are sorted by class if the class changes under this share as often as it would by chance.
_SORTED = 0.2


def play_through(
    backend: Backend, examples: Sequence[Example], seed: int
) -> dict[str, list[Played]]:
    """Each field's verdicts on the latest rows, the newest first. A copy of an earlier row is too easy."""
    rows = [e for e in backend.loader.prepare(examples) if is_labelled(e) and not e.error]
    distinct: dict[str, Example] = {}
    for example in _in_order(rows, seed):
        distinct.setdefault(example.fingerprint(), example)
    latest, played = list(distinct.values())[::-1], defaultdict[str, list[Played]](list)
    size = math.ceil(min(np.clip(_PART * len(latest), *_PART_ROWS), _SMALL_PART * len(latest)))
    for start in range(0, min(len(latest), _FEWEST_PLAYED), size):
        for field, own in backend.verdicts_without(latest[start : start + size]).items():
            played[field] += own
    return played


def _in_order(rows: list[Example], seed: int) -> list[Example]:
    """The oldest first. Rows without dates that are sorted by class have no order, and are shuffled."""
    if has_dates(rows):
        column = next(row.cells[0][0] for row in rows if row.cells)
        log.info(f"The latest rows go by the column {column!r}. --date-column names another.")
        return oldest_first(rows)
    shuffled = random.Random(seed).sample(rows, len(rows))
    return shuffled if _changes(rows) < _SORTED * _changes(shuffled) else oldest_first(rows)


def _changes(rows: Sequence[Example]) -> int:
    return sum(first.label != second.label for first, second in pairwise(rows))
