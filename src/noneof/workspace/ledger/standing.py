"""A decision, and where an item stands after all its decisions. Nothing else gives an item its label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from noneof.verdict import Outcome
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, number_of

Kind = Literal["verdict", "answer", "undo", "reopen", "replace", "forget"]
Author = Literal["detector", "rule", "copy", "person", "system"]
FILED = "filed", "audit"


@dataclass(frozen=True)
class Decision:
    """A row of the table `decisions`, which schema.sql describes."""

    item: int
    kind: Kind
    author: Author = "person"
    name: str | None = None
    label: int | None = None
    field: int = FIRST_FIELD
    undoes: int | None = None
    evidence: str | None = None
    version: int | None = None
    outcome: Outcome | None = None
    risk: float | None = None
    max_error: float | None = None
    audit_chance: float | None = None
    blind: bool | None = None
    draw: float | None = None
    #: The ledger sets these.
    number: int = 0
    time: float = 0


@dataclass(frozen=True)
class Standing:
    """One field of one item as it is now. Classes are given by their numbers."""

    item: int
    field: int
    week: str
    #: The number of the latest verdict, and what that was.
    judged: int
    version: int | None
    outcome: Outcome
    closest: int | None
    risk: float | None
    max_error: float | None
    audit_chance: float | None
    draw: float | None
    #: The answer that counts, and the number of its decision.
    answer: int | None
    answered: int | None
    label: int | None
    #: Whether it waits for a person, and whether one has put it back to be asked again.
    pending: bool
    reopened: bool
    #: Whether the verdict proved wrong. None until an answer tells.
    wrong: bool | None
    teaches: bool
    forgotten: bool

    @property
    def is_closed(self) -> bool:
        return self.forgotten or self.outcome == "replaced"

    @property
    def can_be_judged_again(self) -> bool:
        is_unfiled = self.outcome in ("review", "unreadable") and not self.is_closed
        return is_unfiled and not (self.answer or self.reopened)


def standing_of(decisions: Sequence[Decision], week: str, classes: Classes) -> Standing:
    """`decisions` are those of one field of one item, in their order."""
    verdict = next(each for each in reversed(decisions) if each.kind == "verdict")
    kinds, undone = (
        {each.kind for each in decisions},
        {each.undoes for each in decisions if each.kind == "undo"},
    )
    said = [d for d in decisions if d.kind in ("answer", "reopen") and d.number not in undone]
    reopened = bool(said) and said[-1].kind == "reopen"
    is_replaced, is_closed = "replace" in kinds, not kinds.isdisjoint(("replace", "forget"))
    last = said[-1] if said and not (reopened or is_replaced) else None
    closest = classes[verdict.label] if verdict.label else None
    answer = classes[last.label] if last and last.label else None
    outcome = "replaced" if is_replaced else verdict.outcome or "review"
    # Once a class is retired, no answer can tell whether filing there was right.
    retired = closest.retired if closest else None
    is_moot = retired is not None and (not last or last.number > retired)
    is_asked = outcome == "review" or (outcome == "audit" and not is_moot)
    filed_as = closest if outcome in FILED and not reopened else None
    return Standing(
        verdict.item,
        verdict.field,
        week,
        verdict.number,
        verdict.version,
        outcome,
        number_of(closest),
        verdict.risk,
        verdict.max_error,
        verdict.audit_chance,
        verdict.draw,
        number_of(answer),
        last.number if last else None,
        label=number_of(answer or filed_as),
        pending=not (answer or is_closed) and (is_asked or reopened),
        reopened=reopened,
        wrong=answer != closest if answer and not is_moot else None,
        teaches=bool(answer and answer.retired is None)
        and not is_closed
        and outcome != "unreadable",
        forgotten="forget" in kinds,
    )
