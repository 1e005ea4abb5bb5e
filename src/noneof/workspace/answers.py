"""Records what people say of items: answers, undoing, and moves in another system."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence

from noneof.connectors.contract import Report
from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label
from noneof.inputs.fields import as_value, members_of
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.workspace.ledger.classes import Labelling
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Author, Decision, Evidence, Standing
from noneof.workspace.policy.copies import Copies
from noneof.workspace.policy.people import reporting
from noneof.workspace.policy.policy import Policy

# After so many other answers, one that still waits for its second look stands without it.
_PATIENCE = 500
#: For each field that is answered, its one class or its tags.
Values = Mapping[int, Sequence[Label]]


class Answers:
    """The decisions that people make."""

    def __init__(self, ledger: Ledger, policy: Policy | None = None) -> None:
        self._ledger, self._policy = ledger, policy

    def values(self, given: object, id: str) -> Values:
        """What a caller's answer says: a class, a list of tags, or a dictionary of those by field."""
        classes, values = self._ledger.classes.now(), {}
        by_field = given if isinstance(given, Mapping) else {None: given}
        for name, own in by_field.items():
            field, value = classes.field(name), NONE_OF_THESE if own is None else as_value(own)
            if field not in classes.of_tags and len(members_of(value)) > 1:
                raise NoneofError(f"{classes.fields[field]!r} takes one class. Give {id!r} one.")
            values[field] = members_of(value)
            if value is None or not (values[field] or field in classes.of_tags):
                by_field = {}
        if not by_field:
            raise NoneofError(f"The answer for {id!r} is empty. Give a class, or None.")
        return values

    def answer(
        self,
        labels: Mapping[int, Values],
        by: str | None,
        is_move: bool = False,
        author: Author = "person",
    ) -> None:
        """Records the labels of each item and of its copies. What says nothing new is not entered again."""
        ledger = self._ledger
        with ledger.writing():
            standings = ledger.decisions.standings(labels)
            if replaced := [n for n in labels if standings[n][0].outcome == "replaced"]:
                raise NoneofError(
                    f"{listed(self._ids(replaced))} was replaced when its batch was cut anew. "
                    "Answer for the new parts."
                )
            self._settle_disputes(before=self._long_ago())
            by_system, decisions = self._with_outcomes(), []
            for number, values in labels.items():
                named = {
                    field: ledger.classes.all_entered(own, field) for field, own in values.items()
                }
                for own in (each for each in standings[number] if each.field in named):
                    if own.answer != named[own.field] or own.disputed:
                        evidence = _evidence(own, is_move or own.field in by_system)
                        said = named[own.field], own.field
                        decisions.append(
                            Decision(number, "answer", author, by, *said, evidence=evidence)
                        )
                decisions += (
                    self._questioned(standings[number], named) if author == "person" else []
                )
            self._record(decisions)
            if ledger.queries.disputed():
                self._settle_disputes(before=math.inf, fields=self._with_outcomes())

    def undo(self, numbers: Sequence[int], by: str | None) -> None:
        """Takes back the latest answer to each item."""
        ledger = self._ledger
        with ledger.writing():
            standings = ledger.decisions.standings(numbers)
            answered = {
                n
                for n, own in standings.items()
                if any(s.answer for s in own) and ledger.decisions.latest_answer(n)
            }
            if unanswered := [n for n in standings if n not in answered]:
                raise NoneofError(f"{listed(self._ids(unanswered))} has no answer to undo.")
            latest = (each for n in standings for each in ledger.decisions.latest_answer(n))
            self._record(
                [Decision(e.item, "undo", name=by, field=e.field, undoes=e.number) for e in latest]
            )

    def follow(self, report: Report) -> list[str]:
        """Records what a person did in another system. Gives the ids of the items that it labels."""
        ledger, classes = self._ledger, self._ledger.classes.now()
        ids = {item["number"]: item["id"] for item in ledger.items.having("id", report.items)}
        field, standings = classes.field(report.field), ledger.decisions.standings(ids).values()
        meant = [own[field - 1] for own in standings if not own[0].is_closed]
        if report.is_gone:
            ledger.decisions.close((each.item for each in meant), "withdraw")
            return []
        if report.label is None and report.is_final:
            asked = (each.item for each in meant if each.pending and each.outcome != "audit")
            ledger.decisions.record([Decision(n, "withdraw", "system", field=field) for n in asked])
            return []
        if report.label is None:
            placed = (
                each.item
                for each in meant
                if each.label or (each.outcome == "review" and not each.pending)
            )
            ledger.decisions.record(
                [Decision(n, "reopen", name=report.by, field=field) for n in placed]
            )
            return []
        if len(meant) > 1:
            meant = _meant_among(meant, classes.labelling(members_of(report.label), field))
        values = {each.item: {field: _merged(report, classes.name(each.answer))} for each in meant}
        self.answer(
            values, report.by, is_move=True, author="system" if report.is_final else "person"
        )
        return [ids[each.item] for each in meant]

    def _questioned(
        self, standings: Sequence[Standing], named: Mapping[int, Labelling]
    ) -> list[Decision]:
        """Puts back the detector's labels that were never seen together with those of an answer."""
        labels = {each.field: each.label for each in standings if each.label} | dict(named)
        unseen = self._policy.unseen_pairs(labels) if self._policy else []
        pairs = [pair for pair in unseen if named.keys() & pair]
        doubted = {field for pair in pairs for field in pair} - named.keys()
        guessed = (
            each for each in standings if each.field in doubted and not (each.answer or each.rule)
        )
        return [Decision(each.item, "reopen", "system", field=each.field) for each in guessed]

    def _with_outcomes(self) -> set[int]:
        """The fields for which a system reports where every item ended up."""
        return {
            n for n in self._ledger.classes.now().fields if reporting(self._ledger, n) == "outcomes"
        }

    def _record(self, decisions: list[Decision]) -> None:
        self._ledger.decisions.record(decisions)
        for field in {each.field for each in decisions}:
            items = [each.item for each in decisions if each.field == field]
            self._ledger.decisions.record(list(Copies(self._ledger, items, field).settling()))

    def _long_ago(self) -> float:
        """The decision before which a second look has been passed over for too long."""
        latest = (
            self._ledger.queries.latest_answers(_PATIENCE)
            if self._ledger.queries.disputed()
            else []
        )
        return latest[-1]["number"] if len(latest) == _PATIENCE else 0

    def _settle_disputes(self, before: float, fields: Container[int] | None = None) -> None:
        """Lets answers stand without their second look."""
        due = (
            Standing.of(row) for row in self._ledger.queries.disputed() if row["answered"] < before
        )
        self._ledger.decisions.record(
            [
                Decision(
                    each.item, "answer", "system", None, each.answer, each.field, evidence="outcome"
                )
                for each in due
                if fields is None or each.field in fields
            ]
        )

    def _ids(self, numbers: Iterable[int]) -> list[str]:
        return [item["id"] for item in self._ledger.items.get(numbers)]


