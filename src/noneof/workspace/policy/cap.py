"""The live cap: from the ledger to what is filed, what is audited, and which classes are stopped."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from noneof.support.arrays import Array
from noneof.verdict import Verdict
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, number_of
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision
from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy import controller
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


class Cap:
    """The limits on the risk that follow from the ledger as it is now. Classes go by their numbers."""

    def __init__(
        self, ledger: Ledger, settings: WorkspaceSettings, field: int = FIRST_FIELD
    ) -> None:
        self.settings, self.field, self.classes = settings, field, ledger.classes.now()
        self.own_caps = _own_caps(settings, self.classes, field)
        measured = ledger.queries.measured(field, ANSWERS)
        active = {each.number for each in self.classes.active(field)}
        stops = _stops(measured, self.classes, settings.max_error)
        self.stops = {number: stop for number, stop in stops.items() if number in active}
        #: The detector at work has learned an answer for these that has been undone since.
        self.unlearning = active & ledger.decisions.classes_taken_back(
            ledger.versions.at_work()["learned"]
        )
        self._open = active - self.stops.keys() - self.unlearning

        asked = [
            (e["risk"], e["wrong"], e["is_random"])
            for e in measured
            if e["closest"] not in self.stops
        ]
        risks, wrong, is_random = np.array(asked, float).reshape(-1, 3).T
        # At a start without labels, the chosen questions are a small and odd part of what came.
        is_start = ledger.note("pile") is not None and len(measured) < ANSWERS
        self.answers = int(is_random.sum()) if is_start else len(asked)
        self._curve = ErrorCurve.of(
            risks, wrong, min([settings.max_error, *self.own_caps.values()])
        )
        latest = ledger.queries.traffic(field, TRAFFIC)
        self._traffic = [(n, risk) for n, risk in latest if n in self._open and risk is not None]
        self._traffic_size = max(len(latest), 1)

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

    def limit(self, number: int | None) -> float:
        """The largest risk at which this class is filed."""
        return (
            self._own_limits.get(number or 0, self._usual_limit)
            if number in self._open
            else NOTHING
        )

    def decide(self, verdicts: Mapping[int, Verdict], version: int, room: float) -> list[Decision]:
        """For the verdict on each item. Filing stops once there is no `room` for more audits."""
        settings, risks = self.settings, np.array([each.risk or 0 for each in verdicts.values()])
        chances = controller.audit_chances(risks, self._usually_filed, settings.audit).tolist()
        decisions = []
        for (item, verdict), chance in zip(verdicts.items(), chances, strict=True):
            closest = number_of(self.classes.find(verdict.closest, self.field))
            risk = None if verdict.review else verdict.risk
            decision = Decision(
                item,
                "verdict",
                "detector",
                None,
                closest,
                self.field,
                version=version,
                risk=risk,
                draw=draw(settings.seed, item),
            )
            if room > 0 and closest and risk is not None and risk <= self.limit(closest):
                is_audit = random.Random(f"{settings.seed} {item}").random() < chance
                room, cap = room - is_audit, self.own_caps.get(closest, settings.max_error)
                decisions.append(
                    replace(
                        decision,
                        outcome="audit" if is_audit else "filed",
                        max_error=cap,
                        audit_chance=chance,
                    )
                )
            else:
                decisions.append(
                    replace(decision, outcome="unreadable" if verdict.error else "review")
                )
        return decisions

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


def _stops(measured: Sequence[Record], classes: Classes, max_error: float) -> dict[int, Stop]:
    """The classes whose latest answers fail."""
    by_class, stops = defaultdict[int, list[Record]](list), {}
    for each in measured:
        by_class[each["closest"]].append(each)
    for number, own in by_class.items():
        latest = own[:_ANSWERS_OF_A_CLASS][::-1]
        risks, wrong = np.array([(each["risk"], each["wrong"]) for each in latest]).T
        if wrong.any() and (start := controller.failing_since(risks, wrong, max_error)) is not None:
            others = Counter(each["answer"] for each in latest[start:] if each["wrong"])
            ((instead, count),), answers = others.most_common(1), len(latest) - start
            is_renamed = (
                count >= _RENAMED * answers and classes[instead].since > classes[number].since
            )
            stops[number] = Stop(answers, others.total(), instead if is_renamed else None)
    return stops
