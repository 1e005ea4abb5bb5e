"""Learns how likely an input is to be unknown, from classes that are left out and from "other" rows."""

import numpy as np

from noneof.detector.calibration.conformal import p_values
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import OTHER
from noneof.detector.fitting.classifier import fit_classifier
from noneof.detector.model.model import Model
from noneof.detector.model.risk import Risk, cues, ranks
from noneof.detector.pooling.features import LabelledFeatures
from noneof.support.arrays import Array

_MOST_TRAINING_ROWS = 1500
_MOST_JUDGED = 300
# The share of unknown inputs that is assumed, and the range in which "other" rows may move it.
_USUAL_SHARE = 0.05
_SHARES = (0.02, 0.3)
# So many "other" rows count as much as the classes that were left out.
_TELLING_ROWS = 30
# Where nothing can be left out, and as a pull where little can: what is usual on requests and tickets.
_USUAL_WEIGHTS = np.array([-0.7, -0.3, -1.2])
_PULL = 2.0


def left_out_cues(
    training: LabelledFeatures,
    known: tuple[LabelledFeatures, Array],
    stand_ins: tuple[LabelledFeatures, Array],
    rng: np.random.Generator,
) -> list[Array]:
    """The cues of known rows and of stand-ins, given with their scores, under a classifier of `training`."""
    sample = training.take(rng.permutation(len(training))[:_MOST_TRAINING_ROWS])
    classifier, _ = fit_classifier(sample, np.arange(len(sample)), sample.classes.max() + 1, 0)
    sides = []
    for rows, scores in (known, stand_ins):
        chosen = rng.permutation(len(rows))[:_MOST_JUDGED]
        features = rows.features.take(chosen)
        best = classifier.input_logits(features).max(axis=1)
        sides.append((p_values([np.sort(known[1])], [scores[chosen]]), best))
    usual = np.sort(sides[0][1])
    return [cues(p, ranks(best, usual)) for p, best in sides]


def learn_risk(model: Model, evidence: Evidence) -> Risk:
    rows, usual_logits = evidence.rows, model.left_out.best_logits
    known, stand_ins = model.weighing.known_cues, model.weighing.unknown_cues
    # Rows that were picked for being strange would make every unknown input seem easy to tell.
    fair = ~rows.picked & ~rows.imageless
    other, share = rows.features.take(np.flatnonzero(fair & (rows.classes == OTHER))), _USUAL_SHARE
    sides = [(known, 0.0, 1.0), (stand_ins, 1.0, 1.0)]
    if len(other) and model.calibrator.fusions[0].config.learn_from_unknown:
        trust = len(other) / (len(other) + _TELLING_ROWS)
        share += trust * (np.clip(len(other) / fair.sum(), *_SHARES) - share)
        best = ranks(model.logits(other).max(axis=1), usual_logits)
        sides[1:] = [
            (stand_ins, 1.0, 1 - trust),
            (cues(model.calibrator.score(other)[1], best), 1.0, trust),
        ]
    weights = _logistic(sides) if len(known) else _USUAL_WEIGHTS
    return Risk(usual_logits, weights + np.array([0, 0, np.log(share / (1 - share))]))


def _logistic(sides: list[tuple[Array, float, float]]) -> Array:
    """Fits the logistic regression behind the risk.

    Each side has cues, their outcome and their share of the weight. A stranger input is never safer.
    """
    from scipy.optimize import minimize

    rows = np.vstack([side for side, _, _ in sides])
    outcomes = np.concatenate([np.full(len(side), outcome) for side, outcome, _ in sides])
    shares = np.concatenate([np.full(len(side), share / len(side)) for side, _, share in sides])

    def loss(weights: Array) -> float:
        log_odds, moved = rows @ weights, weights - _USUAL_WEIGHTS
        misfit = shares @ (np.logaddexp(0, log_odds) - outcomes * log_odds)
        return float(misfit + _PULL * moved @ moved / len(rows))

    return np.asarray(minimize(loss, _USUAL_WEIGHTS, bounds=[(None, 0), (None, 0), (None, None)]).x)
