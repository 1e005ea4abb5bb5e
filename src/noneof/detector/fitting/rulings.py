"""What a person's rulings teach: the rows that carry the unknown label, and corrected rows."""

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.evidence.copies import usual_distance
from noneof.detector.evidence.rows import OTHER, Rows
from noneof.detector.evidence.splits import Split
from noneof.detector.fitting.validation import Validation
from noneof.detector.model.fusion import Fusion
from noneof.detector.model.memory import ROUNDING, Memory
from noneof.detector.model.terms import GaussianProcess
from noneof.detector.pooling.features import LabelledFeatures
from noneof.scorers.search import most_similar
from noneof.support.arrays import unit_length

_MOST_OTHER_ROWS = 3000
# The next four were chosen by `benchmarks.learning`.
# The term's aim at an "other" row, in deviations of a known score.
_HEIGHT = 12.0
_NOISE = 0.5
# A near copy is within this share of its class's usual distance, and of that to any other label.
_OF_USUAL = 0.35
_OF_NEAREST_RIVAL = 0.3
# A ruling that all of so many neighbours contradict is as likely wrong as right.
_NEIGHBOURS = 3


def with_other_rows(fusion: Fusion, rows: LabelledFeatures, split: Split, fold: int) -> Fusion:
    """The fusion with a term that rises near the latest "other" rows."""
    other = np.flatnonzero(rows.classes == OTHER)[-_MOST_OTHER_ROWS:]
    if not len(other) or not fusion.config.learn_from_unknown:
        return fusion
    spread = Validation.of(fusion, rows, split, fold).known_scores().std()
    known, examples = rows.take(split.training(fold)), rows.features.take(other).vectors
    process = GaussianProcess.of(known, examples, _NOISE)
    groups = np.unique(split.groups[other], return_inverse=True)[1]
    return fusion.with_terms(other=process.term(np.full(len(other), _HEIGHT * spread), groups))


def memory_of(rows: Rows, config: Config) -> Memory | None:
    is_other = rows.classes == OTHER
    ruled = np.flatnonzero(np.where(is_other, config.learn_from_unknown, rows.corrected))
    if not len(ruled):
        return None
    unit, classes = unit_length(rows.features.vectors).astype(np.float32), rows.classes[ruled]
    known = np.unique(rows.classes[~is_other])
    usual = np.median([usual_distance(unit[rows.classes == number]) for number in known])
    radii = np.full(len(ruled), _OF_USUAL * usual)
    for number in np.unique(classes):
        if len(rivals := unit[rows.classes != number]):
            own = classes == number
            distances = 1 - most_similar(unit[ruled[own]], rivals, 1)[0][:, 0]
            radii[own] = np.minimum(radii[own], _OF_NEAREST_RIVAL * distances)
    nearest = most_similar(unit[ruled], unit, min(_NEIGHBOURS + 1, len(unit)))[1]
    risks = np.sum(rows.classes[nearest] != classes[:, None], axis=1) / (2 * _NEIGHBOURS)
    contexts = None if rows.features.context is None else rows.features.context_keys[ruled]
    return Memory(unit[ruled], np.maximum(radii, ROUNDING), classes, risks, contexts)
