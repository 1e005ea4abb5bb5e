"""What a model finds out about inputs, before any threshold applies."""

from dataclasses import dataclass

import numpy as np

from noneof.support.arrays import Array


@dataclass(frozen=True)
class Scores:
    """One entry for each readable input, but `row_scores`, which has one for each page."""

    scores: Array
    p_values: Array
    row_scores: Array
    #: (inputs, classes).
    probabilities: Array
    risks: Array

    @property
    def closest(self) -> Array:
        return np.asarray(self.probabilities.argmax(axis=1))
