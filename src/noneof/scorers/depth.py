"""Data depth: how central a row is among the rows of its predicted class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.errors import NoneofError
from noneof.scorers.base import Scorer, class_numbers, is_between, is_count
from noneof.scorers.gaussian import predicted_members, squared_distances
from noneof.support.arrays import Array, unit_length

_BLOCK = 64


@dataclass(kw_only=True, eq=False)
class IRW(Scorer):
    """Minus the integrated rank-weighted depth in the predicted class (Colombo et al. 2022).

    Depth is the mean, over random `directions`, of min(F, 1 - F), where F is the share of the
    class's rows that project below the input. A row of depth zero scores its distance to the class
    mean instead, so that far rows do not tie. Without `logits`, the nearest mean is the prediction.
    """

    takes = ("logits",)
    directions: int = 1000
    seed: int = 0

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, logits: ArrayLike | None = None
    ) -> Self:
        rows = self._training_rows(X)
        classes = class_numbers(y, len(rows))
        members = predicted_members(classes, None if logits is None else self._logits(logits, rows))
        draws = np.random.default_rng(self.seed).standard_normal((self.directions, rows.shape[1]))
        self.directions_ = unit_length(draws)
        self.origin_ = rows.mean(axis=0)
        self.spread_ = np.sqrt(rows.var(axis=0).sum()) or 1.0
        self.means_ = np.stack([rows[member].mean(axis=0) for member in members])
        self.bounds_ = np.cumsum([0, *map(len, members)])
        # (directions, rows), sorted within each class's stretch of columns.
        ordered = np.vstack([np.sort(self._project(rows[m]), axis=0) for m in members])
        self.sorted_ = np.ascontiguousarray(ordered.T)
        return self

    def score_samples(self, X: ArrayLike, *, logits: ArrayLike | None = None) -> Array:
        rows = self._query_rows(X)
        distances = squared_distances(rows - self.origin_, self.means_ - self.origin_)
        preference = -distances if logits is None else self._logits(logits, rows)
        if preference.shape != distances.shape:
            raise NoneofError(f"IRW needs logits for {len(self.means_)} classes.")
        predicted = preference.argmax(axis=1)
        depth = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            depth[block] = self._depth(self._project(rows[block]), predicted[block])
        distance = np.sqrt(distances[np.arange(len(rows)), predicted]) / self.spread_
        return np.where(depth > 0, -depth, 1e-3 * distance)

    def _project(self, rows: Array) -> Array:
        return np.asarray((rows - self.origin_) @ self.directions_.T, dtype=np.float32)

    def _depth(self, projections: Array, classes: Array) -> Array:
        """Bisects every row and direction at once."""
        table = self.sorted_.ravel()
        sizes = np.diff(self.bounds_)[classes, None]
        first = self.bounds_[classes, None] + self.sorted_.shape[1] * np.arange(len(self.sorted_))
        at, left = first.copy(), sizes.copy()
        while left.max() > 1:
            half = left // 2
            at += half * (table.take(at + half) < projections)
            left -= half
        below = (at - first + (table.take(at) < projections)) / sizes
        return np.asarray(np.minimum(below, 1 - below).mean(axis=1))

    def _check_params(self) -> None:
        self._require("directions", is_count(self.directions), "a whole number from 1")
        usable = isinstance(self.seed, int) and is_between(self.seed, 0, np.inf)
        self._require("seed", usable, "a whole number from 0")
