"""A decision, and where an item stands after all its decisions. Nothing else gives an item its label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from noneof.verdict import Outcome
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, Labelling, decoded, members

Kind = Literal["verdict", "answer", "undo", "reopen", "withdraw", "replace", "forget"]
Author = Literal["detector", "rule", "copy", "person", "system"]
#: What an answer proves. A marked one, whose person saw a suggestion, and a volunteered one only teach.
Evidence = Literal["blind", "marked", "volunteered", "outcome"]
FILED = "filed", "audit"
# A riskier verdict is often wrong, so an answer that says so needs no second look.
_SURPRISING = 0.3
_MOST_LOOKS = 3
_OF_THE_VERDICT = "item", "field", "version", "risk", "max_error", "audit_chance", "draw", "copy_of"


@dataclass(frozen=True)
class Decision:
    """A row of the table `decisions`, which schema.sql describes."""

    item: int
    kind: Kind
    author: Author = "person"
    name: str | None = None
    label: Labelling | None = None
    field: int = FIRST_FIELD
    undoes: int | None = None
    evidence: Evidence | None = None
    version: int | None = None
    outcome: Outcome | None = None
    risk: float | None = None
    max_error: float | None = None
    audit_chance: float | None = None
    blind: bool | None = None
    draw: float | None = None
    copy_of: int | None = None
    follows: bool | None = None
    #: The ledger sets these.
    number: int = 0
    time: float = 0

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        return cls(**{**row, "label": decoded(row["label"])})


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
    closest: Labelling | None
    risk: float | None
    max_error: float | None
    audit_chance: float | None
    draw: float | None
    blind: bool
    copy_of: int | None
    #: The answer that counts, the number of its decision, and who gave it.
    answer: Labelling | None
    answered: int | None
    person: str | None
    by_copy: bool
    #: What the first answer proves, and how many blind ones there were.
    evidence: Evidence | None
    looks: int
    label: Labelling | None
    #: Whether it waits for a person, and whether it is itself the question, and not one of its copies.
    pending: bool
    asks: bool
    #: Whether a person has put it back, and whether its answer waits for a second look.
    reopened: bool
    disputed: bool
    #: Whether the first answer denied the verdict's class or one of its tags, and whether the last does.
    differed: bool
    wrong: bool | None
    teaches: bool
    forgotten: bool
    #: The rule that decided in the detector's place.
    rule: str | None

    @classmethod
    def of(cls, row: Sequence[Any]) -> Self:
        own = cls(*row)
        if not isinstance(own.closest, str) and not isinstance(own.answer, str):
            return own
        return replace(own, **{k: decoded(getattr(own, k)) for k in ("closest", "answer", "label")})

    @property
    def is_closed(self) -> bool:
        return self.forgotten or self.outcome == "replaced"

    @property
    def can_be_judged_again(self) -> bool:
        is_unfiled = self.outcome in ("review", "unreadable") and not self.is_closed
        return (
            is_unfiled
            and not (self.answer or self.reopened)
            and (self.pending or self.outcome != "review")
        )


def standing_of(decisions: Sequence[Decision], week: str, classes: Classes) -> Standing:
    """Works out where an item stands, from the decisions on one of its fields in their order."""
    verdict = next(each for each in reversed(decisions) if each.kind == "verdict")
    kinds = {each.kind for each in decisions}
    is_replaced, is_closed = "replace" in kinds, not kinds.isdisjoint(("replace", "forget"))
    is_closed |= [e.kind for e in decisions if e.kind in ("answer", "withdraw", "reopen")][-1:] == [
        "withdraw"
    ]
    answers, reopened = ([], False) if is_replaced else _answers_that_count(decisions)
    named, last = (
        [classes.resolved(each.label or 0) for each in answers],
        answers[-1] if answers else None,
    )
    closest = classes.resolved(verdict.label) if verdict.label else None
    answer, by_copy = named[-1] if named else None, last is not None and last.author == "copy"
    outcome = "replaced" if is_replaced else verdict.outcome or "review"
    if by_copy and verdict.copy_of and classes.name(answer) is not None:
        outcome = "filed"
    # Once a class is retired, no answer can tell whether filing there was right.
    retired = classes[closest].retired if isinstance(closest, int) else None
    is_moot = retired is not None and (not last or last.number > retired)
    is_asked = reopened or outcome == "review" or (outcome == "audit" and not is_moot)
    looks = sum(each.evidence == "blind" for each in answers)
    # A blind answer stands once it agrees with the verdict, or with an earlier answer.
    said = [denied(closest, each) if isinstance(each, tuple) else each for each in named]
    is_alone = (
        last is not None and last.evidence == "blind" and said[-1] not in (closest, (), *said[:-1])
    )
    surprises = outcome == "audit" or (verdict.risk is not None and verdict.risk <= _SURPRISING)
    disputed = is_alone and surprises and looks < _MOST_LOOKS and not (is_moot or is_closed)
    pending = disputed or (is_asked and not (answer or is_closed))
    # Where a thing was only closed with the label that noneof gave it, nobody has chosen that.
    is_own_guess = (
        all(each.author == "system" for each in answers) and answer == closest and outcome in FILED
    )
    can_teach = not (is_closed or by_copy or is_own_guess or outcome == "unreadable")
    return Standing(
        **{name: getattr(verdict, name) for name in _OF_THE_VERDICT},
        week=week,
        judged=verdict.number,
        outcome=outcome,
        closest=closest,
        blind=bool(verdict.blind),
        answer=answer,
        answered=last.number if last else None,
        person=last.name if last else None,
        by_copy=by_copy,
        # noneof 3.0 did not note it, and took every answer that it had asked for as a measure.
        evidence=(answers[0].evidence or ("volunteered" if outcome == "filed" else "blind"))
        if answers
        else None,
        looks=looks,
        label=answer or (closest if outcome in FILED and not reopened else None),
        pending=pending,
        asks=pending and (disputed or reopened or not verdict.follows),
        reopened=reopened,
        disputed=disputed,
        differed=bool(named) and _is_wrong(closest, named[0]),
        wrong=_is_wrong(closest, answer) if answer and not is_moot else None,
        teaches=can_teach
        and (isinstance(answer, tuple) or bool(answer and classes[answer].retired is None)),
        forgotten="forget" in kinds,
        rule=verdict.name if verdict.author == "rule" else None,
    )


def denied(closest: Labelling | None, answer: Labelling | None) -> tuple[int, ...]:
    """The classes of a verdict that an answer does not name."""
    return tuple(number for number in members(closest) if number not in members(answer))


def _is_wrong(closest: Labelling | None, answer: Labelling) -> bool:
    return closest is None or bool(denied(closest, answer))


def _answers_that_count(decisions: Sequence[Decision]) -> tuple[list[Decision], bool]:
    """Those that were not undone, since the item was last put back; and whether it is put back now."""
    undone, answers, reopened = {each.undoes for each in decisions}, list[Decision](), False
    for each in decisions:
        if each.kind in ("answer", "reopen") and each.number not in undone:
            reopened = each.kind == "reopen"
            answers = [] if reopened else [*answers, each]
    return answers, reopened
