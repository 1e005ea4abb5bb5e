"""Writes inputs and their verdicts into the ledger, and reads items out of it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from noneof.detector.backend import Judged
from noneof.errors import NoSuchItemError, listed
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import label_key
from noneof.inputs.sources import names
from noneof.verdict import Candidate, Item, Verdict, as_row
from noneof.workspace.ledger.classes import Classes, is_active
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.items import Entry, as_example, columns_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import FILED, Standing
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
        return numbers

    def judge_again(self, judged: Mapping[int, Judged], version: int) -> None:
        """Records new verdicts on waiting items.

        An item that has been answered or filed meanwhile stays as it is.
        """
        with self._ledger.writing():
            standings = self._ledger.decisions.standings(judged)
            still = {n: own for n, own in judged.items() if standings[n][0].can_be_judged_again}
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
        for record in records:
            id, own = record["id"], standings[record["number"]]
            labels = {classes.fields[each.field]: classes.name(each.label) for each in own}
            came = id, iso_time(record["time"]), record["text"], paths.get(id), own[0].outcome
            verdict, is_pending = _verdict(record, own[0]), any(each.pending for each in own)
            label, is_answered = classes.name(own[0].label), own[0].answer is not None
            choices, suggested = _offered(verdict, own[0], classes)
            copy_of = originals.get(own[0].copy_of or 0)
            items.append(
                Item(
                    *came,
                    label,
                    verdict,
                    is_pending,
                    is_answered,
                    labels,
                    choices,
                    suggested,
                    copy_of,
                )
            )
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
        verdicts = {number: own.verdict for number, own in judged.items()}
        decisions = self._policy.decide(verdicts, version, is_backlog) if judged else []
        for decision in (each for each in decisions if each.kind == "verdict"):
            own, is_asked = judged[decision.item], decision.outcome in ("audit", "review")
            # The likeliest classes and the position serve only for asking a person.
            unwanted = ("id",) if is_asked else ("id", "top")
            kept = {
                k: v for k, v in as_row(own.verdict).items() if v is not None and k not in unwanted
            }
            position = position_columns(
                own if is_asked and not (decision.follows or self._policy.is_fixed) else None
            )
            self._ledger.items.change(decision.item, verdict=kept, **position)
        self._ledger.decisions.record(decisions)


def _verdict(item: Record, standing: Standing) -> Verdict:
    """The item's latest verdict. Its `review` says whether the workspace left it to a person."""
    fields = json.loads(item["verdict"]) | {"review": standing.outcome not in FILED}
    top = tuple(Candidate(**candidate) for candidate in fields.pop("top", ()))
    return Verdict(item["id"], **fields, top=top)


def _offered(
    verdict: Verdict, own: Standing, classes: Classes
) -> tuple[tuple[Label, ...], Label | None]:
    """The classes to offer a person, and the one to mark. A blind question's go by the alphabet."""
    if not own.pending:
        return (), None
    # The verdict has the names of its time.
    found = [classes.find(each.label, own.field) for each in verdict.top]
    if (
        own.answer
    ):  # At a second look, the first answer must be as easy to give as the verdict's class.
        found = [classes[own.answer], *found[: _CHOICES - (classes[own.answer] not in found)]]
    names = list(dict.fromkeys(each.name for each in found if each and is_active(each)))
    if own.blind or own.disputed:
        return tuple(sorted(names, key=label_key)), None
    return tuple(names), next(iter(names), None)
