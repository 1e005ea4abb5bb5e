"""How much a vector moves between passes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from noneof.scorers.base import Scorer
from noneof.support.arrays import Array


@dataclass(kw_only=True, eq=False)
class MaskVariance(Scorer):
    """The mean squared distance of each pass's vector from their mean (Constantinou et al. 2026).

    `X` has the shape (rows, passes, width).
    """

    reads = "passes"

    def score_samples(self, X: ArrayLike) -> Array:
        return np.asarray(self._rows(X, ndim=3).var(axis=1, dtype=np.float64).sum(axis=1))
