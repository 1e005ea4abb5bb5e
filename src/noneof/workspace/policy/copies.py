"""Exact copies count once. They share one question and one answer, and the cap goes by the first."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from noneof.workspace.ledger.classes import Labelling, decoded, members
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.items import context_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision

# Once a text has been filed so often, a person checks it, though the cap counts it once.
_OFTEN = 10
# A mail that reaches two aliases, or a file that is sent again under another subject, is still a copy.
_INCIDENTAL = "to", "subject"


class Copies:
    """The groups of items that have the same content and context as one of these, and the same rule."""

    def __init__(
        self,
        ledger: Ledger,
        items: Collection[int],
        field: int,
        rules: Mapping[int, str] | None = None,
    ) -> None:
        """`rules` has the rules that are about to decide on the items."""
        self._ledger, self._field, by_content = ledger, field, defaultdict(list)
        for row in ledger.queries.copies(items, field):
            if row["outcome"] != "replaced" and not row["forgotten"]:
                rule = (rules or {}).get(row["number"], row["rule"])
                context = frozenset(e for e in context_of(row).items() if e[0] not in _INCIDENTAL)
                by_content[row["content"], context, rule].append(row)
        self._groups: list[list[Record]] = [
            group for group in by_content.values() if len(group) > 1
        ]
        #: For each item that is a copy, the first of its group.
        self.first = {
            row["number"]: group[0]["number"] for group in self._groups for row in group[1:]
        }

    def with_one_question(self, verdicts: Sequence[Decision]) -> list[Decision]:
        """New verdicts, changed so that no group is asked about twice. Known answers follow them."""
        by_item, answers = {each.item: each for each in verdicts}, []
        for group in self._groups:
            answer = self._answer_of(group)
            is_asked = bool(answer) or any(
                row["asks"] for row in group if row["number"] not in by_item
            )
            for position, row in enumerate(group, start=1):
                if verdict := by_item.get(item := row["number"]):
                    if position == _OFTEN and not is_asked and verdict.outcome == "filed":
                        verdict = replace(verdict, outcome="audit", blind=True)
                    by_item[item] = replace(verdict, copy_of=self.first.get(item), follows=is_asked)
                    is_asked |= verdict.outcome in ("audit", "review")
                    answers += [self._settling(item, answer)] if answer else []
        return [*by_item.values(), *answers]

    def settling(self) -> Iterator[Decision]:
        """What gives each group's latest answer to the members that have none of their own."""
        for group in self._groups:
            answer = self._answer_of(group)
            for row in group:
                differs = decoded(row["answer"]) != answer
                if row["by_copy"] and differs:
                    yield Decision(
                        row["number"], "undo", "copy", field=self._field, undoes=row["answered"]
                    )
                if answer and differs and (row["by_copy"] or not row["answer"]):
                    yield self._settling(row["number"], answer)

    def _answer_of(self, group: list[Record]) -> Labelling | None:
        own = [row for row in group if row["answer"] and not row["by_copy"]]
        answer = decoded(max(own, key=lambda row: row["answered"])["answer"]) if own else None
        classes = self._ledger.classes.now()
        return answer if all(classes[n].retired is None for n in members(answer)) else None

    def _settling(self, item: int, answer: Labelling) -> Decision:
        return Decision(item, "answer", "copy", None, answer, self._field, evidence="volunteered")
