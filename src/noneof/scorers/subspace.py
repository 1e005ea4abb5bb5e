"""Scorers of how much of a vector lies outside the main directions of the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.scorers.base import ClassifierHead, Scorer, is_count
from noneof.scorers.gaussian import principal_axes
from noneof.support.arrays import Array, logsumexp, unit_length


@dataclass(kw_only=True, eq=False)
class _Subspace(Scorer):
    dimensions: int | None = None

    def _fit_axes(self, rows: Array, default: int) -> Array:
        """The eigenvectors of the uncentred second moment, largest first; sets `dimensions_`."""
        most = min(rows.shape) - 1
        self._require("dimensions", (self.dimensions or 0) <= most, f"at most {most} for this data")
        # As many directions as rows would leave the training rows no residual at all.
        self.dimensions_ = self.dimensions or max(min(default, len(rows) // 2, most), 1)
        return np.asarray(principal_axes(rows.T @ rows)[1][:, ::-1])

    def _check_params(self) -> None:
        usable = self.dimensions is None or is_count(self.dimensions)
        self._require("dimensions", usable, "a whole number from 1")


class Residual(_Subspace):
    """The length of h - o outside the top `dimensions` directions (Wang et al. 2022).

    `X` holds h, the input of the last linear layer, and o = -W⁺b is where that layer's logits
    vanish. Without `head=(W, b)`, o is the mean row.
    """

    reads = "head_input"
    takes = ("head",)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, head: ClassifierHead | None = None
    ) -> Self:
        rows = self._training_rows(X)
        if head is None:
            self.origin_ = rows.mean(axis=0)
        else:
            weight, bias = (np.asarray(part, dtype=np.float64) for part in head)
            # Softmax weights sum to zero over classes, so W is singular up to rounding.
            self.origin_ = -np.linalg.pinv(weight, rtol=1e-6) @ bias
        width = rows.shape[1]
        default = 1000 if width >= 2048 else 512 if width >= 768 else width // 2
        self.minor_axes_ = self._fit_axes(rows - self.origin_, default)[:, self.dimensions_ :]
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        outside = (self._query_rows(X) - self.origin_) @ self.minor_axes_
        return np.asarray(np.linalg.norm(outside, axis=1))


class ViM(Residual):
    """α·residual - logsumexp(z), with α matching the two on training rows (Wang et al. 2022)."""

    takes = ("head", "logits")  # type: ignore[assignment]
    min_classes = 2

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        head: ClassifierHead | None = None,
        logits: ArrayLike | None = None,
    ) -> Self:
        super().fit(X, y, head=head)
        residuals = super().score_samples(X)
        # A negative mean logit would turn the residual's sign.
        top = abs(self._logits(logits, residuals).max(axis=1).mean())
        self.alpha_ = top / (residuals.mean() or 1.0)
        return self

    def score_samples(self, X: ArrayLike, *, logits: ArrayLike | None = None) -> Array:
        residuals = super().score_samples(X)
        return np.asarray(self.alpha_ * residuals - logsumexp(self._logits(logits, residuals)))


class NECO(_Subspace):
    """-ρ·max z, where ρ is the standardised vector's share inside the top directions.

    Ben Ammar et al. 2024, in their form for transformers. `dimensions` defaults to the number of
    classes. A negative max z is divided by ρ instead, so that a small ρ is always stranger.
    """

    takes = ("logits",)
    min_classes = 2

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, logits: ArrayLike | None = None
    ) -> Self:
        rows = self._training_rows(X)
        self.mean_, spread = rows.mean(axis=0), rows.std(axis=0)
        self.spread_ = np.where(spread > 1e-9 * spread.max(), spread, spread.max() or 1.0)
        classes = self._logits(logits, rows).shape[1]
        axes = self._fit_axes((rows - self.mean_) / self.spread_, classes)
        self.major_axes_ = axes[:, : self.dimensions_]
        return self

    def score_samples(self, X: ArrayLike, *, logits: ArrayLike | None = None) -> Array:
        rows = unit_length((self._query_rows(X) - self.mean_) / self.spread_)
        share = np.maximum(np.linalg.norm(rows @ self.major_axes_, axis=1), 1e-12)
        top = self._logits(logits, rows).max(axis=1)
        return np.asarray(-np.where(top >= 0, top * share, top / share))
