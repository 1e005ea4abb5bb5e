"""Distances under Gaussians fitted to the classes. All are fitted in float64."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.errors import NoneofError
from noneof.scorers.base import Scorer, class_numbers, is_between
from noneof.scorers.gaussian import (
    class_means,
    predicted_members,
    squared_distances,
    squared_norms,
    whitening,
)
from noneof.support.arrays import Array, unit_length


@dataclass(kw_only=True, eq=False)
class Mahalanobis(Scorer):
    """min over classes of (h - μ)ᵀΣ⁻¹(h - μ), with one Σ for all (Lee et al. 2018).

    `shrinkage` moves Σ towards a sphere of the same trace. `normalise` scales rows to unit length
    first (Mahalanobis++, Müller and Hein 2025).
    """

    shrinkage: float = 0.01
    normalise: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        rows = self._scaled(self._training_rows(X))
        self._fit_classes(rows, class_numbers(y, len(rows)))
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        return np.asarray(self._distances(self._centred(X)).min(axis=1))

    def _fit_classes(self, rows: Array, classes: Array) -> None:
        means = class_means(rows, classes)
        self.origin_ = rows.mean(axis=0)
        # With one row a class there is no spread within classes, so borrow the spread between.
        deviations = rows - (means[classes] if len(means) < len(rows) else self.origin_)
        self.whitening_ = whitening(deviations, self.shrinkage)
        self.centres_ = (means - self.origin_) @ self.whitening_

    def _distances(self, centred: Array) -> Array:
        return squared_distances(centred @ self.whitening_, self.centres_)

    def _centred(self, X: ArrayLike) -> Array:
        return np.asarray(self._scaled(self._query_rows(X)) - self.origin_)

    def _scaled(self, rows: Array) -> Array:
        return unit_length(rows.astype(np.float64)) if self.normalise else rows

    def _check_params(self) -> None:
        self._require("shrinkage", is_between(self.shrinkage, 0, 1), "a number from 0 to 1")
        self._require("normalise", self.normalise in (True, False), "true or false")


class RelativeMahalanobis(Mahalanobis):
    """The Mahalanobis distance less that under one Gaussian over all rows (Ren et al. 2021)."""

    min_classes = 2
    curvature_: Array
    slopes_: Array

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        super().fit(X, y)
        # One row's cost is reading these. Shrunk, they lose no more in float32 than its vector has.
        if np.asarray(X).dtype == np.float32 and self.shrinkage >= 0.01 and self.normalise:
            self.curvature_ = self.curvature_.astype(np.float32)
            self.slopes_ = self.slopes_.astype(np.float32)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        centred = self._centred(X).astype(self.curvature_.dtype, copy=False)
        nearest = (centred @ self.slopes_ + self.offsets_).min(axis=1)
        return np.asarray(nearest + np.einsum("ij,ij->i", centred @ self.curvature_, centred))

    def _fit_classes(self, rows: Array, classes: Array) -> None:
        super()._fit_classes(rows, classes)
        # Multiplied out, the two distances share one square matrix, which halves the work.
        within, centres = vars(self).pop("whitening_"), vars(self).pop("centres_")
        overall = whitening(rows - self.origin_, self.shrinkage)
        self.curvature_ = within @ within.T - overall @ overall.T
        self.slopes_, self.offsets_ = -2 * within @ centres.T, squared_norms(centres)


class ClassMahalanobis(Mahalanobis):
    """The distance to the predicted class, under that class's own Σ (Sabah 2023).

    A class with no more rows than dimensions uses the shared Σ. Without `logits`, the predicted
    class is the nearest one under the shared Σ.
    """

    takes = ("logits",)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, logits: ArrayLike | None = None
    ) -> Self:
        rows = self._scaled(self._training_rows(X))
        classes = class_numbers(y, len(rows))
        self._fit_classes(rows, classes)
        members = predicted_members(classes, None if logits is None else self._logits(logits, rows))
        centred, width = rows - self.origin_, rows.shape[1]
        self.means_ = np.stack([centred[member].mean(axis=0) for member in members])
        self.centres_ = self.means_ @ self.whitening_
        self.large_ = np.flatnonzero([len(member) > width for member in members])
        own = [whitening(centred[members[c]] - self.means_[c], self.shrinkage) for c in self.large_]
        self.own_whitenings_ = np.reshape(own, (len(own), width, width))
        return self

    def score_samples(self, X: ArrayLike, *, logits: ArrayLike | None = None) -> Array:
        centred = self._centred(X)
        distances = self._distances(centred)
        preference = -distances if logits is None else self._logits(logits, centred)
        if preference.shape != distances.shape:
            raise NoneofError(f"ClassMahalanobis needs logits for {len(self.means_)} classes.")
        predicted = preference.argmax(axis=1)
        scores: Array = distances[np.arange(len(centred)), predicted]
        for number, own in zip(self.large_, self.own_whitenings_, strict=True):
            chosen = predicted == number
            scores[chosen] = squared_norms((centred[chosen] - self.means_[number]) @ own)
        return scores
