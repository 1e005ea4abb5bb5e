"""Standardises and weighs the views, from a fold's training rows alone."""

from collections.abc import Sequence

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.evidence.splits import Split
from noneof.detector.fitting import held_out_classes
from noneof.detector.fitting.risk import left_out_cues
from noneof.detector.model.fusion import Fusion
from noneof.detector.model.model import Model, Weighing
from noneof.detector.pooling.features import LabelledFeatures
from noneof.scorers import metrics
from noneof.support.arrays import Array

_FEWEST_CLASSES = 3
# The views are weighed again only after a change by this share, since the choice is a little random.
_CHANGE = 0.25
_RATES = np.linspace(0, 1, 1001)


def still_holds(earlier: Model, split: Split) -> bool:
    ratios = np.divide(_size(split), (earlier.weighing.rows, earlier.weighing.classes))
    steady = bool(np.all(abs(ratios - 1) < _CHANGE))
    return steady and len(earlier.calibrator.fusions) == split.fold_count


def weigh_views(
    rows: LabelledFeatures, split: Split, config: Config
) -> tuple[list[Fusion], Weighing]:
    """A fusion for each fold, whose scorers are not yet fitted."""
    fusions, aurocs, caught = [Fusion(config) for _ in range(split.fold_count)], [], []
    known_cues, unknown_cues = [np.empty((0, 3))], [np.empty((0, 3))]
    for fold, fusion in enumerate(fusions if len(config.views) > 1 else ()):
        training = split.training(fold)
        validation = [part for part in split.validation(fold) if 0 < len(part) < len(training)]
        if not validation:
            continue
        fusion.standardise(unseen_scores(rows, training, validation, config))
        few_classes = len(np.unique(rows.classes[training])) < _FEWEST_CLASSES
        # A model with a classifier head has seen every class, so none can stand in for a new one.
        if config.fusion == "max" or rows.classifier_heads or few_classes:
            continue
        rest, held = rows.take(np.setdiff1d(training, validation[0])), rows.take(validation[0])
        rng = np.random.default_rng([split.seed, 6, fold])
        every = rows.take(training)
        rounds = held_out_classes.hold_classes_out(rest, held, every, config, rng)
        fusion.weights = held_out_classes.choose_weights(rounds, config)
        scores = held_out_classes.unflattered_scores(rounds, config)
        for each, (known, unknown) in zip(rounds, scores, strict=True):
            aurocs.append(metrics.auroc(known, unknown))
            caught.append(held_out_classes.caught(known, unknown, _RATES))
            if fold == 0 and rows.distinct_parts:
                sides = (
                    (held.take(each.known_rows), known),
                    (every.take(each.stand_in_rows), unknown),
                )
                usual, strange = left_out_cues(rest.take(each.training_rows), *sides, rng)
                known_cues.append(usual)
                unknown_cues.append(strange)
    curve = np.mean(caught, axis=0) if caught else np.zeros(len(_RATES))
    cues = np.vstack(known_cues), np.vstack(unknown_cues)
    return fusions, Weighing(*_size(split), np.array(aurocs), _RATES, curve, *cues)


def unseen_scores(
    rows: LabelledFeatures, training: Array, parts: Sequence[Array], config: Config
) -> Array:
    """(rows, views): each part's raw scores, under scorers fitted on the other training rows."""
    scores = []
    for part in parts:
        fusion = Fusion(config).fitted(rows.take(np.setdiff1d(training, part)))
        scores.append(fusion.view_scores(rows.features.take(part)))
    return np.vstack(scores)


def _size(split: Split) -> tuple[Array, Array]:
    known = split.classes[split.known()]
    return np.array(len(known)), np.array(len(np.unique(known)))
