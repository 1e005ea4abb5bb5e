"""Inputs that a person has ruled on. They and their near copies get that ruling, whatever their score."""

from dataclasses import dataclass

import numpy as np

from noneof.detector.model.scores import Scores
from noneof.detector.pooling.features import Features, differ
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length

_USUAL_P_VALUE = 0.5
# The cosine distance between two readings of one input.
ROUNDING = 1e-5


@dataclass(frozen=True)
class Memory:
    #: At unit length.
    vectors: Array
    #: The cosine distance within which an input is a near copy.
    radii: Array
    #: Negative for none of the classes.
    classes: Array
    #: The risk of filing a near copy by the ruling, going by the ruled row's neighbours. None in
    #: older formats.
    risks: Array | None = None
    #: Each row's `Features.context_keys`. In another context, an input may be of another class.
    contexts: Array | None = None

    def overrule(self, features: Features, found: Scores, held_out: list[Array]) -> Scores:
        asked = unit_length(features.vectors).astype(np.float32)
        similarities, positions = most_similar(asked, self.vectors, 1)
        nearest = positions[:, 0]
        classes, distances = self.classes[nearest], 1 - similarities[:, 0]
        recalled = distances <= self.radii[nearest]
        if not recalled.any():
            return found
        known, other = recalled & (classes >= 0), recalled & (classes < 0)
        scores, p_values = found.scores.copy(), found.p_values.copy()
        usual, probabilities = np.concatenate(held_out), found.probabilities.copy()
        scores[known] = np.minimum(scores[known], np.median(usual))
        p_values[known] = np.maximum(p_values[known], _USUAL_P_VALUE)
        scores[other] = np.maximum(scores[other], usual.max())
        p_values[other] = 1 / (1 + len(usual))
        if self.contexts is not None and features.context is not None:
            known &= ~differ(self.contexts[nearest], features.context_keys)
        probabilities[known] = np.eye(probabilities.shape[1])[classes[known]]
        # One answer settles its own input, but may be wrong about that input's neighbours.
        doubts = 1 - found.probabilities[np.arange(len(classes)), np.maximum(classes, 0)]
        doubts = doubts if self.risks is None else np.maximum(doubts, self.risks[nearest])
        risks = np.select([other, known], [1, doubts * (distances > ROUNDING)], found.risks)
        return Scores(scores, p_values, found.row_scores, probabilities, risks)
