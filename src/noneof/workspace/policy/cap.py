"""The live cap: from the ledger to what is filed, what is audited, and which classes are stopped."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noneof.support.arrays import Array
from noneof.verdict import FieldVerdict
from noneof.workspace.ledger import history
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, Labelling, members
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Author, Decision
from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy import controller, people
from noneof.workspace.policy.controller import NOTHING, ErrorCurve
from noneof.workspace.policy.questions import draw
from noneof.workspace.settings import WorkspaceSettings

# How many of the latest items show the traffic, and how many of the latest answers its errors.
TRAFFIC = 1000
ANSWERS = 3000
_ANSWERS_OF_A_CLASS = 40
# A stopped class seems to be renamed if this share of its answers names one newer class.
_RENAMED = 2 / 3


@dataclass(frozen=True)
class Stop:
    """Why a class is not being filed: of its latest answers, so many named something else."""

    answers: int
    wrong: int
    renamed_to: int | None


@dataclass(frozen=True)
class Case:
    """A verdict on one field of an item, with all else that bears on filing it."""

    verdict: FieldVerdict
    is_copy: bool = False
    is_follow_up: bool = False
    #: Whether its class does not go with its thread's, or with that of another field.
    is_barred: bool = False
    #: The rule that fits it, and that rule's label. Without one, the rule holds it.
    rule: str | None = None
    ruled: Labelling | None = None


class Cap:
    """The limits on the risk that follow from the ledger as it is now. Classes go by their numbers."""

    def __init__(
        self, ledger: Ledger, settings: WorkspaceSettings, field: int = FIRST_FIELD
    ) -> None:
        self.field, self.classes = field, ledger.classes.now()
        self.settings = settings = settings.of_field(self.classes.fields[field])
        self.own_caps = _own_caps(settings, self.classes, field)
        self.reporting = people.reporting(ledger, field)
        measured = ledger.queries.measured(field, ANSWERS)
        if (
            self.reporting == "moves"
        ):  # Then an answer on a filed item says only that it was picked out.
            measured = [each for each in measured if each["outcome"] == "review"]
        self.trusting = people.trusting(measured)
        past = history.remaining(
            ledger, self.classes, field, sum(e["evidence"] != "marked" for e in measured)
        )
        measured = _by_tag(measured) if field in self.classes.of_tags else measured
        blind = [each for each in measured if each["evidence"] != "marked"]
        active = {each.number for each in self.classes.active(field)}
        # Marked answers show a failing class sooner, and blind ones show it when people trust the mark.
        stops = {
            n: s
            for rows in (blind, measured)
            for n, s in _stops(rows, self.classes, settings.max_error).items()
        }
        self.stops = {number: stop for number, stop in stops.items() if number in active}
        #: The detector at work has learned an answer for these that has been undone since.
        self.unlearning = active & ledger.decisions.classes_taken_back(
            ledger.versions.at_work()["learned"]
        )
        self._open = active - self.stops.keys() - self.unlearning

        latest: list[Any] = ledger.queries.traffic(field, TRAFFIC)
        asked = [(e["risk"], e["wrong"]) for e in blind if e["closest"] not in self.stops]
        # At a start without labels, the chosen questions are a small and odd part of what came.
        self._is_start = ledger.note("pile") is not None and len(measured) < ANSWERS
        random_ones = sum(e["draw"] is not None or e["outcome"] != "review" for e in blind)
        asked += [(e.risk, n in e.wrong) for e in past if e.risk is not None for n in e.closest]
        self.answers = random_ones if self._is_start else len(asked)
        risks, wrong = np.array(asked, float).reshape(-1, 2).T
        self._curve = ErrorCurve.of(
            risks, wrong, min([settings.max_error, *self.own_caps.values()])
        )
        earlier = past[: max(TRAFFIC - 2 * len(latest), 0)]
        latest = [(n, risk) for closest, risk in latest for n in members(closest) or [0]]
        latest += [(n, each.risk) for each in earlier for n in each.closest or [0]]
        self._traffic = [(n, risk) for n, risk in latest if n in self._open and risk is not None]
        self._traffic_size = max(sum(bool(n) or risk is None for n, risk in latest), 1)

        by_class = ledger.tallies.by_class(field)
        others = Tally.total(t for n, t in by_class.items() if n not in self.own_caps)
        self._usual_limit = self._limit(self._risks_of(None), settings.max_error, others)
        self._own_limits = {
            number: self._limit(self._risks_of(number), share, by_class.get(number, Tally()))
            for number, share in self.own_caps.items()
        }
        self._usually_filed = np.array([risk for n, risk in self._traffic if risk <= self.limit(n)])

    @property
    def filed_share(self) -> float:
        """The share of the latest items that would be filed, were they to come again."""
        return len(self._usually_filed) / self._traffic_size

    def lacking(self, max_error: float | None = None) -> int:
        """How many more answers this cap needs before anything is filed under it."""
        needed = controller.answers_needed(max_error or self.settings.max_error)
        return max(min(needed, ANSWERS) - self.answers, 0)

    def filed_share_under(self, max_error: float) -> float:
        risks = np.array([risk for _, risk in self._traffic])
        return float(np.sum(risks <= self._curve.limit(risks, max_error)) / self._traffic_size)

    def limit(self, label: Labelling | None) -> float:
        """The largest risk at which this class is filed, or these tags."""
        if label is None or not self._open.issuperset(numbers := members(label)):
            return NOTHING
        return min(
            (self._own_limits.get(n, self._usual_limit) for n in numbers), default=self._usual_limit
        )

    def decide(self, cases: Mapping[int, Case], version: int, room: float) -> list[Decision]:
        """A decision on each item. Filing stops once there is no `room` for more audits."""
        risks = np.array([each.verdict.risk or 0 for each in cases.values()])
        chances = controller.audit_chances(risks, self._usually_filed, self.settings.audit).tolist()
        decisions = []
        for (item, case), chance in zip(cases.items(), chances, strict=True):
            verdict = case.verdict
            names = verdict.closest if isinstance(verdict.closest, list) else [verdict.closest]
            is_read = verdict.status != "unreadable"
            label = case.ruled or (self.classes.labelling(names, self.field) if is_read else None)
            risk = None if verdict.review or case.rule else verdict.risk
            is_sure = risk is not None and risk <= self.limit(label) and not case.is_barred
            if room > 0 and (is_sure or case.ruled):
                made = self._filing(
                    item, case, label, self.settings.audit if case.ruled else chance
                )
                room -= made["outcome"] == "audit"
            else:
                made = self._asking(item, case, label)
            made |= {"label": label, "field": self.field, "version": version, "risk": risk}
            author: Author = "rule" if case.rule else "detector"
            decisions.append(Decision(item, "verdict", author, case.rule, **made))
        return decisions

    def _filing(
        self, item: int, case: Case, label: Labelling | None, chance: float
    ) -> dict[str, Any]:
        if case.is_copy:
            return {"outcome": "filed"}
        settings, by_system = self.settings, self.reporting == "outcomes"
        # All fields of an item share one draw, so that one look serves their audits.
        is_audit = not by_system and random.Random(f"{settings.seed} {item}").random() < chance
        caps = (self.own_caps.get(number, settings.max_error) for number in members(label))
        return {
            "outcome": "audit" if is_audit else "filed",
            "blind": True,
            "draw": draw(settings.seed, item),
            "audit_chance": 1 if by_system else chance,
            "max_error": min(caps, default=settings.max_error),
        }

    def _asking(self, item: int, case: Case, label: Labelling | None) -> dict[str, Any]:
        # A stopped class is always asked blind, so its answers compare with no marked ones.
        is_stopped = not self.stops.keys().isdisjoint(members(label))
        drawn = (
            None
            if case.is_copy or case.is_follow_up or is_stopped
            else draw(self.settings.seed, item)
        )
        # Until filing starts, every answer is needed as a measure.
        is_measuring = self.lacking() > 0 and not self._is_start
        is_blind = (
            is_measuring or is_stopped or case.verdict.status == "unknown" or drawn is not None
        )
        outcome = (
            "unreadable" if case.verdict.status == "unreadable" and not case.rule else "review"
        )
        return {"outcome": outcome, "draw": drawn, "blind": is_blind and not case.is_follow_up}

    def _risks_of(self, own: int | None) -> Array:
        """The traffic of a class that has its own cap, or of all the others."""
        return np.array([r for n, r in self._traffic if (n if n in self.own_caps else None) == own])

    def _limit(self, risks: Array, max_error: float, tally: Tally) -> float:
        if self.lacking(max_error):
            return NOTHING
        return self._curve.limit(risks, controller.aim(max_error, tally))


def _own_caps(settings: WorkspaceSettings, classes: Classes, field: int) -> dict[int, float]:
    """No class's cap is above the overall one, which could not hold otherwise."""
    caps: dict[int, float] = {}
    for written, share in settings.max_error_by_class.items():
        if own := classes.find(written, field):
            caps[own.number] = min(share, caps.get(own.number, settings.max_error))
    return caps


