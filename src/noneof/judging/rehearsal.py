"""Known classes stand in for unknown ones, to weigh the views and to say what detection to expect."""

from dataclasses import dataclass

import numpy as np

from noneof import metrics
from noneof.config.settings import Config
from noneof.errors import NoneofError
from noneof.features import Features
from noneof.judging.fusion import Fusion
from noneof.judging.splits import Plan, class_rounds
from noneof.support.arrays import Array, softmax

_FEWEST_CLASSES, _FEWEST_KNOWN, _MOST_STAND_INS, _PAIRS = 3, 5, 1000, 2000
# The pull towards the given weights, the softness of a comparison, and an error too small to chase.
_PULL, _SOFTNESS, _LEAST_ERROR = 0.03, 0.2, 0.005


@dataclass(frozen=True)
class Round:
    """Standardised scores, (inputs, views), under scorers that were fitted without some classes."""

    known: Array
    stand_ins: Array


def rehearse(features: Features, plan: Plan, fold: int, config: Config) -> list[Round]:
    """Uses the fold's training rows only. Too few classes or rows give no rounds."""
    training, validation = plan.training(fold), plan.validation(fold)[0]
    if len(np.unique(plan.classes[training])) < _FEWEST_CLASSES:
        return []
    rng, rounds = np.random.default_rng([plan.seed, 6, fold]), []
    for out in class_rounds(plan.classes[training], rng):
        away = np.isin(plan.classes, out)
        known = validation[~away[validation]]
        rest = np.setdiff1d(training[~away[training]], known)
        if min(len(known), len(rest)) < _FEWEST_KNOWN:
            continue
        try:
            fusion = Fusion(config).fit(features, plan.classes, rest, [], {})
        except NoneofError:  # Too few rows are left for a scorer.
            continue
        sides = features.take(known), features.take(_sample(training[away[training]], rng))
        usual, others = (side.mean_by_input(fusion.view_scores(side)) for side in sides)
        centre, spread = usual.mean(axis=0), np.where(usual.std(axis=0) > 0, usual.std(axis=0), 1)
        rounds.append(Round((usual - centre) / spread, (others - centre) / spread))
    return rounds


def choose_weights(rounds: list[Round], given: Array, fixed: Array) -> Array:
    """Weights under which stand-ins outscore known inputs most often. Fixed views keep their share."""
    from scipy.optimize import minimize
    from scipy.special import expit

    if not rounds or np.count_nonzero(~fixed) < 2:
        return given
    rng = np.random.default_rng(0)
    gaps = np.vstack(
        [rng.choice(r.stand_ins, _PAIRS) - rng.choice(r.known, _PAIRS) for r in rounds]
    )

    def weights(shifts: Array) -> Array:
        moved = given.copy()
        moved[~fixed] = softmax((np.log(given[~fixed]) + shifts)[None])[0] * given[~fixed].sum()
        return moved

    def loss(shifts: Array) -> float:
        wrong = expit(-(gaps @ weights(shifts)) / _SOFTNESS).mean()
        return float(np.log(wrong + _LEAST_ERROR) + _PULL * shifts @ shifts)

    return weights(minimize(loss, np.zeros(np.count_nonzero(~fixed))).x)


def detection(rounds: list[Round], weights: Array, false_alarm: float) -> list[tuple[float, float]]:
    """Each round's AUROC, and its share of stand-ins caught at the false-alarm rate."""
    scores = [(r.known @ weights, r.stand_ins @ weights) for r in rounds]
    return [
        (metrics.auroc(known, others), float(np.mean(others > np.quantile(known, 1 - false_alarm))))
        for known, others in scores
    ]


def _sample(rows: Array, rng: np.random.Generator) -> Array:
    return rng.permutation(rows)[:_MOST_STAND_INS]
