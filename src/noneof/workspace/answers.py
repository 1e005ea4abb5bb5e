"""Records what people say of items: answers, undoing, and moves in another system."""

from collections.abc import Iterable, Mapping, Sequence

from noneof.connectors.contract import Report
from noneof.errors import NoneofError, listed
from noneof.inputs.example import Label
from noneof.workspace.ledger.classes import number_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision, Standing


class Answers:
    """The decisions that people make."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def answer(self, labels: Mapping[int, Label], by: str | None) -> None:
        """Records the class of each item. An answer that says nothing new is not entered again."""
        ledger = self._ledger
        with ledger.writing():
            standings = ledger.decisions.standings(labels)
            if replaced := [n for n in labels if standings[n][0].outcome == "replaced"]:
                raise NoneofError(
                    f"{listed(self._ids(replaced))} was replaced when its batch was cut anew. "
                    "Answer for the new parts."
                )
            classes = {number: ledger.classes.entered(label) for number, label in labels.items()}
            new = {n: own for n, own in classes.items() if standings[n][0].answer != own}
            ledger.decisions.record([Decision(n, "answer", name=by, label=new[n]) for n in new])

    def undo(self, numbers: Sequence[int], by: str | None) -> None:
        """Takes back the latest answer to each item."""
        ledger = self._ledger
        with ledger.writing():
            latest = {n: own[0].answered for n, own in ledger.decisions.standings(numbers).items()}
            if unanswered := [number for number in latest if not latest[number]]:
                raise NoneofError(f"{listed(self._ids(unanswered))} has no answer to undo.")
            ledger.decisions.record(
                [Decision(n, "undo", name=by, undoes=latest[n]) for n in latest]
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
        self.answer({each.item: report.label for each in meant}, report.by)
        return [ids[each.item] for each in meant]

    def _ids(self, numbers: Iterable[int]) -> list[str]:
        return [item["id"] for item in self._ledger.items.get(numbers)]


def _meant_among(parts: list[Standing], named: int | None) -> list[Standing]:
    """Picks the parts that a move is about.

    Moving a mail says what one of its attachments is, and nothing of the terms and flyers beside it.
    """
    if likely := [each for each in parts if each.closest == named and not each.answer]:
        return likely
    undecided = [each for each in parts if not each.label and each.outcome != "unreadable"]
    is_settled = any(each.label == named for each in parts if named)
    return undecided if len(undecided) == 1 and not is_settled else []
