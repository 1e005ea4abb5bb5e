"""The held-out scores that set the threshold, from the detector's own rows or from the user's."""

import numpy as np

from noneof.detector.evidence.copies import related
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.model.calibrator import Calibrator
from noneof.detector.model.fusion import Fusion
from noneof.detector.pooling.features import Features, LabelledFeatures
from noneof.support.arrays import Array, mean_of

_REFITS = 5
# A refit may leave out this share of the rows, so a few shared groups need only one.
_LEFT_OUT = 0.04


def calibrated(fusions: list[Fusion], evidence: Evidence) -> Calibrator:
    """Sets the threshold.

    By the user's own calibration rows if there are any, else by each fold's held-out rows.
    """
    rows, split, own = evidence.labelled, evidence.split, evidence.calibrating
    groups, own_groups = related(evidence.rows, own) if own else (split.groups, split.groups)
    by_fold = []
    for fold, fusion in enumerate(fusions):
        training, held = split.training(fold), split.calibration(fold)
        asked = (own.features, own_groups) if own else (rows.features.take(held), groups[held])
        by_fold.append(_as_if_unlearned(fusion, rows.take(training), groups[training], *asked))
    return Calibrator(fusions, list(map(np.sort, [mean_of(by_fold)] if own else by_fold)))


def _as_if_unlearned(
    fusion: Fusion, training: LabelledFeatures, groups: Array, held: Features, held_groups: Array
) -> Array:
    """Scores of held-out rows. One whose group was learned is scored by a refit without it."""
    if not len(held):
        return np.empty(0)
    scores = fusion.scores(held)
    shared = np.random.default_rng(0).permutation(np.intersect1d(groups, held_groups))
    refits = np.clip(np.ceil(np.isin(groups, shared).mean() / _LEFT_OUT), 1, _REFITS)
    for part in filter(len, np.array_split(shared, int(refits))):
        rest, rows = np.flatnonzero(~np.isin(groups, part)), np.isin(held_groups, part)
        if len(rest):
            refit = fusion.fitted(training.take(rest))
            scores[rows] = refit.scores(held.take(np.flatnonzero(rows)))
    return scores
