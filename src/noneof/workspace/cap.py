"""The live cap: from the ledger to what is filed, what is audited, and which classes are stopped."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noneof.inputs.example import Label
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.support.arrays import Array
from noneof.workspace import controller, tallies
from noneof.workspace.classes import Classes
from noneof.workspace.controller import NOTHING, ErrorCurve
from noneof.workspace.ledger import AMONG, Ledger
from noneof.workspace.settings import WorkspaceSettings
from noneof.workspace.tallies import Tally

# How many of the latest items show the traffic, and how many of the latest answers its errors.
TRAFFIC = 1000
ANSWERS = 3000
_ANSWERS_OF_A_CLASS = 40
# A stopped class seems to be renamed if this share of its answers names one newer class.
_RENAMED = 2 / 3
_ASKED = "answer NOTNULL AND outcome != 'filed' AND risk NOTNULL"


@dataclass(frozen=True)
class Decision:
    outcome: str
    max_error: float | None = None
    audit_chance: float | None = None


class Cap:
    """The limits on the risk that follow from the ledger as it is now."""

    def __init__(self, ledger: Ledger, settings: WorkspaceSettings) -> None:
        self.settings, self.classes = settings, Classes(ledger)
        self.own_caps = own_caps(settings, self.classes)
        asked = ledger.run(
            f"SELECT risk, answer != closest, lot NOTNULL OR outcome = 'audit' FROM items WHERE {_ASKED} "
            f"AND closest NOT {AMONG} ORDER BY judged DESC, number DESC LIMIT ?",
            list(self.classes.stops),
            ANSWERS,
        )
        risks, wrong, is_random = np.array(list(map(tuple, asked)), float).reshape(-1, 3).T
        # At a start without labels, the chosen questions are a small and odd part of the pile.
        is_start = ledger.note("pile") is not None and len(asked) < ANSWERS
        self.answers = int(is_random.sum()) if is_start else len(asked)
        self._curve = ErrorCurve.of(
            risks, wrong, min([settings.max_error, *self.own_caps.values()])
        )
        latest = ledger.run("SELECT closest, risk FROM items ORDER BY number DESC LIMIT ?", TRAFFIC)
        self._traffic = [(name, risk) for name, risk in latest if self._may_be_filed(name, risk)]
        self._traffic_size = max(len(latest), 1)

        by_class = tallies.by_class(ledger)
        others = Tally.total(t for name, t in by_class.items() if name not in self.own_caps)
        self._usual_limit = self._limit(self._risks_of(None), settings.max_error, others)
        self._own_limits = {
            name: self._limit(self._risks_of(name), share, by_class.get(name, Tally()))
            for name, share in self.own_caps.items()
        }
        self._usually_filed = np.array([r for name, r in self._traffic if r <= self.limit(name)])

    @property
    def filed_share(self) -> float:
        """Of the latest items, were they to come again."""
        return len(self._usually_filed) / self._traffic_size

    def lacking(self, max_error: float | None = None) -> int:
        """How many more answers this cap needs before anything is filed under it."""
        needed = controller.answers_needed(max_error or self.settings.max_error)
        return max(min(needed, ANSWERS) - self.answers, 0)

    def filed_share_under(self, max_error: float) -> float:
        risks = np.array([risk for _, risk in self._traffic])
        return float(np.sum(risks <= self._curve.limit(risks, max_error)) / self._traffic_size)

    def limit(self, name: Label) -> float:
        return self._own_limits.get(name, self._usual_limit)

    def decide(
        self, items: Sequence[tuple[int, Label | None, float | None]], room: float
    ) -> list[Decision]:
        """For each item's number, class and risk. Filing stops once there is no `room` for audits."""
        settings, risks = self.settings, np.array([risk or 0 for *_, risk in items])
        chances = controller.audit_chances(risks, self._usually_filed, settings.audit).tolist()
        decisions = []
        for (number, name, risk), chance in zip(items, chances, strict=True):
            is_open = room > 0 and self._may_be_filed(name, risk)
            if not is_open or name is None or risk is None or risk > self.limit(name):
                decisions.append(Decision("review"))
                continue
            is_audit = random.Random(f"{settings.seed} {number}").random() < chance
            room -= is_audit
            max_error = self.own_caps.get(name, settings.max_error)
            decisions.append(Decision("audit" if is_audit else "filed", max_error, chance))
        return decisions

    def _may_be_filed(self, name: Label | None, risk: float | None) -> bool:
        is_class = name in self.classes.since and name != NONE_OF_THESE
        return risk is not None and is_class and name not in self.classes.stops

    def _risks_of(self, own: Label | None) -> Array:
        """Of a class that has its own cap, or of all the others."""
        groups = ((name if name in self.own_caps else None, risk) for name, risk in self._traffic)
        return np.array([risk for group, risk in groups if group == own])

    def _limit(self, risks: Array, max_error: float, tally: Tally) -> float:
        if self.lacking(max_error):
            return NOTHING
        return self._curve.limit(risks, controller.aim(max_error, tally))


def own_caps(settings: WorkspaceSettings, classes: Classes) -> dict[Label, float]:
    """None is above the overall cap, which could not hold otherwise."""
    caps: dict[Label, float] = {}
    for written, share in settings.max_error_by_class.items():
        if (name := classes.present(written)) is not None:
            caps[name] = min(share, caps.get(name, settings.max_error))
    return caps


def check_classes(ledger: Ledger, names: Iterable[Label], max_error: float) -> None:
    """Stops each of these classes whose answers fail, and restarts each that is right again."""
    since = Classes(ledger).since
    for name in set(names) & since.keys():
        latest = ledger.run(
            f"SELECT risk, answer FROM items WHERE closest = ? AND {_ASKED} "
            "ORDER BY judged DESC, number DESC LIMIT ?",
            name,
            _ANSWERS_OF_A_CLASS,
        )[::-1]
        risks, answers = np.array([risk for risk, _ in latest]), [answer for _, answer in latest]
        wrong = np.array([answer != name for answer in answers], dtype=bool)
        start = controller.failing_since(risks, wrong, max_error)
        stop = None if start is None else _why(name, answers[start:], since)
        ledger.run("UPDATE classes SET stop = ? WHERE key = ?", stop, label_key(name))


def _why(name: Label, answers: list[Label], since: dict[Label, float]) -> dict[str, Any]:
    wrong = Counter(answer for answer in answers if answer != name)
    ((instead, count),) = wrong.most_common(1)
    is_renamed = count >= _RENAMED * len(answers) and since.get(instead, 0) > since[name]
    renamed_to = instead if is_renamed else None
    return {"answers": len(answers), "wrong": wrong.total(), "renamed_to": renamed_to}
