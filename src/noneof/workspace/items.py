"""Items into the ledger and out of it, and people's answers to them."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from noneof.inputs.example import Example, Label
from noneof.inputs.labels import NONE_OF_THESE
from noneof.verdict import Candidate, Item, Row, Verdict
from noneof.workspace import tallies
from noneof.workspace.cap import Cap, Decision, check_classes
from noneof.workspace.classes import Classes
from noneof.workspace.ledger import AMONG, Ledger, Record
from noneof.workspace.questions import lot, placed
from noneof.workspace.settings import SettingsFile

# While no answer comes, the limits are worked out again after so many items.
_STALE_ITEMS = 100
_FIRST_AUDITS = 10


@dataclass(frozen=True)
class Entry:
    """An input that has been judged. It is the item that has its `key` or its `origin`, if any."""

    example: Example
    verdict: Row
    version: int
    key: str | None = None
    origin: str | None = None
    #: The id that it gets, unless another item has that.
    own_id: str | None = None
    sha256: str | None = None
    size: int | None = None


class Items:
    def __init__(self, ledger: Ledger, settings: SettingsFile) -> None:
        self._ledger, self._settings, self._mark = ledger, settings, ledger.note("mark")
        self._cap: tuple[object, Cap] | None = None

    def cap(self) -> Cap:
        ledger, settings = self._ledger, self._settings.current()
        counts = ledger.last("answers"), ledger.last("items") // _STALE_ITEMS, ledger.note("edits")
        if not self._cap or self._cap[0] != (counts, settings):
            self._cap = (counts, settings), Cap(ledger, settings)
        return self._cap[1]

    def enter(self, entries: Sequence[Entry]) -> list[int]:
        """The number of each one's item."""
        ledger, now = self._ledger, time.time()
        seed = self._settings.current().seed
        week = datetime.fromtimestamp(now).strftime("%G-W%V")
        with ledger.writing():
            wanted_ids = [entry.key or entry.own_id for entry in entries]
            by_id = self.numbers("id", wanted_ids)
            by_origin = self.numbers("origin", [entry.origin for entry in entries])
            numbers, new, ids, last = [], dict[int, Entry](), [], ledger.last("items")
            for entry, wanted in zip(entries, wanted_ids, strict=True):
                number = by_id.get(entry.key) if entry.key else by_origin.get(entry.origin)
                if number is None:
                    number = last + len(new) + 1
                    ids.append(wanted if wanted and wanted not in by_id else self._id(number))
                    new[number], by_id[ids[-1]] = entry, number
                    by_origin |= {entry.origin: number} if entry.origin else {}
                numbers.append(number)
            judged = zip(new.items(), ids, self._judged(new), strict=True)
            records = [
                {"number": number, "id": id, "time": now, "week": week, "lot": lot(seed, number)}
                | _input(entry)
                | columns
                for (number, entry), id, columns in judged
            ]
            ledger.insert("items", records)
            tallies.count(ledger, list(new))
        return numbers

    def judge_again(self, entries: Mapping[int, Entry]) -> None:
        """An item that has been answered or filed meanwhile stays as it is.

        A backlog is filed no faster than its audits are answered, since all of it could go at once.
        """
        ledger = self._ledger
        with ledger.writing():
            items = list(filter(waits, ledger.items(entries)))
            still = {item["number"]: entries[item["number"]] for item in items}
            with_files = {item["number"] for item in items if item["present"]}
            audits = ledger.value("SELECT total(audits) FROM tallies WHERE week = ''")
            judged = self._judged(still, max(audits, _FIRST_AUDITS))
            with tallies.changing(ledger, list(still)):
                for number, columns in zip(still, judged, strict=True):
                    moves = bool(columns["audit_chance"]) and number in with_files
                    ledger.change("items", number, **columns, misplaced=moves)

    def answer(self, labels: Mapping[int, Label], person: str | None) -> None:
        """An answer that says nothing new is not entered again."""
        ledger, now = self._ledger, time.time()
        with tallies.changing(ledger, list(labels)):
            classes, items = Classes(ledger), ledger.items(labels)
            for item in items:
                number, name = item["number"], classes.entered(labels[item["number"]])
                if name != item["answer"] or item["pending"]:
                    answer = {"item": number, "time": now, "label": name, "person": person}
                    ledger.insert("answers", [answer])
                    ledger.change(
                        "items", number, answer=name, pending=False, misplaced=item["present"]
                    )
            closest = (item["closest"] for item in items)
            check_classes(ledger, closest, self._settings.current().max_error)

    def numbers(self, column: str, values: Sequence[str | None]) -> dict[str | None, int]:
        query = f"SELECT {column}, number FROM items WHERE {column} {AMONG}"
        return dict(map(tuple, self._ledger.run(query, list(filter(None, values)))))

    def _id(self, number: int) -> str:
        """The mark keeps it apart from a helpdesk's own keys."""
        return f"{self._mark}-{number}"

    def _judged(
        self, entries: Mapping[int, Entry], most_open: float = math.inf
    ) -> list[dict[str, Any]]:
        """The columns that follow from each entry's verdict."""
        cap, now = self.cap(), time.time()
        verdicts = [entry.verdict for entry in entries.values()]
        names = {name: cap.classes.present(name) for name in {v["closest"] for v in verdicts}}
        closest = [names[verdict["closest"]] for verdict in verdicts]
        risks = [None if verdict["review"] else verdict["risk"] for verdict in verdicts]
        open_audits = self._ledger.value("SELECT total(open_audits) FROM tallies WHERE week = ''")
        room = min(most_open, cap.settings.max_open_audits) - open_audits
        decisions = cap.decide(list(zip(entries, closest, risks, strict=True)), room)
        found = zip(entries.values(), closest, risks, decisions, strict=True)
        return [
            {"version": entry.version, "judged": now, "closest": name, "risk": risk}
            | _outcome(entry.verdict, decision)
            for entry, name, risk, decision in found
        ]


