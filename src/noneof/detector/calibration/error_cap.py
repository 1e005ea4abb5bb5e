"""Which inputs may be filed without review, so that at most a chosen share of those is wrong.

This is Learn then Test (Angelopoulos et al. 2021), with binomial tests in a fixed sequence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from noneof.support.arrays import Array

USUAL_GUARANTEE = 0.9
# The shares of the inputs at which a sequence of tests starts, so that one early error ends little.
_STARTS = (0.25, 0.6)
_NOTHING = -1.0


@dataclass(frozen=True)
class ErrorCap:
    #: The p-value up to which the sample's inputs counted as flagged.
    cutoff: float
    #: For each class, the largest risk at which an input is filed.
    limits: Sequence[float]

    def allows(self, closest: Array, p_values: Array, risks: Array) -> Array:
        return np.asarray((p_values > self.cutoff) & (risks <= np.array(self.limits)[closest]))


def rows_needed(max_error: float, level: float) -> int:
    """The fewest rows that can show the cap to hold, even with no error among them."""
    return math.ceil(math.log(level) / math.log1p(-max_error))


def largest_safe_risk(risk: Array, wrong: Array, max_error: float, level: float) -> float:
    """Up to it, the share of errors is within the cap, but with a probability of `level`."""
    from scipy.special import bdtr

    order = np.argsort(risk, kind="stable")
    risk, filed, errors = risk[order], np.arange(1, len(risk) + 1), np.cumsum(wrong[order])
    chances = bdtr(errors, filed, max_error)
    # Inputs of one risk are filed together or not at all.
    candidates = np.flatnonzero(np.diff(risk, append=np.inf) > 0)
    least = rows_needed(max_error, level / len(_STARTS))
    wanted = [min(max(share * len(risk), least), len(risk)) - 1 for share in _STARTS]
    starts = np.unique(np.searchsorted(candidates, wanted)).tolist()
    best, budget = _NOTHING, 0.0
    for place, row in enumerate(candidates.tolist()):
        budget += level / len(starts) * (place in starts)
        if budget and chances[row] <= budget:
            best = float(risk[row])
        else:
            budget = 0.0  # A test that fails has spent its share of the level.
    return best