def _by_tag(measured: Sequence[Record]) -> list[Any]:
    """A row for each tag that a verdict had, as if that were its class."""
    return [
        dict(row) | {"closest": n, "wrong": n not in members(row["answer"]), "answer": None}
        for row in measured
        for n in members(row["closest"])
    ]


def _stops(measured: Sequence[Record], classes: Classes, max_error: float) -> dict[int, Stop]:
    """The classes whose latest answers fail."""
    by_class, stops = defaultdict[int, list[Record]](list), {}
    for each in measured:
        by_class[each["closest"]].append(each)
    for number, own in by_class.items():
        if not any(each["wrong"] for each in own[:_ANSWERS_OF_A_CLASS]):
            continue
        latest = own[:_ANSWERS_OF_A_CLASS][::-1]
        risks, wrong = np.array([(each["risk"], each["wrong"]) for each in latest]).T
        if (start := controller.failing_since(risks, wrong, max_error)) is not None:
            others = Counter(each["answer"] for each in latest[start:] if each["wrong"])
            ((instead, count),), answers = others.most_common(1), len(latest) - start
            is_renamed = (
                instead
                and count >= _RENAMED * answers
                and classes[instead].since > classes[number].since
            )
            stops[number] = Stop(answers, others.total(), instead if is_renamed else None)
    return stops
