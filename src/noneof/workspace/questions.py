"""What a person should answer next: audits, and then what teaches most, among some random questions."""

import json
import random
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Self

import numpy as np

from noneof.scorers.kernel import kernel
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length
from noneof.verdict import Row
from noneof.workspace.ledger import AMONG, Ledger

# This share of the items is set aside for the random questions.
_DRAWN = 0.25
# None comes among the first answers. Then every fifth is one, or every second while the cap waits for them.
_FIRST_ANSWERS = 20
_USUAL_TURN = 5
_HURRIED_TURN = 2
# It chooses among so many of the oldest items, by so many of the latest answers, so many at a time.
_WAITING = 5000
_ANSWERED = 500
_MOST_CHOSEN = 200
_WIDEST = 1280
# The pile is mapped anew once this share of it is not on the map.
_UNMAPPED = 0.05
# These were chosen by `benchmarks.start --validation`.
_NEIGHBOURS = 20
_REACH = 4.0
_SHARPNESS = 1.5
_RIDGE = 0.1
_LEAST_DOUBT = 0.02


def lot(seed: int, number: int) -> float | None:
    """An item's place among the random questions, if it is one."""
    drawn = random.Random(f"question {seed} {number}").random()
    return drawn if drawn < _DRAWN else None


def placed(verdict: Row) -> dict[str, object]:
    """The ledger's columns for choosing questions. Several parts, or a wide one, are projected at random."""
    if (parts := verdict.get("position")) is None:
        return {"position": None, "doubt": None}
    if len(parts) > 1 or len(parts[0]) > _WIDEST:
        parts = [part @ _projection(len(part), _WIDEST // len(parts)) for part in parts]
    saved = unit_length(np.array(parts)).astype(np.float16)
    best = [candidate["probability"] for candidate in verdict["top"]]
    is_open = verdict["status"] != "known" or len(best) < 2
    return {
        "position": bytes([len(parts)]) + saved.tobytes(),
        "doubt": 1.0 if is_open else 1 - (best[0] - best[1]),
    }


def positions(saved: list[bytes]) -> Array:
    """(items, parts, width)."""
    values = np.frombuffer(b"".join(each[1:] for each in saved), np.float16)
    return values.reshape(len(saved), saved[0][0], -1).astype(np.float32)


def seen_from(origin: Array, vectors: Array) -> Array:
    """Rows whose inner product is the mean, over the parts, of their cosines around the origin."""
    return unit_length(unit_length(vectors - origin).reshape(len(vectors), -1))


@dataclass(frozen=True)
class _Map:
    """Waiting items, as seen from their mean, each with its nearest."""

    rows: dict[int, int]
    origin: Array
    points: Array
    neighbours: Array
    nearness: Array

    @classmethod
    def of(cls, numbers: list[int], vectors: Array) -> Self:
        points = seen_from(origin := vectors.mean(axis=0), vectors)
        cosines, neighbours = most_similar(points, points, min(_NEIGHBOURS, len(points)))
        rows = {number: row for row, number in enumerate(numbers)}
        return cls(rows, origin, points, neighbours, np.exp(_REACH * (cosines - 1)))


class Questions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._mapping = ledger, threading.Lock()
        self._map: tuple[object, _Map] | None = None

    def next(self, count: int, hurried: bool) -> list[int]:
        """The numbers of their items. Those that a person put back come right after the audits."""
        ledger, oldest = self._ledger, "SELECT number FROM items WHERE pending AND outcome = ?"
        first = ledger.column(f"{oldest} ORDER BY number LIMIT ?", "audit", count)
        first += ledger.column("SELECT number FROM items WHERE pending AND answer NOTNULL")
        if len(first := list(dict.fromkeys(first))) >= count:
            return first[:count]
        rest = ledger.column(
            "SELECT number FROM items WHERE pending ORDER BY outcome, number LIMIT ?", count
        )
        teaching = self._in_turns(count - len(first), _HURRIED_TURN if hurried else _USUAL_TURN)
        return list(dict.fromkeys(chain(first, teaching, rest)))[:count]

    def _in_turns(self, count: int, turn: int) -> Iterator[int]:
        ledger, count = self._ledger, min(count, _MOST_CHOSEN)
        query = "SELECT number FROM items WHERE pending AND lot NOTNULL ORDER BY lot LIMIT ?"
        drawn, chosen = iter(ledger.column(query, count)), self._chosen(count)
        for answer in range(done := ledger.last("answers"), done + count):
            is_random = answer >= _FIRST_ANSWERS and answer % turn == 0
            yield from islice(chain(drawn, chosen) if is_random else chain(chosen, drawn), 1)

    def _chosen(self, count: int) -> Iterator[int]:
        """Uncertainty herding (Bae et al. 2025): each is nearest to the most doubt that no answer is near."""
        waiting = self._ledger.run(
            "SELECT number, doubt, lot ISNULL FROM items WHERE pending AND outcome = 'review' "
            "AND doubt NOTNULL ORDER BY number LIMIT ?",
            _WAITING,
        )
        if len(waiting) < 2 or not (pile := self._mapped([each[0] for each in waiting], count)):
            return
        numbers, doubts = np.zeros(len(pile.points), int), np.zeros(len(pile.points))
        is_free = np.zeros(len(pile.points), bool)
        for number, doubt, is_undrawn in waiting:
            if (row := pile.rows.get(number)) is not None:
                numbers[row], doubts[row] = number, max(doubt, _LEAST_DOUBT)
                is_free[row] = is_undrawn
        covered, still_open = self._by_the_answers(pile)
        weights = (doubts * still_open)[pile.neighbours]
        while is_free.any():
            gains = np.sum(
                weights * np.maximum(pile.nearness - covered[pile.neighbours], 0), axis=1
            )
            best = np.where(is_free, gains, -1).argmax()
            yield int(numbers[best])
            is_free[best] = False
            covered = np.maximum(covered, kernel(pile.points, pile.points[[best]], _REACH)[:, 0])

    def _mapped(self, numbers: list[int], count: int) -> _Map | None:
        with self._mapping:
            edits = self._ledger.note("edits")
            known = self._map[1].rows if self._map and self._map[0] == edits else {}
            mapped = sum(number in known for number in numbers)
            if mapped < max((1 - _UNMAPPED) * len(numbers), min(count, len(numbers))):
                query = (
                    f"SELECT number, position FROM items WHERE number {AMONG} AND position NOTNULL"
                )
                found = dict(map(tuple, self._ledger.run(query, numbers)))
                if not found:
                    return None
                self._map = edits, _Map.of(list(found), positions(list(found.values())))
            return self._map and self._map[1]

    def _by_the_answers(self, pile: _Map) -> tuple[Array, Array]:
        """How near each item is to an answer, and how open its class is under a ridge on the answers.

        So the questions follow the answers at once, before any version has learned them.
        """
        answered = self._ledger.run(
            "SELECT position, answer FROM items WHERE position NOTNULL AND number IN "
            "(SELECT item FROM answers ORDER BY number DESC LIMIT ?)",
            _ANSWERED,
        )
        if not answered:
            return np.zeros(len(pile.points)), np.ones(len(pile.points))
        points = seen_from(pile.origin, positions([each[0] for each in answered]))
        _, classes = np.unique([json.dumps(each[1]) for each in answered], return_inverse=True)
        wanted = classes[:, None] == np.arange(classes.max() + 2)
        system = kernel(points, points, _SHARPNESS) + _RIDGE * np.eye(len(points))
        likeness = kernel(pile.points, points, _SHARPNESS)
        outputs = np.sort(likeness @ np.linalg.solve(system, wanted).astype(np.float32), axis=1)
        covered = likeness.max(axis=1) ** (_REACH / _SHARPNESS)
        return covered, np.clip(1 - (outputs[:, -1] - outputs[:, -2]), _LEAST_DOUBT, 1)


@cache
def _projection(width: int, to: int) -> Array:
    return np.random.default_rng(0).standard_normal((width, to), dtype=np.float32)
