"""Tells the first page of a document from a later one, having seen the user's own files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.detector.evidence.evidence import Evidence
from noneof.detector.pooling.features import Features
from noneof.scorers.kernel import centred, kernel, left_out, origin_of
from noneof.support.arrays import Array

_FEWEST_LATER_PAGES = 5
_MOST_PAGES = 4000
# These were chosen by `benchmarks.mailroom`.
_SHARPNESS = 1.5
_RIDGE = 0.3
_PAIRINGS = 4


@dataclass(frozen=True)
class FirstPages:
    """A kernel ridge says how much a page looks like a first one.

    A logistic regression weighs that with how like the page before it is, part by part and in class.
    """

    origin: Array
    parts: Array
    pages: Array
    coefficients: Array
    cue_weights: Array
    bias: Array

    @classmethod
    def learn(cls, evidence: Evidence, shares_of: Callable[[Features], Array]) -> Self | None:
        """None if too few of the detector's files have several pages."""
        if evidence.extractor.loader.kind != "documents":
            return None
        rows, rng = evidence.rows, np.random.default_rng(evidence.seed)
        files = rng.permutation(evidence.split.known())
        files = files[rows.features.counts[files].cumsum() <= _MOST_PAGES]
        features = rows.features.take(files)
        vectors, firsts = features.views[0].vectors, features.starts
        later = np.setdiff1d(np.arange(len(vectors)), firsts)
        if len(later) < _FEWEST_LATER_PAGES:
            return None
        parts = np.array(evidence.labelled.parts.get(0) or vectors.shape[1:])
        origin = origin_of(vectors, parts)
        pages, targets = centred(vectors, origin, parts), np.ones(len(vectors))
        targets[later] = -1
        precision = np.linalg.inv(kernel(pages, pages, _SHARPNESS) + _RIDGE * np.eye(len(pages)))
        coefficients = precision @ targets
        # Each page's look is that which it would have had, had its group not been learned.
        looks = left_out(precision, targets, np.repeat(rows.groups[files], features.counts))
        # In a batch, a first page follows the last page of any other file.
        lasts = firsts + features.counts - 1
        others = np.concatenate([np.roll(lasts, n) for n in range(1, _PAIRINGS + 1)])
        now, before = np.r_[np.tile(firsts, _PAIRINGS), later], np.r_[others, later - 1]
        cues = _cues(pages, parts, looks, shares_of(features), now, before)
        weights, bias = _regression(cues, targets[now] > 0)
        return cls(origin, parts, pages, coefficients, weights, bias)

    def log_odds(self, vectors: Array, shares: Array) -> Array:
        """That each page but the first of a batch starts a document."""
        pages, now = centred(vectors, self.origin, self.parts), np.arange(1, len(vectors))
        looks = kernel(pages, self.pages, _SHARPNESS) @ self.coefficients
        cues = _cues(pages, self.parts, looks, shares, now, now - 1)
        return np.asarray(cues @ self.cue_weights + self.bias)


def _regression(cues: Array, is_first: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(cues)
    row_weights = np.where(is_first, 1 / _PAIRINGS, 1)
    fitted = LogisticRegression().fit(scaler.transform(cues), is_first, row_weights)
    weights = fitted.coef_[0] / scaler.scale_
    return weights, fitted.intercept_ - weights @ scaler.mean_


def _cues(
    pages: Array, parts: Array, looks: Array, shares: Array, now: Array, before: Array
) -> Array:
    likeness = np.add.reduceat(pages[now] * pages[before], np.cumsum(parts) - parts, axis=1)
    same_class = np.vecdot(shares[now], shares[before])
    return np.column_stack([looks[now], looks[before], likeness, same_class])
