"""The live cap: from the ledger to what is filed, what is audited, and which classes are stopped."""

import random
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noneof.support.arrays import Array
from noneof.verdict import Verdict
from noneof.workspace.ledger import history
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, number_of
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision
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


class Cap:
    """The limits on the risk that follow from the ledger as it is now. Classes go by their numbers."""

    def __init__(
        self, ledger: Ledger, settings: WorkspaceSettings, field: int = FIRST_FIELD
    ) -> None:
        self.settings, self.field, self.classes = settings, field, ledger.classes.now()
        self.own_caps = _own_caps(settings, self.classes, field)
        self.reporting = people.reporting(ledger, field)
        measured = ledger.queries.measured(field, ANSWERS)
        if (
            self.reporting == "moves"
        ):  # Then an answer on a filed item says only that it was picked out.
            measured = [each for each in measured if each["outcome"] == "review"]
        self.trusting = people.trusting(measured)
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
        past = history.remaining(ledger, self.classes, field, len(blind))
        asked = [(e["risk"], e["wrong"]) for e in blind if e["closest"] not in self.stops]
        # At a start without labels, the chosen questions are a small and odd part of what came.
        self._is_start = ledger.note("pile") is not None and len(measured) < ANSWERS
        random_ones = sum(e["draw"] is not None or e["outcome"] != "review" for e in blind)
        asked += [(each.risk, each.wrong) for each in past if each.risk is not None]
        self.answers = random_ones if self._is_start else len(asked)
        risks, wrong = np.array(asked, float).reshape(-1, 2).T
        self._curve = ErrorCurve.of(
            risks, wrong, min([settings.max_error, *self.own_caps.values()])
        )
        latest += [(each.closest, each.risk) for each in past[: max(TRAFFIC - 2 * len(latest), 0)]]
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

    def decide(
        self, verdicts: Mapping[int, Verdict], version: int, room: float, copies: Container[int]
    ) -> list[Decision]:
        """A decision on each item's verdict. Filing stops once there is no `room` for more audits."""
        settings, risks = self.settings, np.array([each.risk or 0 for each in verdicts.values()])
        chances = controller.audit_chances(risks, self._usually_filed, settings.audit).tolist()
        # Until filing starts, every answer is needed as a measure.
        is_measuring, decisions = self.lacking() > 0 and not self._is_start, []
        for (item, verdict), chance in zip(verdicts.items(), chances, strict=True):
            closest = number_of(self.classes.find(verdict.closest, self.field))
            risk = None if verdict.review else verdict.risk
            # A stopped class is always asked blind, so its answers compare with no marked ones.
            is_drawn = item not in copies and closest not in self.stops
            made: dict[str, Any] = {"draw": draw(settings.seed, item) if is_drawn else None}
            if room <= 0 or risk is None or risk > self.limit(closest):
                has_no_class = verdict.status == "unknown" or closest in self.stops
                made["outcome"] = "unreadable" if verdict.error else "review"
                made["blind"] = is_measuring or has_no_class or made["draw"] is not None
            elif item in copies:
                made["outcome"] = "filed"
            else:
                by_system = self.reporting == "outcomes"
                is_audit = (
                    not by_system and random.Random(f"{settings.seed} {item}").random() < chance
                )
                made |= {"outcome": "audit" if is_audit else "filed", "blind": True}
                made["audit_chance"], room = 1 if by_system else chance, room - is_audit
                made["max_error"] = self.own_caps.get(closest or 0, settings.max_error)
            made |= {"label": closest, "field": self.field, "version": version, "risk": risk}
            decisions.append(Decision(item, "verdict", "detector", **made))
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
        if not any(each["wrong"] for each in own[:_ANSWERS_OF_A_CLASS]):
            continue
        latest = own[:_ANSWERS_OF_A_CLASS][::-1]
        risks, wrong = np.array([(each["risk"], each["wrong"]) for each in latest]).T
        if (start := controller.failing_since(risks, wrong, max_error)) is not None:
            others = Counter(each["answer"] for each in latest[start:] if each["wrong"])
            ((instead, count),), answers = others.most_common(1), len(latest) - start
            is_renamed = (
                count >= _RENAMED * answers and classes[instead].since > classes[number].since
            )
            stops[number] = Stop(answers, others.total(), instead if is_renamed else None)
    return stops
