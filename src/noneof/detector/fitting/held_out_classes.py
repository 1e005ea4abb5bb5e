"""Known classes stand in for unknown ones, to weigh the views and to say what detection to expect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.model.fusion import Fusion, fuse, given_weights
from noneof.detector.pooling.features import Features, LabelledFeatures
from noneof.errors import NoneofError
from noneof.support.arrays import Array, softmax

_ROUNDS = 4
_MOST_STAND_INS = 1000
_PAIRS = 2000
# The loss's pull towards the given weights, and its other two terms, are from `benchmarks.quality`.
_PULL = 0.03
_SOFTNESS = 0.2
_LEAST_ERROR = 0.005


@dataclass(frozen=True)
class Round:
    """Standardised scores, (inputs, views), under scorers that were fitted without some classes."""

    known: Array
    stand_ins: Array
    #: Where those inputs stand among the rows that they were taken from.
    known_rows: Array
    stand_in_rows: Array
    training_rows: Array


def hold_classes_out(
    training: LabelledFeatures,
    known: LabelledFeatures,
    stand_ins: LabelledFeatures,
    config: Config,
    rng: np.random.Generator,
    fewest_rows: int = 5,
) -> list[Round]:
    """Scores known classes as if they were unknown.

    Each round fits the scorers on `training` less a quarter of the classes.

    It then scores the rows of `known` that are of the other classes, and the rows of `stand_ins` that are
    of those classes. A round with too few rows is passed over.
    """
    present = np.unique(np.r_[training.classes, stand_ins.classes])
    rounds = []
    for out in np.array_split(rng.permutation(present), min(_ROUNDS, len(present))):
        rest = np.flatnonzero(~np.isin(training.classes, out))
        usual = np.flatnonzero(~np.isin(known.classes, out))
        others = np.flatnonzero(np.isin(stand_ins.classes, out))
        if min(len(rest), len(usual)) < fewest_rows or not len(others):
            continue
        kept = np.unique(training.classes[rest])
        try:
            fusion = Fusion(config).fitted(_knowing_only(training.take(rest), kept))
        except NoneofError:  # Too few rows are left for a scorer.
            continue
        others = rng.permutation(others)[:_MOST_STAND_INS]
        raw = _view_scores(fusion, known.features.take(usual).with_logits_of(kept))
        fusion.standardise(raw)
        strange = _view_scores(fusion, stand_ins.features.take(others).with_logits_of(kept))
        rounds.append(Round((raw - fusion.centres) / fusion.spreads, strange, usual, others, rest))
    return rounds


def choose_weights(rounds: Sequence[Round], config: Config) -> Array:
    """Weights under which stand-ins outscore known inputs most often. Fixed views keep their share."""
    from scipy.optimize import minimize
    from scipy.special import expit

    given, free = given_weights(config), np.array([not view.fixed_weight for view in config.views])
    if config.fusion != "chosen" or not rounds or free.sum() < 2:
        return given
    rng = np.random.default_rng(0)
    pairs = ((rng.choice(r.stand_ins, _PAIRS), rng.choice(r.known, _PAIRS)) for r in rounds)
    gaps = np.vstack([stand_ins - known for stand_ins, known in pairs])

    def weights(shifts: Array) -> Array:
        moved = given.copy()
        moved[free] = softmax((np.log(given[free]) + shifts)[None])[0] * given[free].sum()
        return moved

    def loss(shifts: Array) -> float:
        wrong = expit(-(gaps @ weights(shifts)) / _SOFTNESS).mean()
        return float(np.log(wrong + _LEAST_ERROR) + _PULL * shifts @ shifts)

    return weights(minimize(loss, np.zeros(free.sum())).x)


def unflattered_scores(rounds: Sequence[Round], config: Config) -> list[tuple[Array, Array]]:
    """Each round's fused scores of its known rows and of its stand-ins.

    The weights for a round are chosen from the other rounds' classes, so they cannot flatter it.
    """
    scores = []
    for judged in rounds:
        weights = choose_weights([other for other in rounds if other is not judged], config)
        known, stand_ins = (
            fuse(side, weights, config) for side in (judged.known, judged.stand_ins)
        )
        scores.append((known, stand_ins))
    return scores


def caught(known: Array, unknown: Array, false_alarm: float | Array) -> Array:
    """At each rate, the share of unknown scores above the threshold that the known ones would set."""
    below = np.searchsorted(np.sort(unknown), np.quantile(known, 1 - false_alarm), side="right")
    return np.asarray(1 - below / len(unknown))


def _view_scores(fusion: Fusion, features: Features) -> Array:
    return features.mean_by_input(fusion.view_scores(features))


def _knowing_only(rows: LabelledFeatures, classes: Array) -> LabelledFeatures:
    heads = rows.classifier_heads.items()
    cut = {view: (weight[classes], bias[classes]) for view, (weight, bias) in heads}
    return replace(rows, features=rows.features.with_logits_of(classes), classifier_heads=cut)
