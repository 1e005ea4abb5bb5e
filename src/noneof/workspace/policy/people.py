"""What the answers show of those who give them: who trusts the suggestion, and what a system reports."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from noneof.support.binomial import binomial
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.ledger import Ledger

Reporting = Literal["audits", "outcomes", "moves"]
_LATEST_FILED = 1000
# Outcomes take the place of audits once they have come for this share of the older half of those.
_COVERED = 0.8
_FEWEST_OUTCOMES = 25
# Only moves are being posted if this share of the answers on filed items names another class.
_MOSTLY_WRONG = 0.8
_FEWEST_MOVES = 3
_FEWEST_OPEN = 5
# Someone trusts the suggestion if they differ from it under this share as often, and hardly by chance.
_FAR_FEWER = 0.7
_BY_CHANCE = 0.005
_LATEST_MARKED = 300


@dataclass(frozen=True)
class Trust:
    """How often someone's answers named another class than the detector, on questions of one kind."""

    marked: float
    blind: float


def reporting(ledger: Ledger, field: int) -> Reporting:
    """How word of the filed items comes back: by audits, for every item, or only for the wrong ones."""
    latest = ledger.queries.filed(field, _LATEST_FILED)
    told = [wrong for _, wrong in latest if wrong is not None]
    still_open = sum(is_audit and wrong is None for is_audit, wrong in latest)
    if still_open >= _FEWEST_OPEN and sum(told) >= max(_FEWEST_MOVES, _MOSTLY_WRONG * len(told)):
        return "moves"
    older = [wrong is not None for is_audit, wrong in latest[len(latest) // 2 :] if not is_audit]
    return "outcomes" if sum(older) >= max(_FEWEST_OUTCOMES, _COVERED * len(older)) else "audits"


def trusting(measured: Sequence[Record]) -> dict[str | None, Trust]:
    """Those whose marked answers agree with the detector far more than their blind ones.

    Which questions are blind is drawn at random, so both kinds should differ as often for their risk.
    """
    by_person = defaultdict[tuple[str | None, str], list[tuple[float, bool]]](list)
    for row in measured:
        if row["outcome"] == "review" and (row["evidence"] == "marked" or row["draw"] is not None):
            by_person[row["person"], row["evidence"]].append((row["risk"], row["differed"]))
    found = {}
    for person in [
        who for who, kind in by_person if kind == "marked" and (who, "blind") in by_person
    ]:
        own = by_person[person, "marked"][:_LATEST_MARKED], by_person[person, "blind"]
        (risk, differed), (blind_risk, blind_differed) = (np.sum(each, axis=0) for each in own)
        if differed * blind_risk < _FAR_FEWER * blind_differed * risk:
            chances = binomial(int(differed + blind_differed), risk / (risk + blind_risk))
            if chances[: int(differed) + 1].sum() < _BY_CHANCE:
                # The blind share is given for questions as risky as the marked ones.
                expected = (
                    min(blind_differed / blind_risk * risk / len(own[0]), 1) if blind_risk else 1
                )
                found[person] = Trust(float(differed / len(own[0])), float(expected))
    return found
