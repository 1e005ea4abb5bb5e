"""Writes decisions, and in the same transaction all that follows: standings, tallies and changes."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from noneof.support.batches import batched
from noneof.verdict import Change
from noneof.workspace.ledger.classes import ClassTable, members, names_any
from noneof.workspace.ledger.database import AMONG, Database
from noneof.workspace.ledger.standing import Decision, Kind, Standing, standing_of
from noneof.workspace.ledger.tallies import Tallies, Tally

_AT_ONCE = 2000
# An item that waits is judged again by each version, and only the latest of those verdicts counts.
_THOSE_THAT_COUNT = f"""
SELECT d.*, week FROM decisions d JOIN items ON items.number = item WHERE item {AMONG} AND (
    kind != 'verdict' OR d.number = (
        SELECT max(number) FROM decisions WHERE item = d.item AND field = d.field AND kind = 'verdict'
    )
) ORDER BY d.number"""


class Decisions:
    """The table of decisions."""

    def __init__(self, database: Database, classes: ClassTable, tallies: Tallies) -> None:
        self._database, self._classes, self._tallies = database, classes, tallies

    def record(self, decisions: Sequence[Decision]) -> None:
        if not decisions:
            return
        with self._database.writing():
            numbered = enumerate(decisions, self._database.last("decisions") + 1)
            now = time.time()
            rows = [vars(each) | {"number": n, "time": each.time or now} for n, each in numbered]
            self._database.put("decisions", rows)
            authors: dict[int, str] = {}
            for each in decisions:
                authors.setdefault(each.item, _by(each))
                authors |= {each.item: _by(each)} if each.author in ("rule", "copy") else {}
            lost = self._refresh(authors)
            self._drop_mistyped_classes(lost)

    def close(self, items: Iterable[int], kind: Kind) -> None:
        """Records that these items are forgotten, replaced or withdrawn, in all their fields."""
        self.record([Decision(n, kind, field=f) for n in items for f in self._classes.now().fields])

    def refresh_classes(self, numbers: Collection[int], renamed: Collection[int] = ()) -> None:
        """Works out anew where the items stand whose classes were renamed, merged or retired."""
        query = f"SELECT item FROM standings WHERE {names_any('closest')} OR {names_any('answer')}"
        items = self._database.column(query, *[list(numbers)] * 2)
        self._refresh(dict.fromkeys(items, "person"), renamed)

    def standings(self, items: Iterable[int]) -> dict[int, list[Standing]]:
        """Where each of these items stands, once for each field."""
        found, query = defaultdict(list), f"SELECT * FROM standings WHERE item {AMONG}"
        for row in self._database.run(f"{query} ORDER BY item, field", list(items)):
            found[row["item"]].append(Standing.of(row))
        return found

    def of_item(self, item: int) -> list[Decision]:
        """All that people and other systems have said of an item."""
        query = "SELECT * FROM decisions WHERE item = ? AND kind != 'verdict' ORDER BY number"
        return [Decision.of(dict(row)) for row in self._database.run(query, item)]

    def latest_answer(self, item: int) -> list[Decision]:
        """The item's latest answer that still counts, in each field that it was for, and what it led to."""
        said = self.of_item(item)
        undone = {each.undoes for each in said}
        standing = [d for d in said if d.kind in ("answer", "reopen") and d.number not in undone]
        last = next(
            (d for d in reversed(standing) if d.kind == "answer" and d.author == "person"), None
        )
        if not last:
            return []
        together = [d for d in standing if d.time == last.time and d.author != "copy"]
        fields = {each.field for each in together}
        later = (d for d in standing if d.number > together[-1].number and d.field in fields)
        return together + [
            each for each in later if (each.author, each.kind) == ("system", "answer")
        ]

    def first_answers(self, items: Iterable[int], field: int) -> dict[int, int]:
        """For each of these items that has had an answer, the number of its first."""
        query = f"SELECT item, min(number) FROM decisions WHERE item {AMONG} AND kind = 'answer'"
        query += " AND field = ? AND author != 'copy' GROUP BY 1"
        return dict(map(tuple, self._database.run(query, list(items), field)))

    def latest(self) -> Decision | None:
        """The latest decision that is no verdict."""
        query = "SELECT * FROM decisions WHERE kind != 'verdict' ORDER BY number DESC LIMIT 1"
        return next((Decision.of(dict(row)) for row in self._database.run(query)), None)

    def last(self) -> int:
        """The number of `latest`."""
        return getattr(self.latest(), "number", 0)

    def last_said(self) -> int:
        """The number of the latest decision that is no verdict, and was not handed on to a copy."""
        query = "SELECT max(number) FROM decisions WHERE kind != 'verdict' AND author != 'copy'"
        return int(self._database.value(query) or 0)

    def count(self, after: int = 0, most: int = 1000) -> int:
        """How many decisions other than verdicts have come after this one."""
        query = "SELECT 1 FROM decisions WHERE kind != 'verdict' AND author != 'copy' AND number > ? LIMIT ?"
        return int(self._database.value(f"SELECT count(*) FROM ({query})", after, most))

    def items_between(self, after: int, last: int, field: int) -> list[int]:
        """The items about which something other than a verdict was decided, the latest last."""
        query = "SELECT item FROM decisions WHERE kind != 'verdict' AND number > ? AND number <= ?"
        return self._database.column(
            f"{query} AND +field = ? GROUP BY item ORDER BY max(number)", after, last, field
        )

    def classes_taken_back(self, learned: int) -> set[int]:
        """The classes of the answers up to this decision that have been undone since."""
        query = (
            "SELECT a.label FROM decisions u JOIN decisions a ON a.number = u.undoes "
            "WHERE u.undoes NOTNULL AND u.number > ? AND a.number <= ?"
        )
        return {
            n for label in self._database.column(query, learned, learned) for n in members(label)
        }

    def changes(self, after: int, count: int) -> list[Change]:
        query = "SELECT c.*, id FROM changes c JOIN items ON items.number = item WHERE c.number > ?"
        changes = []
        for row in self._database.run(f"{query} ORDER BY c.number LIMIT ?", after, count):
            labels = json.loads(row["labels"])
            head = row["number"], row["id"], next(iter(labels.values())), labels
            made = row["author"], iso_time(row["time"]), row["outcome"]
            state = bool(row["answered"]), json.loads(row["undecided"])
            changes.append(Change(*head, bool(row["pending"]), *made, *state))
        return changes

    def _refresh(self, authors: Mapping[int, str], renamed: Collection[int] = ()) -> set[int]:
        """Works out anew where these items stand. Gives the classes that have lost an answer."""
        lost = set[int]()
        for items in batched(authors, _AT_ONCE):
            before, after = self.standings(items), self._worked_out(items)
            self._database.put(
                "standings", [vars(s) for own in after.values() for s in own], "REPLACE"
            )
            self._tallies.exchange(before.values(), after.values())
            for item, own in before.items():
                lost |= _answered(own) - _answered(after[item])
            changed = [
                item
                for item, own in after.items()
                if _outward(own) != _outward(before[item])
                or any(n in renamed for s in own for n in members(s.label))
            ]
            self._database.put("changes", [self._change(after[n], authors[n]) for n in changed])
        return lost

    def _worked_out(self, items: list[int]) -> dict[int, list[Standing]]:
        classes, by_field, found = self._classes.now(), defaultdict(list), defaultdict(list)
        for row in map(dict, self._database.run(_THOSE_THAT_COUNT, items)):
            week = row.pop("week")
            by_field[row["item"], row["field"], week].append(Decision.of(row))
        for (item, _, week), own in sorted(by_field.items()):
            found[item].append(standing_of(own, week, classes))
        return found

    def _change(self, standings: list[Standing], author: str) -> dict[str, object]:
        classes, first = self._classes.now(), standings[0]
        return {
            "item": first.item,
            "time": time.time(),
            "labels": {classes.fields[s.field]: classes.name(s.label) for s in standings},
            "undecided": [classes.fields[s.field] for s in standings if not s.label],
            "pending": any(each.pending for each in standings),
            "outcome": first.outcome,
            "answered": first.answer is not None,
            "author": author,
        }

    def _drop_mistyped_classes(self, numbers: set[int]) -> None:
        """A class that an answer started goes with its last answer. What was filed there is asked."""
        classes = self._classes.now()
        for own in (classes[n] for n in numbers if classes[n].since and classes[n].retired is None):
            tally = self._tallies.by_class(own.field).get(own.number, Tally())
            if not (tally.answered or tally.named):
                self._classes.retire([own.number])
                filed = self._database.column(
                    f"SELECT item FROM standings WHERE {names_any('label')} AND answer ISNULL",
                    [own.number],
                )
                self.record([Decision(n, "reopen", "system", field=own.field) for n in filed])


def _by(decision: Decision) -> str:
    return decision.author if decision.kind == "verdict" else decision.name or decision.author


def _answered(standings: Sequence[Standing]) -> set[int]:
    return {number for each in standings for number in members(each.answer)}


def _outward(standings: Sequence[Standing]) -> list[tuple[object, ...]]:
    return [(s.label, bool(s.pending), s.outcome, s.answer is None) for s in standings]


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
