"""Fits the tagger, on the outputs of ridges that had not learned the row."""

from dataclasses import replace

import numpy as np

from noneof.detector.evidence.tags import TaggedRows
from noneof.detector.fitting.classifier import fit_ridges
from noneof.detector.fitting.ridges import Targets
from noneof.detector.model.tagger import Tagger, chance, cues
from noneof.detector.pooling.extractor import Extractor
from noneof.support.arrays import Array

# All tags share one regression, which each may leave as far as its own rows show.
_SHARED_PULL = 0.05
_OWN_PULL = 0.1
_STEPS = 12
_LONGEST_STEP = 5.0


def learn_tagger(tagged: TaggedRows, extractor: Extractor, seed: int) -> Tagger:
    rows, marks = tagged.rows, tagged.marks
    if not marks.size:
        return Tagger([], np.zeros((len(tagged.names), 0)))
    pages = rows.features.counts
    targets = Targets.of(
        np.zeros(pages.sum(), int), marks.shape[1], np.repeat(rows.groups, pages), seed
    )
    ridges, inputs, outputs = fit_ridges(
        extractor.labelled(rows.features, rows.classes),
        rows.groups,
        replace(targets, marks=np.repeat(marks, pages, axis=0)),
    )
    seen, truth = cues(outputs).transpose(1, 0, 2), marks[inputs].T
    width = seen.shape[-1]
    shared = _logistic(
        seen.reshape(1, -1, width), truth.reshape(1, -1), np.zeros(width), _SHARED_PULL
    )
    return Tagger(ridges, _logistic(seen, truth, shared[0], _OWN_PULL))


def _logistic(seen: Array, truth: Array, usual: Array, pull: float) -> Array:
    """Several regressions at once, by Newton's method. `seen` is (regressions, rows, cues)."""
    weights = np.tile(usual, (len(seen), 1))
    for _ in range(_STEPS):
        chances = chance(seen @ weights[..., None])
        slopes = seen.mT @ (chances - truth[..., None]) + 2 * pull * (weights - usual)[..., None]
        bends = seen.mT @ (seen * chances * (1 - chances)) + 2 * pull * np.eye(len(usual))
        steps = np.linalg.solve(bends, slopes)[..., 0]
        weights -= steps / np.maximum(
            np.linalg.norm(steps, axis=1, keepdims=True) / _LONGEST_STEP, 1
        )
    return weights
