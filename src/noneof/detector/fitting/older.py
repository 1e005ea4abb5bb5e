"""Gives a detector of an older format the parts that it did not save, as its release learned them."""

from dataclasses import replace

import numpy as np

from noneof.detector.evidence.evidence import Evidence
from noneof.detector.fitting.learn import by_words
from noneof.detector.fitting.traffic import Finding
from noneof.detector.model.first_pages import FirstPages
from noneof.detector.model.linear_head import LinearHead
from noneof.detector.model.state import State

_MOST_CLASS_WEIGHT = 10


def completed(state: State) -> State:
    """Learns the parts that an older format lacks."""
    model, evidence = state.model, state.evidence
    is_whole = model.risk or model.by_words or model.first_pages or state.kind != "documents"
    if is_whole:
        return state
    adapted = model.figures["adapted"]
    if words := by_words(evidence, state.config, adapted and Finding(adapted["shifted"])):
        head = model.classifier and _linear_head(evidence.by_words())
        words = replace(words, model=replace(words.model, classifier=head, risk=None))
    first_pages = FirstPages.learn(evidence, model.page_shares)
    return replace(state, model=replace(model, by_words=words, first_pages=first_pages))


def _linear_head(evidence: Evidence) -> LinearHead:
    known, first = evidence.labelled.take(evidence.split.learned()), evidence.first_classes
    classes, class_count = known.row_classes, max(len(evidence.classes), 1)
    weights = None
    if 0 < first < class_count:
        # A class that was added later has few rows because it is new, not because it is rare.
        counts = np.maximum(np.bincount(classes, minlength=class_count), 1)
        weights = np.clip(counts[:first].mean() / counts, 1, _MOST_CLASS_WEIGHT)
        weights[:first] = 1
    vectors = known.features.views[0].vectors
    return LinearHead.fit(vectors, classes, class_count, weights, known.parts.get(0))