def _evidence(own: Standing, saw_no_question: bool) -> Evidence:
    """What an answer to this item proves."""
    if own.outcome == "filed" and own.audit_chance == 1:
        return "outcome"
    # A filed item that was put back was picked for seeming wrong.
    if not own.pending or (own.reopened and own.outcome == "filed"):
        return "volunteered"
    if saw_no_question:  # Whoever moves a filed item has seen its class, and has chosen to act.
        return "outcome" if own.outcome == "review" else "volunteered"
    return "blind" if own.blind else "marked"


def _meant_among(parts: list[Standing], named: Labelling | None) -> list[Standing]:
    """Picks the parts that a move is about.

    Moving a mail says what one of its attachments is, and nothing of the terms and flyers beside it.
    """
    if likely := [each for each in parts if each.closest == named and not each.answer]:
        return likely
    undecided = [each for each in parts if not each.label and each.outcome != "unreadable"]
    is_settled = any(each.label == named for each in parts if named)
    return undecided if len(undecided) == 1 and not is_settled else []


def _merged(report: Report, earlier: object) -> Sequence[Label]:
    """The system may not have had an earlier answer yet, when a person changed other tags there."""
    now = members_of(report.label)
    if report.touched is None or not isinstance(earlier, list):
        return now
    touched = set(map(label_key, report.touched))
    kept = [tag for tag in earlier if label_key(tag) not in touched]
    return [*kept, *(tag for tag in now if label_key(tag) in touched)]
