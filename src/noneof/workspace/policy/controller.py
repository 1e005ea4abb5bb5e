"""The statistics of the live cap. `benchmarks.controller` and `replay` chose the constants."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from noneof.support.arrays import Array
from noneof.workspace.ledger.tallies import Tally

NOTHING = -1.0
# The limit aims to keep the whole of this interval under the cap.
LEVEL = 0.95
# Filing starts once answers without an error would show the cap to hold with this confidence.
_TO_START = 0.9
# What the interval has beyond the cap is made up for over so many items.
_HORIZON = 500
# The least share of the cap to aim at: while that is in doubt, and once it is exceeded.
_AIM_IN_DOUBT = 0.8
_AIM_WHEN_EXCEEDED = 1 / 3
# The curve stays near the detector's own word for its risks: in its slope, its level and its trend.
# The slope is held hardest, since an error in it is largest where the fewest answers are.
_PULL = np.array([100.0, 1.0, 1.0])
# But the surest verdicts are seldom checked, so it starts from this risk, or this share of a strict cap.
_LEAST_RISK = 0.01
_OF_THE_CAP = 0.2
# The curve's trend is counted over so many answers.
_SPAN = 500
_EDGE = 1e-3
# This share of the audits is spread evenly, since even the surest answers can turn wrong.
_EVEN_AUDITS = 0.5
# A class has failed if it is right only so often, as a share of what its risks say.
_FAILED = 0.2
# Log odds of that at which it is stopped, and at which they stop rising.
_STOP = 5.5
_CEILING = 8.0


def error_count(tally: Tally) -> float:
    """Estimates how many filed items are wrong. The answered audits stand for them all."""
    return tally.error_weight * tally.filed / tally.audit_weight if tally.audits else 0.0


def error_interval(tally: Tally) -> tuple[float, float]:
    """The counts between which the errors lie, whatever the open audits and second looks will show."""
    tail = (1 - LEVEL) / 2
    is_settled = not (tally.open_audits or tally.awaited or tally.disputed)
    at_best, at_worst = (tally, tally) if is_settled else (_at_best(tally), _at_worst(tally))
    # Items that are known to be wrong, or right, bound the count whatever the sample says.
    least, most = (
        at_best.errors + tally.corrected,
        tally.filed - tally.audits + tally.errors - tally.confirmed,
    )
    low, high = max(error_bound(at_best, tail), least), error_bound(at_worst, 1 - tail)
    return min(low, most), min(high if high >= low else low + high, most)


def _at_best(tally: Tally) -> Tally:
    """The counts if all that is open turns out right."""
    return replace(
        tally,
        audits=tally.audits + tally.open_audits + tally.awaited,
        audit_weight=tally.audit_weight + tally.open_weight + tally.awaited,
        errors=tally.errors - tally.disputed,
        error_weight=tally.error_weight - tally.disputed_weight,
        error_squares=tally.error_squares - tally.disputed_squares,
    )


def _at_worst(tally: Tally) -> Tally:
    """The counts if every open audit fails."""
    return replace(
        tally,
        audits=tally.audits + tally.open_audits,
        audit_weight=tally.audit_weight + tally.open_weight,
        errors=tally.errors + tally.open_audits,
        error_weight=tally.error_weight + tally.open_weight,
        error_squares=tally.error_squares + tally.open_squares,
    )


def error_bound(tally: Tally, level: float) -> float:
    """The count that the errors stay under with this probability.

    It is Fay and Feuer's gamma interval for a weighted sum of rare events, on the errors not found.
    Its upper end adds one more error of the mean weight, as Tiwari et al. do, and not of the largest.
    """
    from scipy.special import gammaincinv

    if not tally.audits:
        return tally.filed if level > 0.5 else 0.0
    scale = tally.filed / tally.audit_weight
    mean = scale * tally.error_weight - tally.errors
    variance = scale**2 * tally.error_squares - scale * tally.error_weight
    if level > 0.5:  # The next audit might have failed.
        weight = tally.filed_weight / tally.audit_weight
        mean, variance = mean + weight - 1, variance + weight * (weight - 1)
    unseen = max(mean, 0)
    if min(mean, variance) > 1e-6:
        unseen = gammaincinv(mean**2 / variance, level) * variance / mean
    return float(min(tally.errors + unseen, tally.filed))


def is_exceeded(tally: Tally) -> bool:
    return error_interval(tally)[0] > tally.allowed_errors + 1e-9


def is_kept(tally: Tally) -> bool:
    return tally.filed > 0 and error_interval(tally)[1] <= tally.allowed_errors + 1e-9


def aim(max_error: float, tally: Tally) -> float:
    """The share of errors to aim for next. Errors that were spared earlier are not spent."""
    if is_exceeded(tally):
        return _AIM_WHEN_EXCEEDED * max_error
    answered = replace(tally, open_audits=0, open_weight=0, open_squares=0)
    debt = max(error_interval(answered)[1] - tally.allowed_errors, 0) if tally.audits else math.inf
    return max(max_error - debt / _HORIZON, _AIM_IN_DOUBT * max_error)


def answers_needed(max_error: float) -> int:
    """How many answers filing waits for.

    Fewer could not show the cap to hold, even with no error among them.
    """
    return math.ceil(math.log1p(-_TO_START) / math.log1p(-max_error))


@dataclass(frozen=True)
class ErrorCurve:
    """How often inputs of each risk are wrong in this traffic: a logistic regression on its log odds."""

    weights: Array
    least_risk: float

    @classmethod
    def of(cls, risks: Array, wrong: Array, max_error: float) -> Self:
        """Fits the curve.

        From items that a person was asked about, the latest first.

        Asking went by their risk, so they need no weights. A trend counts only if it is for the worse.
        """
        from scipy.optimize import minimize

        least_risk, usual = min(_LEAST_RISK, _OF_THE_CAP * max_error), np.array([1.0, 0.0, 0.0])
        cues = np.column_stack([_cues(risks, least_risk), np.arange(len(risks)) / _SPAN])

        def loss(weights: Array) -> tuple[float, Array]:
            log_odds, moved = cues @ weights, weights - usual
            misfit = np.sum(np.logaddexp(0, log_odds) - wrong * log_odds)
            slope = cues.T @ (_chance(log_odds) - wrong)
            return misfit + _PULL @ moved**2, slope + 2 * _PULL * moved

        bounds = [(0, None), (None, None), (None, 0)]
        return cls(minimize(loss, usual, jac=True, bounds=bounds).x[:2], least_risk)

    def limit(self, traffic: Array, share: float) -> float:
        """The largest risk up to which at most this share of such traffic is wrong."""
        risks = np.sort(traffic)
        errors = np.cumsum(_chance(_cues(risks, self.least_risk) @ self.weights))
        # Inputs of one risk are filed together or not at all.
        is_last = np.diff(risks, append=np.inf) > 0
        fits = is_last & (errors <= share * np.arange(1, len(risks) + 1))
        return float(risks[fits].max(initial=NOTHING))


def audit_chances(risks: Array, usually_filed: Array, audit: float) -> Array:
    """The chance of an audit for each filed item.

    Riskier items get more, which narrows the estimate. On such traffic their mean is `audit`.
    """
    usual = np.sqrt(usually_filed + _EDGE).mean() if len(usually_filed) else 1.0
    uneven = min(1 - _EVEN_AUDITS, 1 - audit)
    return np.asarray(np.minimum(audit * (1 - uneven + uneven * np.sqrt(risks + _EDGE) / usual), 1))


def failing_since(risks: Array, wrong: Array, max_error: float) -> int | None:
    """Page's CUSUM over a class's answers, oldest first: where the run began that has it stopped."""
    usual = np.clip(risks, max_error, 1 - _EDGE)
    evidence = np.where(wrong, np.log((1 - _FAILED * (1 - usual)) / usual), math.log(_FAILED))
    odds, start, is_stopped = 0.0, 0, False
    for position, step in enumerate(evidence.tolist()):
        odds = min(odds + step, _CEILING)
        is_stopped = is_stopped or odds >= _STOP
        if odds <= 0:
            odds, start, is_stopped = 0.0, position + 1, False
    return start if is_stopped else None


def _cues(risks: Array, least_risk: float) -> Array:
    shares = np.minimum(least_risk + (1 - least_risk) * risks, 1 - _EDGE)
    return np.column_stack([np.log(shares / (1 - shares)), np.ones(len(shares))])


def _chance(log_odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))
