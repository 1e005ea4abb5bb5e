"""Scorers of a classifier's confidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from noneof.scorers.base import Scorer, is_between
from noneof.scorers.gaussian import class_means
from noneof.support.arrays import Array, logsumexp, softmax


class _OfLogits(Scorer):
    reads = "logits"
    min_classes = 2


@dataclass(kw_only=True, eq=False)
class MSP(_OfLogits):
    """Minus the largest softmax probability (Hendrycks and Gimpel 2017). `X` holds logits."""

    def score_samples(self, X: ArrayLike) -> Array:
        return np.asarray(-softmax(self._rows(X)).max(axis=1))


@dataclass(kw_only=True, eq=False)
class MaxLogit(_OfLogits):
    """Minus the largest logit (Hendrycks et al. 2022). `X` holds logits."""

    def score_samples(self, X: ArrayLike) -> Array:
        return np.asarray(-self._rows(X).max(axis=1), dtype=np.float64)


@dataclass(kw_only=True, eq=False)
class Energy(_OfLogits):
    """-τ·logsumexp(z / τ) (Liu et al. 2020). `X` holds logits."""

    temperature: float = 1.0

    def score_samples(self, X: ArrayLike) -> Array:
        self._check_params()
        return -self.temperature * logsumexp(self._rows(X).astype(np.float64) / self.temperature)

    def _check_params(self) -> None:
        self._require("temperature", is_between(self.temperature, 1e-9, 1e9), "a positive number")


@dataclass(kw_only=True, eq=False)
class KLMatching(_OfLogits):
    """The least KL divergence from a class's mean softmax (Hendrycks et al. 2022).

    `X` holds logits. Classes are the predicted ones, and one that is never predicted is left out.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        logits = self._training_rows(X)
        templates = class_means(softmax(logits), logits.argmax(axis=1))
        self.log_templates_ = np.log(np.maximum(templates, 1e-300))
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        logits = self._query_rows(X)
        log_p = logits - logsumexp(logits)[:, None]
        p = np.exp(log_p)
        return np.asarray((p * log_p).sum(axis=1) - (p @ self.log_templates_.T).max(axis=1))


@dataclass(kw_only=True, eq=False)
class GradNorm(Scorer):
    """-‖h‖₁·Σ|C·p - 1|: minus the L1 norm of the last layer's gradient (Huang et al. 2021).

    `X` holds h, the input of the last linear layer.
    """

    reads = "head_input"
    takes = ("logits",)
    min_classes = 2

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, logits: ArrayLike | None = None
    ) -> Self:
        return self

    def score_samples(self, X: ArrayLike, *, logits: ArrayLike | None = None) -> Array:
        rows = self._rows(X).astype(np.float64)
        p = softmax(self._logits(logits, rows))
        return np.asarray(-np.abs(rows).sum(axis=1) * np.abs(p.shape[1] * p - 1).sum(axis=1))
