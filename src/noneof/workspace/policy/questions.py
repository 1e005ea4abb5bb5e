"""What a person should answer next: audits, and then what teaches most, among some random questions."""

import random
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, islice
from typing import Self

import numpy as np

from noneof.detector.backend import Judged
from noneof.scorers.kernel import kernel
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length
from noneof.workspace.ledger.ledger import Ledger

# This share of the items is set aside for the random questions, which are asked blind.
DRAWN = 0.25
# None comes among the first answers. Then every fifth is one, or every second while the cap waits for them.
_FIRST_ANSWERS = 20
_USUAL_TURN = 5
_EAGER_TURN = 2
# It chooses among so many of the oldest items, by so many of the latest answers, so many at a time.
_WAITING = 5000
_ANSWERED = 500
_MOST_CHOSEN = 200
# A colleague is whoever gave one of so many of the latest answers.
_RECENT_ANSWERS = 100
_ANSWERS_BETWEEN = 10
_WIDEST = 1280
# Items are offered for one answer from this cosine on.
_ALIKE = 0.6
_MOST_ALIKE = 24
# The waiting items are mapped anew once this share of them is not on the map.
_UNMAPPED = 0.05
# These were chosen by `benchmarks.start --validation`.
_NEIGHBOURS = 20
_REACH = 4.0
_SHARPNESS = 1.5
_RIDGE = 0.1
_LEAST_DOUBT = 0.02


def draw(seed: int, number: int) -> float | None:
    """An item's place in the order of the random questions, if it is one of them."""
    drawn = random.Random(f"question {seed} {number}").random()
    return drawn if drawn < DRAWN else None


def answers_until(random_ones: int, given: int, eager_from: int) -> int:
    """How many more answers it takes in all until so many of them were to random questions."""
    numbers = (
        n for n in count(given) if _is_random(n, _EAGER_TURN if n >= eager_from else _USUAL_TURN)
    )
    return next(islice(numbers, random_ones - 1, None)) + 1 - given if random_ones else 0


