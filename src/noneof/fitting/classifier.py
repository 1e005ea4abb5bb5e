"""The linear head, and what it shows on rows that it has not learned: its accuracy, and wrong labels."""

import numpy as np

from noneof.evidence.evidence import Evidence
from noneof.evidence.rows import TRAINING
from noneof.evidence.splits import deal
from noneof.model.linear_head import LinearHead
from noneof.model.model import Model
from noneof.support.arrays import Array, softmax

_FOLDS = 5
_MOST_CLASS_WEIGHT = 10


def fit_linear_head(evidence: Evidence) -> LinearHead:
    # This head names the class and has no say in the score, so under CV+ it may see every row.
    known, first = evidence.labelled.take(evidence.split.learned()), evidence.first_classes
    classes, class_count = known.row_classes, max(len(evidence.classes), 1)
    weights = None
    if 0 < first < class_count:
        # A class that is added later has few rows because it is new, not because it is rare.
        counts = np.maximum(np.bincount(classes, minlength=class_count), 1)
        weights = np.clip(counts[:first].mean() / counts, 1, _MOST_CLASS_WEIGHT)
        weights[:first] = 1
    vectors = known.features.views[0].vectors
    return LinearHead.fit(vectors, classes, class_count, weights, known.parts.get(0))


def expected_accuracy(model: Model, evidence: Evidence) -> float | None:
    """None where a user's own classifier names the class, which may have learned these very rows."""
    trains = any(view.settings.finetune for view in evidence.extractor.views)
    if len(evidence.classes) < 2 or not (model.linear_head or trains):
        return None
    if evidence.split.method == "cv+":
        return _cross_validated_accuracy(evidence)
    rows = evidence.calibrating or evidence.rows.take(evidence.split.calibration())
    if not (rows := rows.without(rows.classes < 0)):
        return None
    return float(np.mean(model.probabilities(rows.features).argmax(axis=1) == rows.classes))


def _cross_validated_accuracy(evidence: Evidence) -> float | None:
    """A row whose class lies wholly in its fold could never be right, and says nothing."""
    known = evidence.split.known()
    classes, folds = evidence.split.classes[known], evidence.split.folds[known]
    folds_of_class = np.bincount(np.unique(np.column_stack([classes, folds]), axis=0)[:, 0])
    held = folds != TRAINING
    telling = held & (folds_of_class[classes] > 1)
    if telling.sum() <= held.sum() / 2:
        return None
    return float(np.mean((_out_of_fold(evidence, known, folds).argmax(axis=1) == classes)[telling]))


def doubted_rows(evidence: Evidence) -> list[tuple[int, int, float]]:
    """Each row that seems to be of another class, with that class and its own label's probability.

    The most doubted comes first.
    """
    split, known = evidence.split, evidence.split.known()
    classes, rng = split.classes[known], np.random.default_rng(split.seed)
    probabilities = _out_of_fold(evidence, known, deal(classes, split.groups[known], _FOLDS, rng))
    own, likeliest = probabilities[np.arange(len(known)), classes], probabilities.argmax(axis=1)
    return [
        (int(known[row]), int(likeliest[row]), float(own[row]))
        for row in np.argsort(own, kind="stable")
        if likeliest[row] != classes[row]
    ]


def _out_of_fold(evidence: Evidence, rows: Array, folds: Array) -> Array:
    labelled, count = evidence.labelled.take(rows), max(len(evidence.classes), 1)
    probabilities = np.zeros((len(rows), count))
    for fold in np.setdiff1d(folds, [TRAINING]):
        rest, held = labelled.take(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        head = LinearHead.fit(
            rest.features.views[0].vectors, rest.row_classes, count, parts=rest.parts.get(0)
        )
        asked = labelled.features.take(held)
        probabilities[held] = softmax(asked.mean_by_input(head.logits(asked.views[0].vectors)))
    return probabilities
