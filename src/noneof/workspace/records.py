"""Writes inputs and their verdicts into the ledger, and reads items out of it."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from noneof.detector.backend import Judged
from noneof.errors import NoSuchItemError, listed
from noneof.inputs.example import Example
from noneof.inputs.labels import label_key
from noneof.inputs.sources import names
from noneof.verdict import FieldVerdict, Item, Question, Verdict, as_row, from_row
from noneof.workspace.ledger.classes import (
    FIRST_FIELD,
    NO_TAGS,
    Classes,
    Labelling,
    is_active,
    members,
)
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.items import Entry, as_example, columns_of, context_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import FILED, Decision, Standing
from noneof.workspace.policy.policy import Policy
from noneof.workspace.policy.questions import position_columns

_CHOICES = 5


class Records:
    """The ledger in the terms of its users: inputs, verdicts and items."""

    def __init__(
        self, ledger: Ledger, policy: Policy, paths: Callable[[Sequence[str]], Mapping[str, Path]]
    ) -> None:
        """`paths` says where the files of these items lie."""
        self._ledger, self._policy, self._paths = ledger, policy, paths

    def enter(self, entries: Sequence[Entry], judged: Sequence[Judged], version: int) -> list[int]:
        """Enters judged inputs, and gives the number of each one's item. Of those that came before, only an
        unreadable one is decided anew.
        """
        ledger, pairs = (
            self._ledger,
            zip(entries, (each.verdict.error for each in judged), strict=True),
        )
        entries = [
            replace(e, example=replace(e.example, error=error)) if error else e
            for e, error in pairs
        ]
        with ledger.writing():
            numbers, new = ledger.items.enter(entries)
            due = {numbers[position]: judged[position] for position in new}
            earlier = ledger.decisions.standings(set(numbers) - due.keys())
            for number, entry, own in zip(numbers, entries, judged, strict=True):
                standing = earlier[number][0] if number not in due else None
                is_open = standing and standing.can_be_judged_again and not own.verdict.error
                if (
                    standing
                    and is_open
                    and (self._policy.is_fixed or standing.outcome == "unreadable")
                ):
                    ledger.items.change(number, **columns_of(entry.example))
                    due[number] = own
            self._decide(due, version, is_backlog=False)
            self.index(due)
        return numbers

    def index(self, numbers: Collection[int]) -> None:
        if not self._policy.is_fixed:
            self._ledger.search.refresh(numbers)

    def judge_again(self, judged: Mapping[int, Judged], version: int) -> None:
        """Records new verdicts on waiting items.

        An item that has been answered or filed meanwhile stays as it is.
        """
        with self._ledger.writing():
            standings = self._ledger.decisions.standings(judged)
            still = {
                n: e for n, e in judged.items() if any(s.can_be_judged_again for s in standings[n])
            }
            self._decide(still, version, is_backlog=True)

    def find(self, ids: Iterable[object]) -> list[Record]:
        keys = names(list(ids))
        found = {item["id"]: item for item in self._ledger.items.having("id", keys)}
        if absent := [key for key in keys if key not in found]:
            raise NoSuchItemError(
                f"There is no item {listed(absent)}. Give an `id` that `add` gave."
            )
        return [found[key] for key in keys]

    def items(self, records: Sequence[Record]) -> list[Item]:
        standings = self._ledger.decisions.standings(record["number"] for record in records)
        classes, items = self._ledger.classes.now(), []
        paths = self._paths([record["id"] for record in records])
        firsts = {own[0].copy_of for own in standings.values() if own[0].copy_of}
        originals = {item["number"]: item["id"] for item in self._ledger.items.get(firsts)}
        threads = self._ledger.queries.threads([r["number"] for r in records if r["thread"]])
        for record in records:
            id, own = record["id"], standings[record["number"]]
            verdict, names = (
                _verdict(record, own, classes),
                [classes.fields[each.field] for each in own],
            )
            thread = threads.get(record["number"], {})
            questions = {
                name: _question(verdict.of(name), each, thread.get(each.field), classes)
                for name, each in zip(names, own, strict=True)
                if each.pending
            }
            first = questions.get(names[0], Question())
            item = Item(
                id=id,
                time=iso_time(record["time"]),
                text=record["text"],
                path=paths.get(id),
                outcome=own[0].outcome,
                label=classes.name(own[0].label),
                verdict=verdict,
                pending=bool(questions),
                answered=own[0].answer is not None,
                labels={
                    name: classes.name(each.label) for name, each in zip(names, own, strict=True)
                },
                choices=first.choices,
                suggested=first.suggested,
                copy_of=originals.get(own[0].copy_of or 0),
                context=context_of(record),
                undecided=[classes.fields[each.field] for each in own if not each.label],
                questions=questions,
                by=max(own, key=lambda each: each.answered or 0).person,
                rule=next((each.rule for each in own if each.rule), None),
            )
            items.append(item)
        return items

    def numbered(self, numbers: Iterable[int]) -> list[Item]:
        return self.items(self._ledger.items.get(numbers))

    def examples(self, records: Sequence[Record]) -> dict[int, Example]:
        """The inputs of these items by their numbers, but for those whose text or file is gone."""
        paths = self._paths([record["id"] for record in records if record["text"] is None])
        found = {
            record["number"]: as_example(record, paths.get(record["id"])) for record in records
        }
        return {number: example for number, example in found.items() if example}

    def _decide(self, judged: Mapping[int, Judged], version: int, is_backlog: bool) -> None:
        items, fields = self._ledger.items, self._ledger.classes.now().fields
        for number, own in judged.items():
            if own.words:  # The rules go by them.
                items.change(number, words=own.words)
        verdicts = {number: own.verdict for number, own in judged.items()}
        decisions = self._policy.decide(verdicts, version, is_backlog) if judged else []
        by_item = defaultdict[int, list[Decision]](list)
        for decision in (each for each in decisions if each.kind == "verdict"):
            by_item[decision.item].append(decision)
        for number, made in by_item.items():
            verdict, asked = verdicts[number], [e for e in made if e.outcome in ("audit", "review")]
            if len(made) < len(fields):  # A field that is decided keeps the verdict that it had.
                earlier = from_row(json.loads(items.get([number])[0]["verdict"]) | {"id": ""})
                each = earlier.fields | {
                    fields[e.field]: verdict.fields[fields[e.field]] for e in made
                }
                verdict = replace(verdict if made[0].field == FIRST_FIELD else earlier, fields=each)
            # The likeliest classes and the position serve only for asking a person.
            unwanted = ("id", "labels") if asked or verdict.fields else ("id", "top")
            kept = {k: v for k, v in as_row(verdict).items() if v is not None and k not in unwanted}
            is_placed = not self._policy.is_fixed and not all(each.follows for each in asked)
            items.change(
                number, verdict=kept, **position_columns(judged[number] if is_placed else None)
            )
        self._ledger.decisions.record(decisions)


def _verdict(item: Record, standings: Sequence[Standing], classes: Classes) -> Verdict:
    """The item's latest verdict. Its `review` says whether the workspace left it to a person."""
    row = json.loads(item["verdict"]) | {
        "id": item["id"],
        "review": standings[0].outcome not in FILED,
    }
    for each in standings:
        row.get("fields", {}).get(classes.fields[each.field], {})["review"] = (
            each.outcome not in FILED
        )
    return from_row(row)


def _question(
    verdict: FieldVerdict, own: Standing, thread: Labelling | None, classes: Classes
) -> Question:
    """What to offer a person. A blind question's choices go by the alphabet."""
    # The verdict has the names of its time.
    likeliest = [each.number for c in verdict.top if (each := classes.find(c.label, own.field))]
    # At a second look, the first answer must be as easy to give as the verdict's class.
    marked = thread or own.closest
    numbers = dict.fromkeys([*members(own.answer), *members(marked), *likeliest])
    names = [classes[number].name for number in numbers if is_active(classes[number])]
    if own.field not in classes.of_tags:
        names = names[:_CHOICES]
    if own.blind or own.disputed:
        return Question(tuple(sorted(names, key=label_key)))
    if own.field in classes.of_tags:
        return Question(
            tuple(names), [name for name in classes.name(marked or NO_TAGS) if name in names]
        )
    return Question(tuple(names), next(iter(names), None))
