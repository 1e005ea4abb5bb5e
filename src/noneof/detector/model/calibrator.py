"""Features to scores and p-values."""

from dataclasses import dataclass

import numpy as np

from noneof.detector.calibration.conformal import p_values
from noneof.detector.model.fusion import Fusion
from noneof.detector.pooling.features import Features
from noneof.support.arrays import Array, mean_of


@dataclass(frozen=True)
class Calibrator:
    """Under CV+ there is a fusion and a sorted array of held-out scores for each fold.

    A single array of held-out scores calibrates the mean score of the fusions, however many.
    """

    fusions: list[Fusion]
    held_out: list[Array]

    @property
    def calibration_rows(self) -> int:
        return sum(map(len, self.held_out))

    def score(self, features: Features) -> tuple[Array, Array, Array]:
        """Each readable input's score and p-value, and each page's score."""
        if not self.fusions:  # With no row to compare them with, none is strange.
            inputs = len(features.readable)
            return np.zeros(inputs), np.ones(inputs), np.zeros(features.counts.sum())
        by_row = [fusion.row_scores(features) for fusion in self.fusions]
        by_input = [features.mean_by_input(scores) for scores in by_row]
        scores = mean_of(by_input)
        compared = by_input if len(self.held_out) > 1 else [scores]
        return scores, p_values(self.held_out, compared), mean_of(by_row)
