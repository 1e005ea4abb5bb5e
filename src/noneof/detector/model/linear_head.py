"""A linear classifier. It gives logits to the scorers that need them, and names an older detector's class."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.detector.pooling.features import Features
from noneof.support.arrays import Array, unit_length

# scikit-learn's C, for standardised vectors that are scaled to a length near one.
_INVERSE_PENALTY = 25.0
_ABSENT_CLASS_LOGIT = -1e4


@dataclass(frozen=True)
class LinearHead:
    """Multinomial logistic regression on unit-length vectors."""

    weight: Array
    bias: Array

    @classmethod
    def fit(
        cls,
        vectors: Array,
        classes: Array,
        class_count: int,
        class_weights: Array | None = None,
        parts: Sequence[int] | None = None,
    ) -> Self:
        """`parts` has the widths of the vectors that each row is joined from."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        rows, present = unit_length(vectors), np.unique(classes)
        weight = np.zeros((class_count, rows.shape[1]))
        bias = np.full(class_count, _ABSENT_CLASS_LOGIT)
        bias[present] = 0
        if len(present) > 1:
            centre, spread = rows.mean(axis=0), rows.std(axis=0)
            # The floor keeps a column that barely varies from being blown up into noise.
            spread = (spread + 0.1 * spread.mean()) * _scales(parts or [len(spread)]) + 1e-9
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=200)
                row_weights = None if class_weights is None else class_weights[classes]
                model.fit((rows - centre) / spread, classes, row_weights)
            # For two classes scikit-learn keeps one logit: the difference between theirs.
            sides = np.array([-0.5, 0.5]) if len(present) == 2 else np.ones(len(present))
            weight[present] = sides[:, None] * model.coef_ / spread
            bias[present] = sides * model.intercept_ - weight[present] @ centre
        return cls(weight, bias)

    def logits(self, vectors: Array) -> Array:
        return np.asarray(unit_length(vectors) @ self.weight.T + self.bias)

    def input_logits(self, features: Features) -> Array:
        return features.mean_by_input(self.row_logits(features))

    def row_logits(self, features: Features) -> Array:
        return self.logits(features.views[0].vectors)


def _scales(parts: Sequence[int]) -> Array:
    """Every column counts alike, but that a far wider part counts only as much as the next widest."""
    widths, second = np.array(parts), sorted(parts)[-2:][0]
    counted = np.where((widths > 2 * second) & (len(parts) > 2), second, widths)
    return np.asarray(np.repeat(np.sqrt(counted.sum() * widths / counted), widths))