def position_columns(judged: Judged | None) -> dict[str, object]:
    """What the ledger keeps for choosing questions. Wide vectors are projected at random."""
    if judged is None or (parts := judged.vectors) is None:
        return {"position": None, "doubt": None}
    if len(parts) > 1 or len(parts[0]) > _WIDEST:
        parts = [part @ _projection(len(part), _WIDEST // len(parts)) for part in parts]
    saved = unit_length(np.array(parts)).astype(np.float16)
    best = [candidate.probability for candidate in judged.verdict.top]
    is_open = judged.verdict.status != "known" or len(best) < 2
    return {
        "position": bytes([len(parts)]) + saved.tobytes(),
        "doubt": 1.0 if is_open else 1 - (best[0] - best[1]),
    }


def positions(saved: list[bytes]) -> Array:
    """The saved positions as an array of (items, parts, width)."""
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
    """Puts the waiting items in the order in which a person should answer them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._mapping = ledger, threading.Lock()
        self._map: tuple[object, _Map] | None = None

    def next(self, count: int, needs_random: bool, person: str | None) -> list[int]:
        """The numbers of their items. Audits come first, then second looks and what a person put back."""
        queries, (now, last) = self._ledger.queries, self._second_looks(person)
        if (
            len(first := list(dict.fromkeys(queries.audits(count) + now + queries.reopened())))
            >= count
        ):
            return first[:count]
        teaching = self._in_turns(count - len(first), _EAGER_TURN if needs_random else _USUAL_TURN)
        return list(dict.fromkeys(chain(first, teaching, queries.pending(count), last)))[:count]

    def alike(self, number: int) -> list[int]:
        """The waiting items that are much like this one, the nearest first."""
        queries = self._ledger.queries
        waiting = queries.positions([each[0] for each in queries.doubts(_WAITING)])
        if number not in waiting:
            return []
        # Seen from their own mean alone, the items of one burst would look nothing alike.
        answered = [each["position"] for each in queries.answered(_ANSWERED) if each["position"]]
        numbers, vectors = list(waiting), positions([*waiting.values(), *answered])
        points = seen_from(vectors.mean(axis=0), vectors[: len(numbers)])
        cosines = points @ points[numbers.index(number)]
        nearest = (
            row for row in np.argsort(-cosines)[:_MOST_ALIKE].tolist() if cosines[row] >= _ALIKE
        )
        return [numbers[row] for row in nearest if numbers[row] != number]

    def _second_looks(self, person: str | None) -> tuple[list[int], list[int]]:
        """Those for now, and those for when nothing else is left.

        A person's own answer is left to a colleague, or if there is none, until they have done others.
        """
        if not (disputed := self._ledger.queries.disputed()):
            return [], []
        latest = self._ledger.queries.latest_answers(_RECENT_ANSWERS)
        has_colleagues = person is not None and any(
            name not in (person, None) for _, name in latest
        )
        forgotten = latest[_ANSWERS_BETWEEN]["number"] if len(latest) > _ANSWERS_BETWEEN else 0
        now, last = [], []
        for row in disputed:
            is_own = person is None or row["person"] == person
            if not is_own or (not has_colleagues and row["answered"] <= forgotten):
                now.append(row["item"])
            elif not has_colleagues:
                last.append(row["item"])
        return now, last

    def _in_turns(self, count: int, turn: int) -> Iterator[int]:
        ledger, count = self._ledger, min(count, _MOST_CHOSEN)
        drawn, chosen = iter(ledger.queries.drawn(count)), self._chosen(count)
        for answer in range(done := ledger.tallies.sum("answered"), done + count):
            is_random = _is_random(answer, turn)
            yield from islice(chain(drawn, chosen) if is_random else chain(chosen, drawn), 1)

    def _chosen(self, count: int) -> Iterator[int]:
        """Uncertainty herding (Bae et al. 2025): each is nearest to the most doubt that no answer is near."""
        waiting = self._ledger.queries.doubts(_WAITING)
        if len(waiting) < 2 or not (mapped := self._mapped([each[0] for each in waiting], count)):
            return
        numbers, doubts = np.zeros(len(mapped.points), int), np.zeros(len(mapped.points))
        is_free = np.zeros(len(mapped.points), bool)
        for number, doubt, is_undrawn in waiting:
            if (row := mapped.rows.get(number)) is not None:
                numbers[row], doubts[row] = number, max(doubt, _LEAST_DOUBT)
                is_free[row] = is_undrawn
        covered, still_open = self._by_the_answers(mapped)
        weights = (doubts * still_open)[mapped.neighbours]
        while is_free.any():
            gains = np.sum(
                weights * np.maximum(mapped.nearness - covered[mapped.neighbours], 0), axis=1
            )
            best = np.where(is_free, gains, -1).argmax()
            yield int(numbers[best])
            is_free[best] = False
            covered = np.maximum(
                covered, kernel(mapped.points, mapped.points[[best]], _REACH)[:, 0]
            )

    def _mapped(self, numbers: list[int], count: int) -> _Map | None:
        with self._mapping:
            model = self._ledger.note("model")
            rows = self._map[1].rows if self._map and self._map[0] == model else {}
            on_it = sum(number in rows for number in numbers)
            if on_it < max((1 - _UNMAPPED) * len(numbers), min(count, len(numbers))):
                if not (found := self._ledger.queries.positions(numbers)):
                    return None
                self._map = model, _Map.of(list(found), positions(list(found.values())))
            return self._map and self._map[1]

    def _by_the_answers(self, mapped: _Map) -> tuple[Array, Array]:
        """How near each item is to an answer, and how open its class is under a ridge on the answers.

        So the questions follow the answers at once, before any version has learned them.
        """
        answered = [each for each in self._ledger.queries.answered(_ANSWERED) if each["position"]]
        if not answered:
            return np.zeros(len(mapped.points)), np.ones(len(mapped.points))
        points = seen_from(mapped.origin, positions([each["position"] for each in answered]))
        _, classes = np.unique([each["answer"] for each in answered], return_inverse=True)
        wanted = classes[:, None] == np.arange(classes.max() + 2)
        system = kernel(points, points, _SHARPNESS) + _RIDGE * np.eye(len(points))
        likeness = kernel(mapped.points, points, _SHARPNESS)
        outputs = np.sort(likeness @ np.linalg.solve(system, wanted).astype(np.float32), axis=1)
        covered = likeness.max(axis=1) ** (_REACH / _SHARPNESS)
        return covered, np.clip(1 - (outputs[:, -1] - outputs[:, -2]), _LEAST_DOUBT, 1)


def _is_random(answer: int, turn: int) -> bool:
    return answer >= _FIRST_ANSWERS and answer % turn == 0


@cache
def _projection(width: int, to: int) -> Array:
    return np.random.default_rng(0).standard_normal((width, to), dtype=np.float32)
