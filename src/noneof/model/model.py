"""All that follows from a detector's evidence, and the one way from features to scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from noneof.calibration.error_cap import ErrorCap
from noneof.model.calibrator import Calibrator
from noneof.model.first_pages import FirstPages
from noneof.model.linear_head import LinearHead
from noneof.model.memory import Memory
from noneof.model.scores import Scores
from noneof.pooling.features import Features
from noneof.support.arrays import Array, softmax


@dataclass(frozen=True)
class Weighing:
    """On how many rows and classes the views were weighed, and how well held-out classes were found."""

    rows: Array
    classes: Array
    #: One for each round; none if no class could be held out.
    aurocs: Array
    #: The share that was caught at each of these false-alarm rates.
    rates: Array
    caught: Array


@dataclass(frozen=True)
class ByWords:
    """Judges documents that have no page image, such as Word files.

    They are compared with the known rows scored the same way, so the false-alarm rate holds for them.
    """

    columns: Mapping[int, Array]
    model: "Model"

    def overrule(self, features: Features, found: Scores) -> Scores:
        if not (imageless := features.text_files & (features.counts > 0)).any():
            return found
        own = self.model.score(features.take(np.flatnonzero(imageless)).with_columns(self.columns))
        inputs, pages = imageless[features.readable], np.repeat(imageless, features.counts)
        mixed = {name: values.copy() for name, values in vars(found).items()}
        for name, values in vars(own).items():
            mixed[name][pages if name == "row_scores" else inputs] = values
        return replace(found, **mixed)


@dataclass(frozen=True)
class Model:
    calibrator: Calibrator
    weighing: Weighing
    #: Names the class, unless a model's own classifier head does.
    linear_head: LinearHead | None
    memory: Memory | None
    by_words: ByWords | None = None
    first_pages: FirstPages | None = None
    error_cap: ErrorCap | None = None
    #: What was measured as it was learned, by the summary's names.
    figures: Mapping[str, Any] = field(default_factory=dict)

    def score(self, features: Features) -> Scores:
        if not len(features.readable):
            return Scores(np.empty(0), np.empty(0), np.empty(0), np.empty((0, 1)))
        found = Scores(*self.calibrator.score(features), self.probabilities(features))
        if self.memory:
            found = self.memory.overrule(features.vectors, found, self.calibrator.held_out)
        return self.by_words.overrule(features, found) if self.by_words else found

    def probabilities(self, features: Features) -> Array:
        """(readable inputs, classes). The pages of a file add up their evidence."""
        logits = features.logits
        if self.linear_head:
            logits = self.linear_head.logits(features.views[0].vectors)
        assert logits is not None
        return softmax(features.mean_by_input(logits))
