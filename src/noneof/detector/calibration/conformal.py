"""Scores to conformal p-values, and false-alarm rates to cut-offs on them."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from noneof.errors import NoneofError
from noneof.support.arrays import Array
from noneof.support.binomial import binomial


def p_values(held_out: Sequence[Array], scores: Sequence[Array]) -> Array:
    """(1 + held-out scores that are at least the input's) / (1 + held-out scores).

    There is one entry in each argument for each scorer: a single one after a plain split, and one
    for each fold under CV+. An input is compared only with scores from the same scorer, because
    scorers fitted on few rows differ in scale. Each array of `held_out` is sorted.
    """
    at_least = sum(
        len(known) - np.searchsorted(known, new - _slack(known), side="left")
        for known, new in zip(held_out, scores, strict=True)
    )
    return np.asarray((1 + at_least) / (1 + sum(map(len, held_out))))


def _slack(known: Array) -> float:
    """A repeat of a held-out row must tie with it, whichever way its last bits were rounded."""
    if not len(known):
        return 0.0
    return 1e-4 * float(known[len(known) * 9 // 10] - known[len(known) // 10])


def threshold_rank(cutoff: float, rows: int) -> int:
    """k such that `cutoff` flags what scores above the k-th largest of so many held-out scores."""
    return math.floor(cutoff * (rows + 1) + 1e-9)


def check_share(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, Real) and 1e-12 < float(value) < 1):
        raise NoneofError(f"The {name} is {value!r}. Give one share between 0 and 1, such as 0.05.")


def rows_needed(false_alarm: float, guarantee: float | None = None) -> int:
    """The fewest held-out rows with which anything can be flagged."""
    for name, value in {"false-alarm rate": false_alarm, "guarantee": guarantee}.items():
        check_share(name, value)
    plain = math.ceil(1 / false_alarm - 1 - 1e-9)
    if guarantee is None:
        return plain
    return max(plain, math.ceil(math.log1p(-guarantee) / math.log1p(-false_alarm)))


def describe_rate(false_alarm: float, guarantee: float | None) -> str:
    rate = f"A false-alarm rate of {100 * false_alarm:g}%"
    return f"{rate} with a guarantee of {guarantee:g}" if guarantee else rate


def cutoff(rows: int, false_alarm: float, guarantee: float | None = None) -> float:
    """The largest p-value that is flagged, given so many held-out rows.

    Flagging above the k-th largest held-out score has a true rate of Beta(k, rows + 1 - k). Under a
    guarantee, k is the largest for which that stays within `false_alarm` with this probability.
    """
    if rows < (needed := rows_needed(false_alarm, guarantee)):
        raise NoneofError(
            f"{describe_rate(false_alarm, guarantee)} needs at least {needed:,} calibration rows, "
            f"but there are {rows:,}. Add known examples, or raise the rate."
        )
    if guarantee is None:  # A rate that was rounded to just under the least one means that one.
        return max(false_alarm, 1 / (rows + 1))
    k = np.count_nonzero(binomial(rows, false_alarm).cumsum()[:rows] <= 1 - guarantee + 1e-12)
    return min(int(k) / (rows + 1), false_alarm)
