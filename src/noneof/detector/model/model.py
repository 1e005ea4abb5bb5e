"""All that follows from a detector's evidence, and the one way from features to scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.model.calibrator import Calibrator
from noneof.detector.model.classifier import Classifier
from noneof.detector.model.first_pages import FirstPages
from noneof.detector.model.linear_head import LinearHead
from noneof.detector.model.memory import Memory
from noneof.detector.model.risk import Risk, fixed_risks
from noneof.detector.model.scores import Scores
from noneof.detector.pooling.features import Features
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
    #: What `Risk` reads of known rows, and of the held-out classes' rows.
    known_cues: Array
    unknown_cues: Array

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.array(0), np.array(0), *[np.empty(0)] * 3, *[np.empty((0, 3))] * 2)


@dataclass(frozen=True)
class LeftOut:
    """How the classifier did on rows that it had not learned."""

    #: NaN if too few rows could be left out.
    accuracy: Array
    best_logits: Array

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.array(np.nan), np.empty(0))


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
    #: None where a model's own head names the class. Older formats have a linear one.
    classifier: Classifier | LinearHead | None
    left_out: LeftOut
    memory: Memory | None
    #: None in older formats.
    risk: Risk | None = None
    by_words: ByWords | None = None
    first_pages: FirstPages | None = None
    error_cap: ErrorCap | None = None
    #: What was measured as it was learned, by the summary's names.
    figures: Mapping[str, Any] = field(default_factory=dict)

    def score(self, features: Features) -> Scores:
        if not len(features.readable):
            return Scores(np.empty(0), np.empty(0), np.empty(0), np.empty((0, 1)), np.empty(0))
        scores, p_values, row_scores = self.calibrator.score(features)
        logits = self.logits(features)
        probabilities = softmax(logits)
        risks = 1 - probabilities.max(axis=1)
        if self.risk:
            risks = self.risk.of(p_values, logits.max(axis=1), 1 - risks)
        found = Scores(scores, p_values, row_scores, probabilities, risks)
        if self.memory:
            found = self.memory.overrule(features, found, self.calibrator.held_out)
        if not self.risk:
            found = replace(
                found, risks=fixed_risks(found.p_values, found.probabilities.max(axis=1))
            )
        return self.by_words.overrule(features, found) if self.by_words else found

    def logits(self, features: Features) -> Array:
        if self.classifier:
            return self.classifier.input_logits(features)
        assert features.logits is not None
        return features.mean_by_input(features.logits)

    def page_shares(self, features: Features) -> Array:
        """(pages, classes), for telling where a document starts."""
        if not self.classifier:
            return np.ones((int(features.counts.sum()), 1))
        return softmax(self.classifier.row_logits(features))
