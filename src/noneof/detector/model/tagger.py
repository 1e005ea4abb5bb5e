"""Gives each tag its chance, by a logistic regression on the ridges' outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from noneof.detector.model.classifier import Ridge
from noneof.detector.pooling.features import Features
from noneof.inputs.example import Label
from noneof.support.arrays import Array
from noneof.verdict import Candidate, FieldVerdict

# An input needs a person if it is expected to lack so many tags for each that it gets.
_MOST_MISSED = 0.5


@dataclass(frozen=True)
class Tagger:
    ridges: list[Ridge]
    #: (tags, cues).
    weights: Array

    def chances(self, features: Features) -> Array:
        """(readable inputs, tags)."""
        if not (self.ridges and len(features.readable)):
            return np.zeros((len(features.readable), len(self.weights)))
        outputs = [features.mean_by_input(ridge.outputs(features)) for ridge in self.ridges]
        return chance(np.einsum("itc,tc->it", cues(np.stack(outputs, axis=-1)), self.weights))


def cues(outputs: Array) -> Array:
    """For each input and tag: each ridge's output, its gap to the input's largest, and a constant."""
    gaps = outputs - outputs.max(axis=1, keepdims=True)
    return np.concatenate([outputs, gaps, np.ones((*outputs.shape[:2], 1))], axis=-1)


def chance(log_odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def tags_verdict(
    names: Sequence[Label], chances: Array, p_value: float, is_known: bool, top: int
) -> FieldVerdict:
    """The tags that are likelier than not. `top` lists those, and so many more."""
    order, is_put = np.argsort(-chances, kind="stable").tolist(), chances >= 0.5
    count = int(is_put.sum())
    closest, likeliest = [names[n] for n in order[:count]], order[: count + top] if top else ()
    return FieldVerdict(
        "known" if is_known else "unknown",
        closest if is_known else None,
        closest,
        confidence=float(np.maximum(chances, 1 - chances).prod()),
        p_value=p_value,
        review=not is_known or bool(chances[~is_put].sum() > _MOST_MISSED * max(count, 1)),
        top=tuple(Candidate(names[n], float(chances[n])) for n in likeliest),
        risk=float(1 - chances[is_put].mean()) if count else 0.0,
    )
