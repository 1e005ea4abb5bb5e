"""What a batch's p-values say as a whole."""

import numpy as np

from noneof.detector.calibration.conformal import threshold_rank
from noneof.support.arrays import Array
from noneof.support.binomial import beta_binomial

# Few unknown inputs have a p-value above this, and known ones are spread evenly.
_SURELY_KNOWN = 0.2


def drift_p_value(flagged: int, rows: int, cutoff: float, calibration_rows: int) -> float:
    """The chance of so many flags or more, if the batch is like the calibration rows.

    All rows share one threshold, whose true rate is Beta-distributed, so the count is beta-binomial.
    """
    rank = threshold_rank(cutoff, calibration_rows)
    chances = beta_binomial(rows, rank, calibration_rows + 1 - rank)[flagged:]
    return min(float(chances.sum()), 1.0)


def unknown_share(p_values: Array) -> float:
    """Storey's estimate. It is too low when unknown inputs look much like known ones."""
    return max(1 - float(np.mean(p_values > _SURELY_KNOWN)) / (1 - _SURELY_KNOWN), 0.0)


def discovery_cutoff(p_values: Array, rate: float) -> float:
    """Benjamini-Hochberg: the largest p-value to flag, so that `rate` of the flags are false."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / len(ordered)]
    return float(passing.max(initial=0))
