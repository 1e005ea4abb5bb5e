"""The chance that filing an input is wrong: it is of no known class, or of another than its likeliest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.support.arrays import Array

# Ranks are told apart no closer to 0 or 1 than this.
_EDGE = 0.002
# A model of an older format takes the odds that an input is unknown as this, over its p-value.
_FIXED_ODDS = 0.1


@dataclass(frozen=True)
class Risk:
    """A logistic model of being unknown, on the p-value and the rank of the classifier's best logit."""

    #: The best logits of known rows that the classifier had not learned, sorted. May be empty.
    usual_logits: Array
    #: For the two cues, and then the intercept.
    weights: Array

    @classmethod
    def of_the_class_alone(cls, classes: int) -> Self:
        """Without a score. With no class to choose from either, nothing speaks for an input."""
        return cls(np.empty(0), np.array([0, 0, -np.inf if classes > 1 else np.inf]))

    def of(self, p_values: Array, best_logits: Array, confidences: Array) -> Array:
        log_odds = cues(p_values, ranks(best_logits, self.usual_logits)) @ self.weights
        return np.asarray(1 - confidences / (1 + np.exp(log_odds)))


def fixed_risks(p_values: Array, confidences: Array) -> Array:
    """These only rank. The limits of an older detector's cap are in their terms."""
    return np.asarray(1 - confidences / (1 + _FIXED_ODDS / p_values))


def ranks(values: Array, usual: Array) -> Array:
    if not len(usual):
        return np.full(len(values), 0.5)
    return np.asarray(np.interp(values, usual, np.linspace(0, 1, len(usual))))


def cues(p_values: Array, logit_ranks: Array) -> Array:
    shares = np.clip(np.column_stack([p_values, logit_ranks]), _EDGE, 1 - _EDGE)
    return np.column_stack([np.log(shares / (1 - shares)), np.ones(len(shares))])