def waits(item: Record) -> bool:
    """Whether it is neither filed nor answered, and could yet be."""
    return bool(item["pending"]) and item["outcome"] == "review" and item["answer"] is None


def label_of(item: Record) -> Label | None:
    """`NONE_OF_THESE` counts as a label here."""
    filed_as = item["closest"] if item["audit_chance"] else None
    return filed_as if item["answer"] is None else item["answer"]


def path_of(item: Record, into: Path) -> Path | None:
    return into / item["folder"] / item["name"] if item["present"] else None


def as_item(item: Record, into: Path) -> Item:
    fields, label = json.loads(item["verdict"]), label_of(item)
    top = tuple(Candidate(**candidate) for candidate in fields.pop("top", ()))
    return Item(
        item["id"],
        iso_time(item["time"]),
        item["text"],
        path_of(item, into),
        item["outcome"],
        None if label == NONE_OF_THESE else label,
        Verdict(item["id"], **fields, top=top),
        bool(item["pending"]),
        item["answer"] is not None,
    )


def as_example(item: Record, into: Path) -> Example | None:
    """None once its text is erased, or its file is gone. Only the ledger is to hold the text."""
    path = path_of(item, into) if item["text"] is None else None
    if not (item["text"] or item["vector"] or (path and path.is_file())):
        return None
    reading = json.loads(item["reading"] or "{}")
    if "words" in reading:
        reading |= {"words": tuple(reading["words"]), "boxes": tuple(map(tuple, reading["boxes"]))}
    return Example(
        item["id"],
        item["text"],
        path,
        item["answer"],
        item["group_name"],
        vector=item["vector"],
        picked=True,
        quotable=False,
        **reading,
    )


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _input(entry: Entry) -> dict[str, Any]:
    example = entry.example
    reading = {"words": example.words, "boxes": example.boxes, "encoding": example.encoding}
    given = {name: value for name, value in reading.items() if value is not None}
    return {
        "origin": entry.origin,
        "content": None if entry.verdict["status"] == "unreadable" else example.fingerprint(),
        "text": example.text,
        "vector": example.vector,
        "reading": json.dumps(given) if given else None,
        "group_name": example.group,
        "sha256": entry.sha256,
        "size": entry.size,
    }


def _outcome(verdict: Row, decision: Decision) -> dict[str, Any]:
    if verdict["status"] == "unreadable":
        decision = Decision("unreadable")
    pending = decision.outcome in ("audit", "review")
    # The likeliest classes are for whoever is asked.
    unwanted = ("id", "position") if pending else ("id", "position", "top")
    kept = {k: v for k, v in verdict.items() if v is not None and k not in unwanted}
    columns = vars(decision) | {"verdict": json.dumps(kept), "pending": pending}
    return columns | placed(verdict if pending else {})
