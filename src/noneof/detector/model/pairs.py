"""Two fields of which one settles the other's choices, as a product does its components.

Pairs only bar what is filed. Both fields' probabilities come from one text, so their product would count
it twice: that added at most 0.6 points of accuracy on real tickets, and understated the risk by a quarter.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.detector.evidence.evidence import Evidence
from noneof.support.arrays import Array

# Two fields go together if chance would bring a new pair this often, and so much oftener than they do.
_LEAST_BY_CHANCE = 0.1
_TIMES_AS_OFTEN = 3


@dataclass(frozen=True)
class Pairs:
    #: (the first field's classes, the second's): whether the two may be filed together.
    allowed: Array

    @classmethod
    def between(cls, first: Evidence, second: Evidence) -> Self | None:
        """None unless the rows that have both fields show them to go together."""
        contents = first.rows.hashes.content, second.rows.hashes.content
        _, ours, theirs = np.intersect1d(*contents, return_indices=True)
        own, other = first.rows.classes[ours], second.rows.classes[theirs]
        both = (own >= 0) & (other >= 0)
        counts = np.zeros((len(first.classes), len(second.classes)))
        np.add.at(counts, (own[both], other[both]), 1)
        total, down, across = max(both.sum(), 1), counts.sum(axis=1), counts.sum(axis=0)
        by_chance = np.outer(down, across)[counts == 0].sum() / total**2
        # Good and Turing: a new pair comes about as often as those that were seen once.
        new = (np.sum(counts == 1) + 1) / total
        if by_chance < max(_LEAST_BY_CHANCE, _TIMES_AS_OFTEN * new):
            return None
        return cls((counts > 0) | (np.outer(down, across) == 0))
