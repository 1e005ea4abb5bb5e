"""How known rows score when they are new, found from a fold's training rows alone."""

from dataclasses import dataclass

import numpy as np

from noneof.detector.evidence.splits import Split
from noneof.detector.model.fusion import Fusion
from noneof.detector.pooling.features import Features, LabelledFeatures
from noneof.support.arrays import Array, mean_of


@dataclass(frozen=True)
class Validation:
    """For each part of the validation rows: a fusion that was fitted without it, and it."""

    parts: list[tuple[Fusion, Features]]

    @classmethod
    def of(cls, fusion: Fusion, rows: LabelledFeatures, split: Split, fold: int) -> "Validation":
        training, parts = split.training(fold), []
        for part in split.validation(fold):
            rest = np.setdiff1d(training, part) if len(part) < len(training) else training
            parts.append((fusion.fitted(rows.take(rest)), rows.features.take(part)))
        return cls(parts)

    def known_scores(self) -> Array:
        return np.concatenate([fusion.scores(held) for fusion, held in self.parts])

    def scores(self, features: Features) -> Array:
        return mean_of([fusion.scores(features) for fusion, _ in self.parts])
