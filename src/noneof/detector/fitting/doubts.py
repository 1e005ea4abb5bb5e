"""The rows whose label seems wrong, going by a classifier that has not learned them."""

import numpy as np

from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.splits import deal
from noneof.detector.fitting.classifier import fit_classifier
from noneof.support.arrays import softmax

_FOLDS = 5


def doubted_rows(evidence: Evidence) -> list[tuple[int, int, float]]:
    """Each row that seems to be of another class, with that class and its own label's probability.

    The most doubted comes first.
    """
    known, count = evidence.split.known(), max(len(evidence.classes), 1)
    rows, groups = evidence.labelled.take(known), evidence.rows.groups[known]
    folds = deal(rows.classes, groups, _FOLDS, np.random.default_rng(evidence.seed))
    probabilities = np.zeros((len(known), count))
    for fold in np.unique(folds):
        rest, held = (
            np.flatnonzero(folds != fold),
            rows.features.take(np.flatnonzero(folds == fold)),
        )
        classifier, _ = fit_classifier(rows.take(rest), groups[rest], count, evidence.seed)
        probabilities[folds == fold] = softmax(classifier.input_logits(held))
    own, likeliest = (
        probabilities[np.arange(len(known)), rows.classes],
        probabilities.argmax(axis=1),
    )
    return [
        (int(known[row]), int(likeliest[row]), float(own[row]))
        for row in np.argsort(own, kind="stable")
        if likeliest[row] != rows.classes[row]
    ]
