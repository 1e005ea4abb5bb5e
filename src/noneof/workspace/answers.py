"""Records what people say of items: answers, undoing, and moves in another system."""

import math
from collections.abc import Iterable, Mapping, Sequence

from noneof.connectors.contract import Report
from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label
from noneof.workspace.ledger.classes import FIRST_FIELD, number_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision, Evidence, Standing
from noneof.workspace.policy.copies import Copies
from noneof.workspace.policy.people import reporting

# After so many other answers, one that still waits for its second look stands without it.
_PATIENCE = 500


class Answers:
    """The decisions that people make."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def answer(self, labels: Mapping[int, Label], by: str | None, is_move: bool = False) -> None:
        """Records the class of each item and of its copies. What says nothing new is not entered again."""
        ledger = self._ledger
        with ledger.writing():
            standings = {n: own[0] for n, own in ledger.decisions.standings(labels).items()}
            if replaced := [n for n in labels if standings[n].outcome == "replaced"]:
                raise NoneofError(
                    f"{listed(self._ids(replaced))} was replaced when its batch was cut anew. "
                    "Answer for the new parts."
                )
            self._settle_disputes(before=self._long_ago())
            by_system, decisions = reporting(ledger, FIRST_FIELD) == "outcomes", []
            for number, label in labels.items():
                own, named = standings[number], ledger.classes.entered(label)
                if own.answer != named or own.disputed:
                    evidence = _evidence(own, is_move or by_system)
                    decisions.append(
                        Decision(number, "answer", name=by, label=named, evidence=evidence)
                    )
            self._record(decisions)
            if ledger.queries.disputed() and reporting(ledger, FIRST_FIELD) == "outcomes":
                self._settle_disputes(before=math.inf)

    def undo(self, numbers: Sequence[int], by: str | None) -> None:
        """Takes back the latest answer to each item."""
        ledger = self._ledger
        with ledger.writing():
            standings = {n: own[0] for n, own in ledger.decisions.standings(numbers).items()}
            if unanswered := [n for n, own in standings.items() if not own.answer or own.by_copy]:
                raise NoneofError(f"{listed(self._ids(unanswered))} has no answer to undo.")
            latest = {n: ledger.decisions.latest_answer(n) for n in standings}
            self._record(
                [Decision(n, "undo", name=by, undoes=each) for n in latest for each in latest[n]]
            )

    def follow(self, report: Report) -> list[str]:
        """Records what a person did in another system. Gives the ids of the items that it labels."""
        ledger = self._ledger
        ids = {item["number"]: item["id"] for item in ledger.items.having("id", report.items)}
        meant = [own[0] for own in ledger.decisions.standings(ids).values() if not own[0].is_closed]
        if report.label is None:
            placed = (each.item for each in meant if each.label)
            ledger.decisions.record([Decision(n, "reopen", name=report.by) for n in placed])
            return []
        if len(meant) > 1:
            meant = _meant_among(meant, number_of(ledger.classes.now().find(report.label)))
        self.answer({each.item: report.label for each in meant}, report.by, is_move=True)
        return [ids[each.item] for each in meant]

    def _record(self, decisions: list[Decision]) -> None:
        self._ledger.decisions.record(decisions)
        if settling := list(Copies(self._ledger, [each.item for each in decisions]).settling()):
            self._ledger.decisions.record(settling)

    def _long_ago(self) -> float:
        """The decision before which a second look has been passed over for too long."""
        latest = (
            self._ledger.queries.latest_answers(_PATIENCE)
            if self._ledger.queries.disputed()
            else []
        )
        return latest[-1]["number"] if len(latest) == _PATIENCE else 0

    def _settle_disputes(self, before: float) -> None:
        """Lets answers stand without their second look."""
        due = [row for row in self._ledger.queries.disputed() if row["answered"] < before]
        self._ledger.decisions.record(
            [
                Decision(
                    r["item"], "answer", "system", None, r["answer"], r["field"], evidence="outcome"
                )
                for r in due
            ]
        )

    def _ids(self, numbers: Iterable[int]) -> list[str]:
        return [item["id"] for item in self._ledger.items.get(numbers)]


def _evidence(own: Standing, saw_no_question: bool) -> Evidence:
    """What an answer to this item proves."""
    if own.outcome == "filed" and own.audit_chance == 1:
        return "outcome"
    if not own.pending:
        return "volunteered"
    if saw_no_question:  # Whoever moves a filed item has seen its class, and has chosen to act.
        return "outcome" if own.outcome == "review" else "volunteered"
    return "blind" if own.blind else "marked"


def _meant_among(parts: list[Standing], named: int | None) -> list[Standing]:
    """Picks the parts that a move is about.

    Moving a mail says what one of its attachments is, and nothing of the terms and flyers beside it.
    """
    if likely := [each for each in parts if each.closest == named and not each.answer]:
        return likely
    undecided = [each for each in parts if not each.label and each.outcome != "unreadable"]
    is_settled = any(each.label == named for each in parts if named)
    return undecided if len(undecided) == 1 and not is_settled else []
